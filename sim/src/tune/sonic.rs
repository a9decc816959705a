//! Marking thresholds as the WRED profiles of SONiC's `config_db.json`.

use rnic_cc_fabric::{Ecn, Marking};
use serde_json::{Value, json};

const NAME: &str = "ROCE";

fn profile(ecn: Ecn) -> Value {
    json!({
        "ecn": "ecn_all",
        "wred_green_enable": "true",
        "green_min_threshold": ecn.kmin_bytes.to_string(),
        "green_max_threshold": ecn.kmax_bytes.to_string(),
        "green_drop_probability": (100.0 * ecn.pmax).round().to_string(),
    })
}

/// A profile for each of the switches' port rates, the hosts' first. If there are several, a placeholder stands for
/// the ports of each rate and says which profile is theirs.
pub fn file(marking: &Marking, rates_kbps: &[u64]) -> String {
    let mut root = json!({});
    for (index, &kbps) in rates_kbps.iter().enumerate() {
        let (mbps, gbps) = (kbps / 1_000, kbps as f64 / 1e6);
        let name = if index == 0 { NAME.to_owned() } else { format!("{NAME}_{gbps}G") };
        root["WRED_PROFILE"][&name] = profile(marking.at(kbps));
        if rates_kbps.len() > 1 {
            let ports = format!("PORTS_AT_{gbps}G");
            root["PORT"][&ports] = json!({ "speed": mbps.to_string() });
            root["QUEUE"][format!("{ports}|3")] = json!({ "wred_profile": name });
        }
    }
    format!("{root:#}\n")
}

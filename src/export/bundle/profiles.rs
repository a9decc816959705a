//! Values for the `cfg_*` pins of the event core, as Verilog macros.

use super::Core;
use crate::Profile;
use crate::registers::{CACHE_BASE_HIGH, CACHE_BASE_LOW, LINE_RATE_KBPS, Register};

pub fn profiles(core: Core) -> String {
    let mut text = core.banner("//");
    for profile in Profile::ALL {
        text += &format!("\n// The `{}` profile. Set the line rate to that of the port.\n", profile.name());
        if *profile == Profile::Tuned {
            let line_kbps = core.build.reset_parameters().line_rate_kbps.get();
            text += &format!(
                "// Its steps are for {line_kbps} kb/s. For another rate, export with --set link.rate=RATE.\n"
            );
        }
        let values: Vec<_> =
            profile.parameters_at(core.build.reset_parameters().line_rate_kbps).values().collect();
        for ((register, value), (_, fixed)) in values.iter().zip(core.build.reset_parameters().values()) {
            if *value != fixed && core.registers().iter().all(|pin| pin.offset != register.offset) {
                let name = register.name;
                text += &format!(
                    "// It has {name} = {value}, but this core has no pin for that, and keeps it at {fixed}.\n"
                );
            }
        }
        text += &macros(core, profile.name(), &values, &[LINE_RATE_KBPS, CACHE_BASE_LOW, CACHE_BASE_HIGH]);
    }
    text += "\n// The values that the core was exported with.\n";
    text + &macros(core, "reset", &[], &[CACHE_BASE_LOW, CACHE_BASE_HIGH])
}

/// A macro for each pin, with its value in `values` or else its reset value, and one that connects all but `open`.
fn macros(core: Core, name: &str, values: &[(Register, u32)], open: &[Register]) -> String {
    let prefix = format!("{}_{name}", core.name).to_uppercase().replace('-', "_");
    let (mut text, mut connected, mut left) = (String::new(), vec![], vec![]);
    for pin in core.registers() {
        let setting = pin.setting.expect("a pin is a setting");
        let value = values
            .iter()
            .find(|(register, _)| register.offset == pin.offset)
            .map_or(setting.reset, |own| own.1);
        text += &format!("`define {prefix}_{} {}'d{value}\n", pin.name, setting.bits);
        let port = format!("cfg_{}", pin.name.to_lowercase());
        if open.iter().any(|register| register.offset == pin.offset) {
            left.push(port);
        } else {
            connected.push(format!("    .{port}(`{prefix}_{})", pin.name));
        }
    }
    let exceptions = if left.is_empty() { String::new() } else { format!(" but {}", left.join(", ")) };
    text + &format!(
        "// Connects every cfg port{exceptions}.\n`define {prefix}_PORTS \\\n{}\n",
        connected.join(", \\\n")
    )
}

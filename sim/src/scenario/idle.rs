//! Keys that the topology, the traffic or the core has no use for, and values that do not suit them.

use super::keys::KEYS;
use super::transport::most_line_rate_kbps;
use super::{Entry, Scenario, Settings};
use crate::units::Unit::Kbps;
use rnic_cc::isa::Handler;
use rnic_cc_fabric::Marking;

/// Of the testbed for which the default ECN thresholds were chosen.
const PAPER_RATE_KBPS: u64 = 40_000_000;
const KIND: &str = "topology.kind";
const PATTERN: &str = "traffic.pattern";
const ARRIVALS: &[&str] = &["poisson", "uniform", "hot-spot", "adversarial"];
const BUILT_IN: &[&str] = &["star", "leaf-spine", "fat-tree", "dragonfly", "rail"];

/// Keys, the key that decides, and the values under which they count.
const USES: &[(&[&str], &str, &[&str])] = &[
    (&["topology.leaves", "topology.hosts_per_leaf"], KIND, &["leaf-spine", "dragonfly"]),
    (&["topology.spines"], KIND, &["leaf-spine", "dragonfly", "rail"]),
    (super::topology::RAIL_KEYS, KIND, &["rail"]),
    (super::jobs::KEYS, PATTERN, &["collective"]),
    (&["topology.groups", "topology.global_links", "link.lanes"], KIND, &["dragonfly"]),
    (&["topology.k"], KIND, &["fat-tree"]),
    (&["link.rate", "link.delay"], KIND, BUILT_IN),
    (&["link.uplink_rate"], KIND, &["leaf-spine", "fat-tree", "dragonfly", "rail"]),
    (&["link.lanes", "link.lane_buffer", "path.detours", "path.detour_weight"], "link.kind", &["infiniband"]),
    (&["switch.buffer", "switch.alpha", "switch.pfc", "switch.headroom"], "link.kind", &["ethernet"]),
    (&["path.most"], "path.policy", &["selected"]),
    (&["path.detour_weight", "path.penalty", "path.limit"], "path.policy", &["selected", "spread"]),
    (&["meter.bytes"], "meter.marked_queue", &["off"]),
    (&["switch.pfc_priorities"], "switch.pfc", &["true"]),
    (&["path.entropies"], "path.policy", &["oblivious", "reps"]),
    (&["path.detours", "path.lag"], "path.policy", &["ack-clocked"]),
    (
        &["traffic.bytes"],
        PATTERN,
        &[
            "incast",
            "permutation",
            "all-to-all",
            "all-reduce",
            "messages",
            "collective",
            "uniform",
            "hot-spot",
            "adversarial",
        ],
    ),
    (&["traffic.stagger"], PATTERN, &["incast", "permutation", "all-to-all", "all-reduce"]),
    (&["traffic.per_sender", "traffic.victim"], PATTERN, &["incast"]),
    (
        &["traffic.spread"],
        PATTERN,
        &[
            "incast",
            "permutation",
            "all-to-all",
            "all-reduce",
            "poisson",
            "uniform",
            "hot-spot",
            "adversarial",
        ],
    ),
    (&["cnp.hint_share"], "cnp.hint", &["true"]),
    (&["traffic.qps", "traffic.access", "traffic.messages", "traffic.depth"], PATTERN, &["messages"]),
    (&["traffic.flows", "traffic.burst"], PATTERN, ARRIVALS),
    (&["traffic.schedule"], PATTERN, &["all-to-all"]),
    (&["traffic.hot_spots", "traffic.hot_share"], PATTERN, &["hot-spot"]),
    (&["cache.latency", "cache.slack"], "cache.memory", &["true"]),
    (&["topology.file"], KIND, &["file"]),
    (&["traffic.file", "traffic.columns"], PATTERN, &["file"]),
    (&["traffic.cdf", "traffic.cdf_unit"], PATTERN, &["poisson"]),
    (&["switch.headroom"], "switch.pfc", &["true"]),
    (&["switch.pfc_priorities"], "link.kind", &["ethernet"]),
    (&["cnp.queue_depth"], "cnp.overload", &["drop", "coarsen", "prefer"]),
    (&["cnp.prefer_marks", "cnp.prefer_dscp"], "cnp.overload", &["prefer"]),
    (&["cnp.focus_windows"], "cnp.overload", &["focus"]),
    (&["cnp.priority", "cnp.hint"], "cnp.carrier", &["packet"]),
];

/// Keys, or whole tables of them, that do not count while `decider` is as it is.
fn unused(settings: &Settings) -> Vec<(&'static [&'static str], &'static str)> {
    let is = |key, value| settings.text(key) == value;
    let programs: Vec<_> = ["cc", "mix.cc"].iter().filter_map(|key| settings.program(key)).collect();
    let handles = |handler| programs.iter().any(|program| program.code.has(handler));
    let pipeline_runs = is("cc", "dcqcn") || is("mix.cc", "dcqcn");
    let is_metered = programs.iter().any(|program| program.is_metered());
    let selects = is("path.policy", "selected") || is("path.policy", "spread");
    let is_shifted = is(PATTERN, "all-to-all") && is("traffic.schedule", "shifted");
    let reorders = is_metered
        || !is("transport.recovery", "go-back-n")
        || !is("path.policy", "single")
        || !is("routing", "deterministic");
    let rules: [(bool, &[&str], &str); 15] = [
        (
            is("cache.entries", "none"),
            &["cache.eviction", "cache.pin_dscp", "cache.memory", "cache.latency", "cache.slack"],
            "cache.entries",
        ),
        (!is_shifted && !ARRIVALS.contains(&settings.text(PATTERN).as_str()), &["traffic.load"], PATTERN),
        (is(PATTERN, "file") && !is(KIND, "star"), &["traffic.senders"], PATTERN),
        (is("traffic.cdf", "websearch"), &["traffic.cdf_unit"], "traffic.cdf"),
        (is("mix.cc", "off"), &["mix.separate"], "mix.cc"),
        (is("cc", "none"), &["ecn."], "cc"),
        (!pipeline_runs, &["dcqcn."], "cc"),
        (!pipeline_runs && !handles(Handler::Cnp), &["cnp."], "cc"),
        (programs.is_empty(), &["program.", "core.lanes", "ack.rtt_step"], "cc"),
        (is("core.clock", "off"), &["core.lanes"], "core.clock"),
        (!is_metered && !handles(Handler::Telemetry), &["telemetry."], "cc"),
        (!is_metered, &["meter."], "cc"),
        (!reorders && is("switch.trim", "off"), &["reorder."], "path.policy"),
        (is("link.kind", "ethernet") && !selects, &["path.lmc"], "link.kind"),
        (is("ack.every", "1"), &["ack.delay"], "ack.every"),
    ];
    let listed =
        USES.iter().filter(|(_, decider, values)| !values.contains(&settings.text(decider).as_str()));
    let ruled = rules.into_iter().filter(|rule| rule.0).map(|(_, keys, decider)| (keys, decider));
    listed.map(|&(keys, decider, _)| (keys, decider)).chain(ruled).collect()
}

/// One for each stated key that has no effect.
pub fn warnings(settings: &Settings) -> Vec<String> {
    let (unused, has_workload) = (unused(settings), super::simai::gpus(settings).is_some());
    let warning = |key: &str| {
        let origin = settings.origin(key).filter(|_| settings.stated.contains(key))?;
        // Programs read these two as well.
        let in_table = |table: &str| {
            table.ends_with('.')
                && key.starts_with(table)
                && !["dcqcn.line_rate", "dcqcn.min_rate"].contains(&key)
        };
        let (_, decider) =
            unused.iter().find(|(keys, _)| keys.iter().any(|&own| own == key || in_table(own)))?;
        let place =
            if origin.starts_with(&format!("--set {key}")) { String::new() } else { format!("{origin}: ") };
        Some(format!("{place}{key} has no effect with {decider} = {}", settings.text(decider)))
    };
    let keys = KEYS.iter().filter(|key| !(has_workload && super::simai::KEYS.contains(&key.name)));
    keys.filter_map(|key| warning(key.name)).collect()
}

/// One for each stated entry that a later one of the same layer replaces.
pub fn overridden(entries: &[Entry]) -> impl Iterator<Item = String> {
    entries.iter().enumerate().filter(|(_, entry)| entry.is_stated && !entry.is_imported).filter_map(
        |(index, entry)| {
            let last = entries[index + 1..].iter().rfind(|later| later.key == entry.key)?;
            // Each of those adds a table.
            (last.text != entry.text && !super::tables::NAMES.contains(&entry.key.as_str()))
                .then(|| format!("{} has no effect: {} sets {} too", entry.origin, last.origin, entry.key))
        },
    )
}

/// Settings that work, but do not suit the links or the program.
pub fn misfits(settings: &Settings, scenario: &Scenario) -> Vec<String> {
    let (plan, programs, mut warnings) = (&scenario.plan, &scenario.programs.sources, Vec::new());
    let fastest_kbps = plan.nic_rates_kbps().max().unwrap_or(0);
    let goes_by_cnps = ["cc", "mix.cc"].iter().any(|key| {
        settings.text(key) == "dcqcn"
            || settings.program(key).is_some_and(|program| program.code.has(Handler::Cnp))
    });
    let paper = Marking::default();
    let is_listed = |kbps| {
        scenario.switching.marking.iter().flat_map(|marking| &marking.by_rate).any(|own| own.0 == kbps)
    };
    let rates_kbps = || plan.network().wires.iter().map(|wire| wire.link.rate_kbps);
    if scenario.switching.marking.is_some() && settings.given("ecn.by_rate").is_some() {
        let keys = ["ecn.kmin", "ecn.kmax", "ecn.pmax", "ecn.at_rate"]
            .into_iter()
            .filter(|key| settings.stated.contains(key));
        if rates_kbps().all(is_listed) {
            warnings.extend(keys.map(|key| {
                format!("{} has no effect: ecn.by_rate has the rate of every link", settings.cite(key))
            }));
        } else if !rates_kbps().any(is_listed) {
            warnings.push(format!(
                "{} has no effect: no link has one of its rates",
                settings.cite("ecn.by_rate")
            ));
        }
    }
    let switches =
        (0..plan.flows().len()).map(|flow| usize::from(plan.route(flow).hops[0]) - 1).max().unwrap_or(0);
    for program in programs {
        warnings.extend(program.hops().filter(|&hops| hops < switches).map(|hops| {
            format!(
                "{} has state for {hops} hops, and skips the later ones of paths that have up to {switches}",
                program.name
            )
        }));
    }
    let unscaled =
        scenario.switching.marking.as_ref().is_some_and(|marking| marking.at(fastest_kbps) == paper.ecn);
    if goes_by_cnps && unscaled && fastest_kbps > PAPER_RATE_KBPS {
        warnings.push(format!(
            "the ECN thresholds (5KB, 200KB, 1%) are the DCQCN paper's for 40Gbps, but links run at {}; set ecn.kmin, \
             ecn.kmax and ecn.pmax, or scale them with ecn.at_rate=40Gbps",
            Kbps.show(fastest_kbps)
        ));
    }
    if fastest_kbps > most_line_rate_kbps() {
        let [most, link] = [most_line_rate_kbps(), fastest_kbps].map(|kbps| Kbps.show(kbps));
        warnings
            .push(format!("a core paces a QP at {most} at most, so one flow cannot fill a link of {link}"));
    }
    let is_free = settings.get("telemetry.bytes") == 0 && !settings.is_set("packet.overhead");
    if let Some(program) = programs.iter().find(|program| is_free && program.code.has(Handler::Telemetry)) {
        warnings.push(format!(
            "the telemetry of {} takes no bytes on the wire; set telemetry.bytes",
            program.name
        ));
    }
    warnings
}

//! What has been released stays: ports, registers, commands and flags. The records here only ever grow.

use crate::desk::Desk;
use std::collections::{BTreeMap, BTreeSet};

/// Each build that the records name, the flags that export it, and its top module.
const BUILDS: [(&str, &str, &str); 11] = [
    ("full", "", "rnic_cc"),
    ("full-512", "--width 512", "rnic_cc"),
    ("full-cache", "--cache 64", "rnic_cc"),
    ("full-engine", "--engine", "rnic_cc"),
    ("event", "--top event", "rnic_cc"),
    ("event-cache", "--top event --cache 64", "rnic_cc"),
    ("event-no-memory", "--top event --cache 64 --no-memory", "rnic_cc"),
    ("event-engine", "--top event --engine", "rnic_cc"),
    ("meter", "--block meter", "rnic_cc_meter"),
    ("selector", "--block selector", "rnic_cc_selector"),
    ("tracker", "--block tracker", "rnic_cc_tracker"),
];

/// The lines of a record, for each name in the brackets above them.
fn sections(record: &str) -> BTreeMap<&str, Vec<&str>> {
    let (mut sections, mut names) = (BTreeMap::<_, Vec<_>>::new(), "");
    for line in record.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
            Some(heading) => names = heading,
            None => names.split(' ').for_each(|name| sections.entry(name).or_default().push(line)),
        }
    }
    sections
}

/// Exports a build into `out/export`, and gives the name of its top module.
fn export(desk: &Desk, build: &str) -> &'static str {
    let (_, flags, module) = BUILDS.into_iter().find(|(name, ..)| *name == build).unwrap();
    desk.run(&format!("export {flags}"));
    module
}

/// The ports of a module, as the record writes them.
fn ports(verilog: &str, module: &str) -> BTreeSet<String> {
    let lines = verilog.lines().skip_while(|line| *line != format!("module {module} ("));
    let port = |line: &str| match line.trim_end_matches(',').split_whitespace().collect::<Vec<_>>()[..] {
        [direction, "wire", name] => Some(format!("{direction} 1 {name}")),
        [direction, "wire", range, name] => {
            let high: usize = range.strip_prefix('[')?.strip_suffix(":0]")?.parse().ok()?;
            Some(format!("{direction} {} {name}", high + 1))
        }
        _ => None,
    };
    lines.take_while(|line| *line != ");").filter_map(port).collect()
}

#[test]
fn every_released_port_stays_and_no_input_is_added() {
    let released = sections(include_str!("ports.txt"));
    assert_eq!(released.len(), BUILDS.len());
    for (build, released) in released {
        let desk = Desk::new();
        let module = export(&desk, build);
        let mut ports = ports(&desk.read(&format!("out/export/{module}.v")), module);
        for port in released {
            assert!(ports.remove(port), "{build} has lost `{port}`");
        }
        ports.retain(|port| port.starts_with("input"));
        assert!(ports.is_empty(), "in an existing design, these inputs of {build} would float: {ports:?}");
    }
}

fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x").map_or(text.parse(), |digits| u64::from_str_radix(digits, 16)).ok()
}

/// The numbers that the C header defines, by their names without the prefix.
fn defines(header: &str) -> BTreeMap<&str, u64> {
    let defines = header.lines().filter_map(|line| line.strip_prefix("#define RNIC_CC_")?.split_once(' '));
    defines.filter_map(|(name, value)| Some((name, number(value.strip_suffix('u')?)?))).collect()
}

/// The width of a register's field in the SystemRDL.
fn bits(rdl: &str, name: &str) -> Option<u64> {
    let (_, field) = rdl.split_once(&format!("}} {name} @"))?.0.rsplit_once("value[")?;
    Some(number(field.split_once(':')?.0)? + 1)
}

#[test]
fn every_released_register_keeps_its_offset_reset_value_and_range() {
    for (build, released) in sections(include_str!("registers.txt")) {
        let desk = Desk::new();
        export(&desk, build);
        let [header, rdl] = ["h", "rdl"].map(|kind| desk.read(&format!("out/export/rnic_cc.{kind}")));
        let defines = defines(&header);
        for line in released {
            let (name, numbers) = line.split_once(' ').unwrap();
            let numbers: Vec<_> = numbers.split(' ').map(|text| number(text).unwrap()).collect();
            let now = |suffix: &str| {
                let name = format!("{name}{suffix}");
                *defines.get(name.as_str()).unwrap_or_else(|| panic!("{build} has lost {name}"))
            };
            let is_kept = match (name, &numbers[1..]) {
                ("VERSION", &[value]) => now("_VALUE") >> 16 == value >> 16 && now("_VALUE") >= value,
                (_, &[value]) => now("_VALUE") == value,
                (_, &[width, reset, min, max]) => {
                    // The credit has to outlast a scan of the table, so it depends on the build's size.
                    (now("_RESET") == reset || name == "PACER_CREDIT_NS")
                        && (bits(&rdl, name) >= Some(width) && now("_MIN") <= min && now("_MAX") >= max)
                }
                _ => true,
            };
            assert!(is_kept && now("") == numbers[0], "{build} no longer has `{line}`");
        }
    }
}

#[test]
fn every_released_command_flag_and_value_stays() {
    for (command, released) in sections(include_str!("flags.txt")) {
        let line = format!("{} --help", command.trim_start_matches("rnic-cc"));
        let help = String::from_utf8(Desk::new().run(&line).stdout).unwrap();
        // Each flag and what is said of it, which is indented further.
        let mut entries: Vec<Vec<&str>> = vec![];
        for line in help.lines().filter(|line| !line.trim().is_empty()) {
            let words = line.split([' ', ',', ':', '[', ']']).filter(|word| !word.is_empty());
            match entries.last_mut().filter(|_| line.starts_with("        ")) {
                Some(entry) => entry.extend(words),
                None => entries.push(words.skip_while(|word| word.len() == 2).collect()),
            }
        }
        for line in released {
            let words: Vec<_> = line.split(' ').collect();
            let entry = entries.iter().find(|entry| entry.first() == words.first());
            let is_kept = entry.is_some_and(|entry| words.iter().all(|word| entry.contains(word)));
            assert!(is_kept, "`{command}` no longer has `{line}`");
        }
    }
}

#[test]
fn a_stored_scenario_still_means_the_same() {
    let desk = Desk::new();
    desk.write("stored.toml", include_str!("scenario.toml"));
    desk.write("empty.toml", "version = 1");
    desk.run("run stored.toml --out stored");
    desk.run("run empty.toml");
    assert_eq!(desk.read("stored/flows.csv"), desk.read("out/flows.csv"));
}

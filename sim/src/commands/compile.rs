//! `rnic-cc compile`: checks a program, and writes the words to load.

use super::source;
use crate::console;
use crate::out_dir::OutDir;
use crate::program::{Environment, Image, Program, handler_name};
use crate::scenario::{Entry, Scenario, Settings};
use crate::units::Unit;
use anyhow::{Context, Result, ensure};
use rnic_cc::isa::{CONSTANTS, Handler, INSTRUCTIONS, STATE_WORDS, THREADS};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  rnic-cc compile swift
  rnic-cc compile hpcc --name hpcc --out out/hpcc
  rnic-cc compile mine.prog --set link.rate=100Gbps --set program.base_rtt=12us --set param.step=50Mbps";

/// Check a congestion-control program, and write the words that load it into the engine
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A built-in program or a file
    program: String,
    /// Set a parameter (param.NAME), or a key that the program reads: link.rate, dcqcn.min_rate,
    /// program.base_rtt, packet.payload, packet.overhead, profile
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Write NAME.h and NAME.txt, with the macro RNIC_CC_PROGRAM_NAME [default: program.h, with RNIC_CC_PROGRAM]
    #[arg(long, value_name = "NAME", value_parser = identifier)]
    name: Option<String>,
    /// Where the files go
    #[arg(long, value_name = "DIR", default_value = "out/program")]
    out: PathBuf,
}

fn identifier(text: &str) -> Result<String> {
    let is_word = text.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');
    ensure!(is_word && (1..=64).contains(&text.len()), "a name has 1 to 64 letters, digits and underscores");
    // The core's header has these three macros for its registers.
    let is_taken = ["address", "high", "word"].iter().any(|taken| taken.eq_ignore_ascii_case(text));
    ensure!(!is_taken, "RNIC_CC_PROGRAM_{} is a register", text.to_uppercase());
    Ok(text.to_owned())
}

pub fn run(Args { program: name, set, name: own_name, out: path }: Args) -> Result<()> {
    let mut entries = source::entries(&set)?;
    entries.push(Entry::new("cc", &name, "compile"));
    let settings = Settings::of(&entries)?;
    let program = settings.program("cc").with_context(|| format!("{name} is no program"))?;
    let scenario = Scenario::new(&settings)?;
    let image = &scenario.transport.programs[0].image;
    let (environment, profile) = (scenario.environment(), settings.text("profile"));
    let unread = entries
        .iter()
        .filter(|entry| !entry.key.starts_with("param.") && !bears_on(entry, &settings, &entries));
    unread.for_each(|entry| console::warn(format_args!("{} has no effect on the program", entry.key)));
    program.warnings(environment, &profile, &settings.overrides())?.iter().for_each(console::warn);
    let constants = constants(program, &settings, environment)?;
    let stem = own_name.as_deref().unwrap_or("program");
    let suffix = own_name.as_ref().map_or(String::new(), |name| format!("_{}", name.to_uppercase()));
    let out = OutDir::create(&path)?.sparing(settings.inputs());
    out.write(&format!("{stem}.h"), header(image, &suffix, &constants))?;
    out.write(&format!("{stem}.txt"), listing(program))?;
    let files = out.commit()?.join(", ");

    let mut rows = vec![["handler", "clocks of a lane", "clocks of its QP"].map(String::from).to_vec()];
    for &handler in Handler::ALL {
        // One more turn reads the event.
        if let Some([least, most]) =
            program.code.path_lengths(handler).map(|lengths| lengths.map(|length| length + 1))
        {
            let span = |each| format!("{} to {}", least * each, most * each);
            rows.push(vec![handler_name(handler), span(1), span(THREADS)]);
        }
    }
    console::say(format_args!(
        "{}: {} of {INSTRUCTIONS} instructions, {} of {CONSTANTS} constants, {} of {} words of state{}\n{}\n\n{}\n\nIn {}: {files}",
        program.name,
        program.code.instructions.len(),
        image.constants.len(),
        program.state_words,
        program.code.state_words,
        if program.code.state_words > STATE_WORDS { ", so the core needs --state-words 32" } else { "" },
        constants.join("\n"),
        console::table(&rows),
        path.display()
    ))
}

/// Whether the program would be built for anything else without this entry.
fn bears_on(entry: &Entry, settings: &Settings, entries: &[Entry]) -> bool {
    let others: Vec<_> = entries.iter().filter(|other| other.origin != entry.origin).cloned().collect();
    let mut without = Settings::default();
    let environment =
        |settings: &Settings| Scenario::new(settings).map(|scenario| scenario.environment()).ok();
    ["cc", "profile", "link.rate", "dcqcn.min_rate", "program.base_rtt", "packet.payload", "packet.overhead"]
        .contains(&entry.key.as_str())
        || without.layer(&others, Path::new("")).is_err()
        || environment(&without) != environment(settings)
}

/// Lines that say what the program is built for.
fn constants(program: &Program, settings: &Settings, environment: Environment) -> Result<Vec<String>> {
    let Environment { line_rate_kbps, min_rate_kbps, base_rtt_ns, packet_bytes, payload_bytes } = environment;
    let given = format!(
        "Built for line_rate = {}, min_rate = {}, base_rtt = {}, mtu = {}, payload = {}",
        Unit::Kbps.show(line_rate_kbps),
        Unit::Kbps.show(min_rate_kbps),
        Unit::Nanoseconds.show(base_rtt_ns),
        Unit::Bytes.show(packet_bytes),
        Unit::Bytes.show(payload_bytes)
    );
    let values = program.values(environment, &settings.text("profile"), &settings.overrides())?;
    let parameters: Vec<_> =
        program.parameters().map(|name| format!("  {name} = {}", values[name] as f32)).collect();
    let heading = (!parameters.is_empty())
        .then(|| "Parameters, in bytes, nanoseconds and bytes per nanosecond:".to_owned());
    Ok([given].into_iter().chain(heading).chain(parameters).collect())
}

fn header(image: &Image, suffix: &str, constants: &[String]) -> String {
    let row = |(address, word): (usize, u64)| {
        format!("    {{{address}, {:#08x}, {:#010x}}}, \\\n", word >> 32, word as u32)
    };
    format!(
        "// Written by `rnic-cc compile`. Each row has PROGRAM_ADDRESS for program 1, PROGRAM_HIGH and PROGRAM_WORD.\n\
         {}#define RNIC_CC_PROGRAM{suffix} {{ \\\n{}}}\n",
        constants.iter().map(|line| format!("// {line}\n")).collect::<String>(),
        image.words().into_iter().map(row).collect::<String>()
    )
}

fn listing(program: &Program) -> String {
    let mut rows = vec![
        ["address", "line", "opcode", "destination", "first", "second", "last"].map(String::from).to_vec(),
    ];
    for (address, (instruction, line)) in program.code.instructions.iter().zip(program.lines()).enumerate() {
        let places = [instruction.destination, instruction.first, instruction.second];
        let words = [address.to_string(), line.to_string(), format!("{:?}", instruction.opcode)];
        let places = places.map(|place| format!("{:#04x}", place.get()));
        rows.push(words.into_iter().chain(places).chain([u8::from(instruction.last).to_string()]).collect());
    }
    let table = console::table(&rows);
    let named = table.lines().skip(1).enumerate().map(|(address, row)| {
        let [destination, first, second] = program.operand_names(address);
        let handler = program.handler_at(address).map_or(String::new(), handler_name);
        format!("{row}  {handler}: {destination} <- {first}, {second}\n")
    });
    format!("{}  names\n{}", table.lines().next().unwrap_or_default(), named.collect::<String>())
}

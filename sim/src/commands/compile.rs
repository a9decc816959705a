//! `rnic-cc compile`: checks a program, and writes the words to load.

use super::source;
use crate::console;
use crate::out_dir::OutDir;
use crate::program::{Image, Program, handler_name};
use crate::scenario::{Entry, Scenario, Settings};
use anyhow::{Context, Result};
use rnic_cc::isa::{CONSTANTS, Handler, INSTRUCTIONS, STATE_WORDS, THREADS};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  rnic-cc compile swift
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
    /// Where the files go
    #[arg(long, value_name = "DIR", default_value = "out/program")]
    out: PathBuf,
}

pub fn run(Args { program: name, set, out: path }: Args) -> Result<()> {
    let mut entries = source::entries(&set)?;
    entries.push(Entry::new("cc", &name, "compile"));
    let mut settings = Settings::default();
    settings.layer(&entries, Path::new(""))?;
    let program = settings.program("cc").with_context(|| format!("{name} is no program"))?;
    let scenario = Scenario::new(&settings)?;
    let image = &scenario.transport.programs[0].image;
    let out = OutDir::create(&path)?;
    out.write("program.h", header(image))?;
    out.write("program.txt", listing(program))?;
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
        "{}: {} of {INSTRUCTIONS} instructions, {} of {CONSTANTS} constants, {} of {STATE_WORDS} words of state\n\n{}\n\nIn {}: {files}",
        program.name,
        program.code.instructions.len(),
        image.constants.len(),
        program.state_words,
        console::table(&rows),
        path.display()
    ))
}

fn header(image: &Image) -> String {
    let row = |(address, word): (usize, u64)| {
        format!("    {{{address}, {:#08x}, {:#010x}}}, \\\n", word >> 32, word as u32)
    };
    format!(
        "// Written by `rnic-cc compile`. Each row has PROGRAM_ADDRESS for program 1, PROGRAM_HIGH and PROGRAM_WORD.\n\
         #define RNIC_CC_PROGRAM {{ \\\n{}}}\n",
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

//! Replays a run of the Rust simulation in Icarus, which has four states.

use crate::Workshop;
use anyhow::{Result, ensure};
use rnic_cc_testbench::export::{Vectors, words};

/// Requires module `rnic_cc` to give the recorded outputs on every clock, with no X or Z.
pub fn replay(verilog: &str, vectors: &Vectors) -> Result<()> {
    let workshop = Workshop::new()?;
    workshop.write("rnic_cc.v", verilog)?;
    replay_files(&workshop, &["-Wall", "rnic_cc.v"], vectors)
}

/// The same for a design that is in the workshop already. `arguments` name its files to Icarus.
pub fn replay_files(workshop: &Workshop, arguments: &[&str], vectors: &Vectors) -> Result<()> {
    write_bench(workshop, vectors)?;
    vectors.check(outputs(&run(workshop, arguments)?))
}

/// Writes `bench.v`, which prints the outputs of each clock, and its inputs.
pub fn write_bench(workshop: &Workshop, vectors: &Vectors) -> Result<()> {
    let inputs = vectors.clocks.iter().flat_map(|(inputs, _)| inputs);
    workshop.write("inputs.hex", &inputs.map(|word| format!("{word:x}\n")).collect::<String>())?;
    workshop.write("bench.v", &bench(vectors))
}

pub fn run(workshop: &Workshop, arguments: &[&str]) -> Result<String> {
    let warnings = workshop
        .run("iverilog", &[&["-g2005", "-s", "bench", "-o", "bench.vvp", "bench.v"], arguments].concat())?;
    ensure!(warnings.is_empty(), "Icarus warns:\n{warnings}");
    workshop.run("vvp", &["-n", "bench.vvp"])
}

/// The words of each clock in what the bench printed.
pub fn outputs(printed: &str) -> impl Iterator<Item = Vec<Option<u64>>> {
    let word = |word| u64::from_str_radix(word, 16).ok();
    printed
        .lines()
        .filter(|line| !line.starts_with('-'))
        .map(move |line| line.split_whitespace().map(word).collect())
}

fn bench(Vectors { inputs, outputs, clocks }: &Vectors) -> String {
    let mut signals = String::new();
    let mut ports = String::new();
    for (kind, pins) in [("reg", inputs), ("wire", outputs)] {
        for pin in pins {
            signals += &format!("{kind} [{}:0] {};\n", pin.bits * pin.words - 1, pin.name);
            ports += &format!(", .{0}({0})", pin.name);
        }
    }
    let parts =
        |pins| words(pins).map(|(pin, word)| format!("{}[{} +: {}]", pin.name, word * pin.bits, pin.bits));
    let (stride, count) = (words(inputs).count(), clocks.len());
    let apply: String = parts(inputs)
        .enumerate()
        .map(|(index, part)| format!("{part} = given[{stride} * clock + {index}];\n"))
        .collect();
    let format = "%h ".repeat(words(outputs).count());
    let shown = parts(outputs).collect::<Vec<_>>().join(", ");
    format!(
        "`timescale 1ns / 1ps
        module bench;
            reg clk = 0;
            reg [63:0] given [0:{stride} * {count} - 1];
            integer clock;
            {signals}
            rnic_cc core (.clk(clk){ports});
            initial begin
                $readmemh(\"inputs.hex\", given);
                for (clock = 0; clock < {count}; clock = clock + 1) begin
                    {apply}
                    #1 clk = 1;
                    #1 $display(\"{format}\", {shown});
                    clk = 0;
                end
            end
        endmodule
        "
    )
}

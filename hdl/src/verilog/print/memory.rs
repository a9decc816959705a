//! Memories, in the forms from which synthesis tools infer block and distributed RAM.

use super::module::{Module, sequence};
use super::wires::{concatenation, literal, range, select};
use crate::verilog::netlist::{MemoryKind, NetId, NodeId, Op, Source};
use std::collections::BTreeMap;

/// A memory of at most this many words would waste a block RAM.
const SHALLOW_WORDS: usize = 64;

struct Column<'a> {
    net: NetId,
    width: usize,
    written: NodeId,
    contents: &'a [u64],
}

impl Module<'_> {
    pub fn memories(&mut self, own: &[NetId]) {
        let mut memories: BTreeMap<usize, Vec<Column>> = BTreeMap::new();
        for &net in own {
            if let Source::Column { memory, written, ref contents } = self.netlist.nets[net].source {
                let column = Column { net, width: self.netlist.net_width(net), written, contents };
                memories.entry(memory).or_default().push(column);
            }
        }
        for (memory, columns) in memories {
            self.memory(memory, &columns);
        }
    }

    fn memory(&mut self, memory: usize, columns: &[Column]) {
        let memory = &self.netlist.memories[memory];
        let width: usize = columns.iter().map(|column| column.width).sum();
        let address_bits = self.netlist.nodes[memory.read_address].width;
        let depth = 1_usize << address_bits;
        let [name, word, row] =
            ["", "_word", "_row"].map(|suffix| self.wires.names.claim(&format!("{}{suffix}", memory.name)));
        let attributes = match memory.kind {
            MemoryKind::Ram if depth <= SHALLOW_WORDS => r#"ram_style = "distributed", no_rw_check"#,
            MemoryKind::Rom if depth <= SHALLOW_WORDS => r#"rom_style = "logic""#,
            MemoryKind::Ram => r#"ram_style = "block", no_rw_check"#,
            MemoryKind::LutRam => r#"ram_style = "distributed""#,
            MemoryKind::Rom => r#"rom_style = "block""#,
        };
        let mut lines = vec![format!("(* {attributes} *) reg {}{name} [0:{}];", range(width), depth - 1)];
        let (mut zeros, mut clocked) = (vec![], vec![]);

        if memory.kind == MemoryKind::Rom {
            let entry = |row: usize| {
                let field = |column: &Column| literal(column.width, *column.contents.get(row).unwrap_or(&0));
                format!("{name}[{row}] = {};", concatenation(columns.iter().map(field).collect()))
            };
            lines.extend(sequence("initial", (0..depth).map(entry)));
        } else {
            let address = select(&row, 0, address_bits);
            zeros.push(format!("integer {row};"));
            zeros.push(format!(
                "initial for ({row} = 0; {row} < {depth}; {row} = {row} + 1) {name}[{address}] = {};",
                literal(width, 0)
            ));
            let data = columns.iter().map(|column| self.wires.value(column.written, &name)).collect();
            let (guard, address) =
                (self.guard(memory.write_enable, &name), self.wires.value(memory.write_address, &name));
            clocked.push(format!("{guard}{name}[{address}] <= {};", concatenation(data)));
        }

        let read = format!("{name}[{}]", self.wires.value(memory.read_address, &name));
        if memory.kind == MemoryKind::LutRam {
            lines.push(format!("wire {}{word} = {read};", range(width)));
        } else {
            lines.push(format!("reg {}{word};", range(width)));
            zeros.push(format!("initial {word} = {};", literal(width, 0)));
            clocked.push(format!("{}{word} <= {read};", self.guard(memory.read_enable, &name)));
        }

        lines.extend(["`ifndef SYNTHESIS".into()].into_iter().chain(zeros).chain(["`endif".into()]));
        lines.extend(sequence(
            &format!("always @(posedge {})", self.wires.value(memory.clock, "clock")),
            clocked,
        ));
        let mut offset = 0;
        for column in columns {
            let field =
                if column.width == width { word.clone() } else { select(&word, offset, column.width) };
            lines.push(format!("assign {} = {field};", self.nets[&column.net]));
            offset += column.width;
        }
        self.body.push(lines);
    }

    fn guard(&mut self, enable: NodeId, purpose: &str) -> String {
        match self.netlist.nodes[enable].op {
            Op::Constant(1) => String::new(),
            _ => format!("if ({}) ", self.wires.value(enable, purpose)),
        }
    }
}

//! Memories, as instances of wrappers from which synthesis tools infer block and distributed RAM.

use super::comment::comment;
use super::module::{Module, list};
use super::names::Names;
use super::wires::{concatenation, literal, range, select};
use crate::verilog::netlist::{MemoryKind, NetId, NodeId, Source};
use std::collections::BTreeMap;

/// A ROM of at most this many address bits, or a RAM of fewer, would waste a block RAM.
const SHALLOW_ADDRESS_BITS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Wrapper {
    Block,
    Shallow,
    Unclocked,
}

impl Wrapper {
    const ALL: [Self; 3] = [Self::Block, Self::Shallow, Self::Unclocked];

    fn suffix(self) -> &'static str {
        match self {
            Self::Block => "block_ram",
            Self::Shallow => "shallow_ram",
            Self::Unclocked => "lut_ram",
        }
    }

    fn text(self, name: &str) -> String {
        const CLOCKED: &str = "one write port, and one read port with a latency of one clock.\n\
            // `read_data` holds while `read_enable` is low. A read of the word that is being written may give anything.";
        // Vivado and Yosys read `ram_style`, Quartus `ramstyle`, and Yosys the bare `no_rw_check`.
        let (purpose, attributes) = match self {
            Self::Block => (
                format!("Block RAM: {CLOCKED}"),
                r#"ram_style = "block", ramstyle = "no_rw_check", no_rw_check"#,
            ),
            Self::Shallow => (
                format!("A RAM too shallow for a block: {CLOCKED}"),
                r#"ram_style = "distributed", ramstyle = "no_rw_check", no_rw_check"#,
            ),
            Self::Unclocked => (
                "Distributed RAM: one write port, and one read port without a clock.".into(),
                r#"ram_style = "distributed""#,
            ),
        };
        let (kept, dropped) =
            if self == Self::Unclocked { ("@UNCLOCKED@", "@CLOCKED@") } else { ("@CLOCKED@", "@UNCLOCKED@") };
        let lines = include_str!("ram.v").lines().filter(|line| !line.starts_with(dropped));
        let text: String = lines.map(|line| line.trim_start_matches(kept).to_string() + "\n").collect();
        text.replace("@PURPOSE@", &purpose).replace("@ATTRIBUTES@", attributes).replace("@NAME@", name)
    }
}

/// The memory modules of one file, and the names of all its modules.
pub struct Library {
    pub names: Names,
    /// The name of each wrapper, and whether it is used.
    wrappers: BTreeMap<Wrapper, (String, bool)>,
    roms: Vec<String>,
}

impl Library {
    pub fn new(prefix: &str) -> Self {
        let mut names = Names::default();
        let wrapper =
            |wrapper: Wrapper| (wrapper, (names.claim(&format!("{prefix}_{}", wrapper.suffix())), false));
        Self { wrappers: Wrapper::ALL.map(wrapper).into(), names, roms: vec![] }
    }

    fn wrapper(&mut self, wrapper: Wrapper) -> &str {
        let (name, is_used) = self.wrappers.get_mut(&wrapper).expect("every wrapper has a name");
        *is_used = true;
        name
    }

    /// Adds a module whose contents are a `case` statement, and gives its name.
    fn rom(&mut self, wish: &str, address_bits: usize, columns: &[Column]) -> String {
        let name = self.names.claim(wish);
        let width: usize = columns.iter().map(|column| column.width).sum();
        let style = if address_bits > SHALLOW_ADDRESS_BITS { r#"(* rom_style = "block" *) "# } else { "" };
        let last = (1 << address_bits) - 1;
        let entry = |row: usize| {
            let field = |column: &Column| literal(column.width, *column.contents.get(row).unwrap_or(&0));
            let label = if row == last { "default".into() } else { format!("{address_bits}'d{row}") };
            format!(
                "            {label}: mem_word <= {};\n",
                concatenation(columns.iter().map(field).collect())
            )
        };
        let entries: String = (0..=last).map(entry).collect();
        let (address, word, zero) = (range(address_bits), range(width), literal(width, 0));
        self.roms.push(format!(
            "// A ROM, read with a latency of one clock.
module {name} (
    input  wire clock,
    input  wire {address}read_address,
    output wire {word}read_data
);
    {style}reg {word}mem_word;
    assign read_data = mem_word;

    `ifndef SYNTHESIS
    `ifndef NO_INITIAL_VALUES
    // synthesis translate_off
    initial mem_word = {zero};
    // synthesis translate_on
    `endif
    `endif

    always @(posedge clock) begin
        {style}case (read_address)
{entries}        endcase
    end
endmodule
"
        ));
        name
    }

    /// The text of each module that is used.
    pub fn finish(self) -> impl Iterator<Item = String> {
        let used = self.wrappers.into_iter().filter(|(_, (_, is_used))| *is_used);
        used.map(|(wrapper, (name, _))| wrapper.text(&name)).chain(self.roms)
    }
}

struct Column<'a> {
    net: NetId,
    width: usize,
    written: NodeId,
    contents: &'a [u64],
}

impl Module<'_> {
    pub fn memories(&mut self, own: &[NetId], module: &str, library: &mut Library) {
        let mut memories: BTreeMap<usize, Vec<Column>> = BTreeMap::new();
        for &net in own {
            if let Source::Column { memory, written, ref contents } = self.netlist.nets[net].source {
                let column = Column { net, width: self.netlist.net_width(net), written, contents };
                memories.entry(memory).or_default().push(column);
            }
        }
        for (memory, columns) in memories {
            self.memory(memory, &columns, module, library);
        }
    }

    fn memory(&mut self, memory: usize, columns: &[Column], module: &str, library: &mut Library) {
        let memory = &self.netlist.memories[memory];
        let width: usize = columns.iter().map(|column| column.width).sum();
        let address_bits = self.netlist.nodes[memory.read_address].width;
        let [name, word] =
            ["", "_word"].map(|suffix| self.wires.names.claim(&format!("{}{suffix}", memory.name)));
        let wrapper = match memory.kind {
            MemoryKind::Ram if address_bits >= SHALLOW_ADDRESS_BITS => Some(Wrapper::Block),
            MemoryKind::Ram => Some(Wrapper::Shallow),
            MemoryKind::LutRam => Some(Wrapper::Unclocked),
            MemoryKind::Rom => None,
        };
        let kind = match wrapper {
            Some(wrapper) => {
                format!("{} #(.WIDTH({width}), .ADDRESS_BITS({address_bits}))", library.wrapper(wrapper))
            }
            None => library.rom(&format!("{module}_{}", memory.name), address_bits, columns),
        };

        let mut value = |node, port| self.wires.value(node, &format!("{name}_{port}"));
        let mut ports = vec![("clock", value(memory.clock, "clock"))];
        if wrapper.is_some() {
            ports.push(("write_enable", value(memory.write_enable, "write_enable")));
            ports.push(("write_address", value(memory.write_address, "write_address")));
            let data = columns.iter().map(|column| value(column.written, "write_data")).collect();
            ports.push(("write_data", concatenation(data)));
        }
        if memory.kind == MemoryKind::Ram {
            ports.push(("read_enable", value(memory.read_enable, "read_enable")));
        }
        ports.push(("read_address", value(memory.read_address, "read_address")));
        ports.push(("read_data", word.clone()));
        let ports: Vec<_> = ports.iter().map(|(port, value)| format!(".{port}({value})")).collect();

        let mut lines = comment(memory.doc);
        lines.push(format!("wire {}{word};", range(width)));
        lines.extend(list(format!("{kind} {name} ("), &ports, ");"));
        let mut offset = 0;
        for column in columns {
            let field =
                if column.width == width { word.clone() } else { select(&word, offset, column.width) };
            lines.push(format!("assign {} = {field};", self.nets[&column.net]));
            offset += column.width;
        }
        self.body.push(lines);
    }
}

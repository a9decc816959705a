//! The GTKWave save file: the rates that were cut as curves on top, then the ports in closed groups.

use super::Core;
use crate::driver::pins::Pin;

/// QPs whose groups start open; more would not fit in the window.
const OPEN_QPS: usize = 2;
const WINDOW_PIXELS: [u64; 2] = [1_500, 950];
const WAVE_PIXELS: f64 = 1_100.0;

// GTKWave's trace flags.
const HEX: u32 = 0x2;
const DECIMAL: u32 = 0x4;
const BINARY: u32 = 0x8;
const RIGHT_JUSTIFIED: u32 = 0x20;
const BLANK: u32 = 0x200;
const ANALOG_STEP: u32 = 0x8000;
const ANALOG_STRETCH: u32 = 0x2_0000;
const ANALOG_FULL_SCALE: u32 = 0x8_0000;
const CLOSED: u32 = 0x40_0000;
const GROUP_BEGIN: u32 = 0x80_0000;
const GROUP_END: u32 = 0x100_0000;

/// Each group's title, and how the names of its pins begin.
const GROUPS: &[(&str, &[&str])] = &[
    ("Reset and time", &["rst", "now_ns", "init_done"]),
    ("Frames in", &["s_axis_rx", "parsed"]),
    ("Marks and CNPs in", &["mark_", "cnp_"]),
    ("CNPs out", &["m_axis_cnp", "notify", "marks_waiting"]),
    ("Pacing", &["sent", "permit", "rate"]),
    ("Update pipeline", &["trace", "activity"]),
    ("Registers", &["s_axil"]),
    ("Commands", &["command", "response"]),
];

#[derive(Default)]
struct Lines(String);

impl Lines {
    fn add(&mut self, flags: u32, text: &str) {
        self.0 += &format!("@{flags:x}\n{text}\n");
    }

    fn group(&mut self, title: &str, open: bool, fill: impl FnOnce(&mut Self)) {
        let flags = if open { BLANK } else { BLANK | CLOSED };
        self.add(flags | GROUP_BEGIN, &format!("-{title}"));
        fill(self);
        self.add(flags | GROUP_END, &format!("-{title}"));
    }

    fn curve(&mut self, name: &str, rows: usize) {
        self.add(DECIMAL | RIGHT_JUSTIFIED | ANALOG_STEP | ANALOG_FULL_SCALE, name);
        (1..rows).for_each(|_| self.add(ANALOG_STRETCH, "-"));
    }

    fn pin(&mut self, core: &str, pin: &Pin) {
        let (name, bits) = (&pin.name, pin.bits * pin.words);
        if bits == 1 || !pin.variants.is_empty() {
            return self.add(BINARY | RIGHT_JUSTIFIED, &format!("{core}.{name}"));
        }
        let radix = if name.contains("_axi") { HEX } else { DECIMAL };
        self.add(radix | RIGHT_JUSTIFIED, &format!("{core}.{name}[{}:0]", bits - 1));
    }
}

pub fn save_file(cores: &[Core], end_ps: u64) -> String {
    let [width, height] = WINDOW_PIXELS;
    // At zoom z, 200 pixels span 2^-z time units.
    let zoom = -(end_ps as f64 * 200.0 / WAVE_PIXELS).max(1.0).log2();
    // GTKWave looks for the dump where it lies relative to the save file, so any directory will do.
    let mut lines = Lines(format!(
        "[dumpfile] \"/out/waves.vcd\"\n[savefile] \"/out/waves.gtkw\"\n[timestart] 0\n\
         [size] {width} {height}\n[sst_expanded] 0\n[signals_width] 260\n*{zoom:.6} -1\n"
    ));
    let qps = cores.iter().flat_map(|core| core.cut_qps.iter().map(move |qp| (&core.name, qp)));
    for (index, (core, qp)) in qps.enumerate() {
        lines.group(&format!("{core} QP {qp}"), index < OPEN_QPS, |lines| {
            lines.curve(&format!("{core}.qp{qp}.rate_gbps"), 6);
            lines.curve(&format!("{core}.qp{qp}.alpha"), 3);
            lines.add(RIGHT_JUSTIFIED, &format!("{core}.qp{qp}.phase"));
        });
    }
    for core in cores {
        lines.group(&format!("{} ports", core.name), true, |lines| {
            lines.add(BINARY | RIGHT_JUSTIFIED, &format!("{}.clk", core.name));
            for (title, beginnings) in GROUPS {
                let belongs = |pin: &&Pin| beginnings.iter().any(|beginning| pin.name.starts_with(beginning));
                let pins: Vec<_> = core.pins.iter().filter(belongs).collect();
                if !pins.is_empty() {
                    lines.group(title, false, |lines| pins.iter().for_each(|pin| lines.pin(&core.name, pin)));
                }
            }
        });
    }
    lines.0
}

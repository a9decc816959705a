//! The register map in SystemRDL 2.0.

use super::Core;
use crate::registers::{Register, Setting};

pub fn rdl(core: Core) -> String {
    let registers: String = core.registers().into_iter().map(|register| describe(core, register)).collect();
    format!(
        "{}\naddrmap {}_regs {{\n    desc = \"{}\";\n    default regwidth = 32;\n{registers}}};\n",
        core.banner("//"),
        core.name,
        core.summary()
    )
}

fn describe(core: Core, register: Register) -> String {
    let Register { name, offset, doc, setting } = register;
    let (field, range) = match (setting, core.fixed_value(register)) {
        (Some(Setting { bits, reset, least, most }), _) => (
            format!("{{ sw = rw; hw = r; }} value[{}:0] = {reset}", bits - 1),
            format!(" Takes {least} to {most}."),
        ),
        (None, Some(value)) => (format!("{{ sw = r; hw = na; }} value[31:0] = {value:#x}"), String::new()),
        (None, None) => ("{ sw = r; hw = w; } value[31:0]".into(), String::new()),
    };
    let doc = doc.replace('"', "\\\"");
    format!(
        "\n    reg {{\n        desc = \"{doc}{range}\";\n        field {field};\n    }} {name} @ {offset:#05x};\n"
    )
}

//! The register map as Verilog macros, for test benches and for blocks that drive the register port.

use super::Core;

pub fn registers(core: Core) -> String {
    let prefix = core.name.to_uppercase();
    let mut text =
        core.banner("//") + &format!("\n`ifndef {prefix}_REGISTERS_VH\n`define {prefix}_REGISTERS_VH\n\n");
    text += "// Registers are 32 bits wide, and their offsets are in bytes.\n";
    for register in core.registers() {
        let name = format!("{prefix}_{}", register.name);
        text += &format!("\n// {}\n`define {name} 12'h{:03x}\n", register.doc, register.offset);
        if let Some(value) = core.fixed_value(register) {
            text += &format!("`define {name}_VALUE 32'h{value:x}\n");
        }
        if let Some(setting) = register.setting {
            for (suffix, value) in [("RESET", setting.reset), ("MIN", setting.least), ("MAX", setting.most)] {
                text += &format!("`define {name}_{suffix} 32'd{value}\n");
            }
        }
    }
    for (title, codes) in super::header::code_groups(core) {
        text += &format!("\n// {title}.\n");
        text.extend(
            codes.iter().enumerate().map(|(code, name)| format!("`define {prefix}_{name} 32'd{code}\n")),
        );
    }
    text + "\n`endif\n"
}

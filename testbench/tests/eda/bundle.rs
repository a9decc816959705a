//! The files beside the Verilog are accepted by their tools, and say what the register table does.

use crate::Workshop;
use anyhow::Result;
use rnic_cc::export::Top;
use rnic_cc::registers::{self, Register};
use rnic_cc::{Build, Profile};

fn exported(top: Top) -> Result<(Workshop, Vec<Register>)> {
    let workshop = Workshop::new()?;
    workshop.export(Build::default(), top, "rnic_cc")?;
    Ok((
        workshop,
        if top == Top::Full {
            registers::all().collect()
        } else {
            registers::cfg_pins(Build::default()).collect()
        },
    ))
}

#[test]
fn header_compiles_and_gives_the_offsets_and_profiles() -> Result<()> {
    for top in [Top::Full, Top::Event] {
        let (workshop, registers) = exported(top)?;
        let offsets: String = registers
            .iter()
            .map(|register| format!("printf(\"%u\\n\", RNIC_CC_{});\n", register.name))
            .collect();
        let program = format!(
            r#"#include "rnic_cc.h"
            #include "rnic_cc.h"
            #include <stdio.h>
            static const unsigned profile[][2] = RNIC_CC_PROFILE_NVIDIA;
            int main(void) {{
                {offsets}
                for (size_t i = 0; i < sizeof profile / sizeof *profile; i++)
                    printf("%u=%u\n", profile[i][0], profile[i][1]);
                return 0;
            }}
            "#
        );
        workshop.write("main.c", &program)?;
        workshop
            .run("cc", &["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "main.c", "-o", "main"])?;

        let values = Profile::Nvidia.parameters().values();
        // The build has no hints.
        let values = values
            .filter(|(register, _)| ![registers::LINE_RATE_KBPS, registers::CNP_HINT].contains(register));
        let priority = [(registers::CNP_PRIORITY, 6), (registers::CNP_PRIORITY_MODE, 1)];
        let values = values.chain(priority);
        let values = values.filter(|(register, _)| registers.iter().any(|own| own.offset == register.offset));
        let expected: String = (registers.iter().map(|register| format!("{}\n", register.offset)))
            .chain(values.map(|(register, value)| format!("{}={value}\n", register.offset)))
            .collect();
        assert_eq!(workshop.run(&workshop.0.path().join("main").to_string_lossy(), &[])?, expected);
    }
    Ok(())
}

#[test]
fn verilog_include_compiles_and_gives_the_offsets_and_ranges() -> Result<()> {
    let (workshop, registers) = exported(Top::Full)?;
    let (mut shown, mut expected) = (String::new(), String::new());
    for register in registers {
        let most = register.setting.map(|setting| ("_MAX", setting.most));
        for (suffix, value) in [("", register.offset.into())].into_iter().chain(most) {
            shown += &format!("$display(\"%0d\", `RNIC_CC_{}{suffix});\n", register.name);
            expected += &format!("{value}\n");
        }
    }
    let includes = "`include \"rnic_cc_registers.vh\"\n".repeat(2);
    workshop.write("bench.v", &format!("{includes}module bench; initial begin\n{shown}end endmodule\n"))?;
    assert_eq!(workshop.run("iverilog", &["-g2005", "-Wall", "-o", "bench.vvp", "bench.v"])?, "");
    assert_eq!(workshop.run("vvp", &["-n", "bench.vvp"])?, expected);
    Ok(())
}

#[test]
fn systemrdl_compiles_to_the_register_table() -> Result<()> {
    const LIST: &str = "
from systemrdl import RDLCompiler
compiler = RDLCompiler()
compiler.compile_file('rnic_cc.rdl')
for register in compiler.elaborate().top.registers():
    [field] = register.fields()
    setting = f' {field.width} {field.get_property(\"reset\")}' if field.is_sw_writable else ''
    print(f'{register.inst_name} {register.absolute_address}{setting}')
";
    for top in [Top::Full, Top::Event] {
        let (workshop, registers) = exported(top)?;
        let line = |register: &Register| {
            let setting = register.setting.map(|setting| format!(" {} {}", setting.bits, setting.reset));
            format!("{} {}{}\n", register.name, register.offset, setting.unwrap_or_default())
        };
        assert_eq!(workshop.run("python3", &["-c", LIST])?, registers.iter().map(line).collect::<String>());
    }
    Ok(())
}

#[test]
fn fusesoc_lints_the_core_from_its_description() -> Result<()> {
    for top in [Top::Full, Top::Event] {
        let (workshop, _) = exported(top)?;
        let log = workshop.run("fusesoc", &["--cores-root", ".", "run", "--target", "lint", "rnic_cc"])?;
        assert!(log.contains("verilator"), "{log}");
    }
    Ok(())
}

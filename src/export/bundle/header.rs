//! The C header.

use super::Core;
use crate::Profile;
use crate::export::Top;
use crate::ports::{Eviction, Operation, Overload, QpState};
use crate::profile::{TUNED_ADDITIVE_DIVISOR, TUNED_HYPER_DIVISOR};
use std::fmt::Debug;

pub fn header(core: Core) -> String {
    let prefix = core.name.to_uppercase();
    let define = |name: &str, value: String| format!("#define {prefix}_{name} {value}\n");
    let mut text = core.banner("//") + &format!("\n#ifndef {prefix}_H\n#define {prefix}_H\n\n");
    text += match core.top {
        Top::Full | Top::Inline => "// Registers are 32 bits wide, and their offsets are in bytes.\n",
        Top::Event => {
            "// The event core has no registers. These are the full core's, for a block that drives `cfg`.\n"
        }
    };
    for register in core.registers() {
        let name = register.name;
        text += &format!("\n// {}\n", register.doc);
        text += &define(name, format!("{:#05x}u", register.offset));
        if let Some(value) = core.fixed_value(register) {
            text += &define(&format!("{name}_VALUE"), format!("{value:#x}u"));
        }
        if let Some(setting) = register.setting {
            for (suffix, value) in [("RESET", setting.reset), ("MIN", setting.least), ("MAX", setting.most)] {
                text += &define(&format!("{name}_{suffix}"), format!("{value}u"));
            }
        }
    }

    for (title, codes) in code_groups(core) {
        text += &format!("\n// {title}.\n");
        text.extend(codes.iter().enumerate().map(|(code, name)| define(name, format!("{code}u"))));
    }

    for profile in Profile::ALL {
        let pairs = profile
            .values_at(core.build.reset_parameters().line_rate_kbps)
            .filter(|(register, _)| *register != crate::registers::CNP_HINT || core.build.hints())
            .filter(|(register, _)| *register != crate::registers::LINE_RATE_KBPS)
            .filter(|(register, _)| core.registers().iter().any(|own| own.offset == register.offset))
            .map(|(register, value)| format!("    {{{prefix}_{}, {value}u}}, \\\n", register.name));
        text += &format!(
            "\n// The `{}` profile but for the line rate, to initialise an array of {{offset, value}}.\n",
            profile.name()
        );
        let name = format!("PROFILE_{}", profile.name().to_uppercase().replace('-', "_"));
        text += &define(&name, format!("{{ \\\n{}}}", pairs.collect::<String>()));
    }
    let line_kbps = core.build.reset_parameters().line_rate_kbps.get();
    text += &format!(
        "\n// The steps of `tuned` above are for a line rate of {line_kbps} kb/s. At another, divide that by these.\n"
    );
    text += &define("TUNED_ADDITIVE_DIVISOR", format!("{TUNED_ADDITIVE_DIVISOR}u"));
    text += &define("TUNED_HYPER_DIVISOR", format!("{TUNED_HYPER_DIVISOR}u"));
    if !core.build.hints() {
        text += "// This core was exported without --hints, so `tuned` has none.\n";
    }
    text + "\n#endif\n"
}

/// The names of the values of each enum in the registers, from 0 up, under a title.
pub fn code_groups(core: Core) -> impl Iterator<Item = (&'static str, Vec<String>)> {
    let groups = [
        ("Overload policies", codes("OVERLOAD", Overload::ALL)),
        ("Commands", codes("COMMAND", Operation::ALL)),
        ("States of a QP", codes("STATE", QpState::ALL)),
    ];
    let policies = core.build.cache().map(|_| ("Eviction policies", codes("EVICTION", Eviction::ALL)));
    groups.into_iter().chain(policies)
}

fn codes(group: &str, variants: &[impl Debug]) -> Vec<String> {
    variants.iter().map(|variant| format!("{group}_{variant:?}").to_uppercase()).collect()
}

//! The C driver: two templates, and the tables that they need.

use super::Core;
use crate::mlx5::{self, Scale};
use crate::registers::ALL_COUNTERS;

pub fn header(core: Core) -> String {
    core.renamed(include_str!("templates/driver.h"))
}

pub fn source(core: Core) -> String {
    let counters = core.registers().into_iter().filter(|register| ALL_COUNTERS.contains(register));
    let counters = counters.map(|counter| format!("    {{\"{0}\", RNIC_CC_{0}}},\n", counter.name));
    let parameters = mlx5::PARAMETERS.iter().flat_map(|parameter| {
        parameter.writes.iter().map(|&(register, scale)| {
            let mlx5::Parameter { name, least, most, .. } = parameter;
            let (plus, times, over) = match scale {
                Scale::Linear { plus, times, over } => (plus, times, over),
                Scale::Halving(power) => (power.into(), 0, 0),
            };
            format!(
                "    {{\"{name}\", {least}u, {most}u, RNIC_CC_{}, {plus}, {times}, {over}}},\n",
                register.name
            )
        })
    });
    let template = include_str!("templates/driver.c")
        .replace("    /* COUNTERS */\n", &String::from_iter(counters))
        .replace("    /* PARAMETERS */\n", &String::from_iter(parameters));
    core.renamed(&template)
}

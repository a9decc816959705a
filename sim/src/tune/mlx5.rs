//! From registers to the nearest parameters of a ConnectX.

use crate::scenario::register_keys::key_of;
use rnic_cc::mlx5::{PARAMETERS, Parameter, Scale};
use rnic_cc::registers::{Parameters, Register};

/// Those that a simulation has a use for.
pub fn simulated() -> impl Iterator<Item = &'static Parameter> {
    PARAMETERS.iter().filter(|parameter| parameter.writes.iter().all(|write| key_of(write.0).is_some()))
}

/// The parameter that sets a register, and how.
pub fn parameter_of(register: Register) -> Option<(&'static Parameter, Scale)> {
    simulated().find_map(|own| Some((own, own.writes.iter().find(|write| write.0 == register)?.1)))
}

/// The parameter's value that brings a register nearest to `wanted`. Scales rise or fall throughout.
pub fn nearest(parameter: &Parameter, scale: Scale, wanted: u64) -> u32 {
    let (mut low, mut high) = (parameter.documented_least, parameter.most);
    let rises = scale.apply(low) < scale.apply(high);
    while high - low > 1 {
        let middle = low.midpoint(high);
        *if (u64::from(scale.apply(middle)) < wanted) == rises { &mut low } else { &mut high } = middle;
    }
    let miss = |x| u64::from(scale.apply(x)).abs_diff(wanted);
    if miss(low) <= miss(high) { low } else { high }
}

/// Where a parameter stands for two registers, both are least times between CNPs, and the longer one counts.
pub fn value(parameter: &Parameter, registers: &Parameters) -> u32 {
    let of_register = |(register, wanted): (Register, u32)| {
        let &(_, scale) = parameter.writes.iter().find(|write| write.0 == register)?;
        Some(nearest(parameter, scale, wanted.into()))
    };
    registers.values().filter_map(of_register).max().unwrap_or(parameter.default)
}

/// As `mlxconfig set` takes them, for the first port.
pub fn file(registers: &Parameters) -> String {
    simulated().map(|own| format!("{}_P1={}\n", own.name.to_uppercase(), value(own, registers))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_holdoff_becomes_the_shortest_monitor_period() {
        assert!(file(&rnic_cc::Profile::Tuned.parameters()).contains("RATE_REDUCE_MONITOR_PERIOD_P1=1\n"));
    }

    #[test]
    fn every_parameter_is_found_again_from_its_registers() {
        for parameter @ &Parameter { name, most, default, writes, .. } in simulated() {
            let least = parameter.documented_least;
            for x in [least, default, least.midpoint(most), most] {
                let mut registers = Parameters::at_reset();
                for &(register, scale) in writes {
                    registers.set(register, scale.apply(x).into()).unwrap();
                }
                assert_eq!(value(parameter, &registers), x, "{name}");
            }
        }
    }
}

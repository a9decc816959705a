//! The `cfg_*` pins of an event core that is exported without wide ones.
//!
//! The list is closed: in a design that already holds the core, another pin or another bit would float.

use super::{Parameters, Register, Setting};
use crate::Build;
use crate::hdl::*;

const fn bits(register: Register) -> usize {
    register.setting.expect("a parameter is writable").bits
}

macro_rules! narrow_pins {
    ($($field:ident: $bits:literal of $register:ident,)+) => {
        const PINS: &[(Register, usize)] = &[$((super::$register, $bits)),+];

        record! {
            /// Some of the parameters, and of some only the low bits.
            pub struct NarrowParameters {
                $($field: U<$bits>,)+
            }
        }

        logic_block! {
            /// Extends each narrow pin with zeros, and gives every other parameter the build's reset value. It has
            /// no register.
            pub struct WidenParameters(build: Build) {
                pub narrow: Signal<In, NarrowParameters>,
                pub parameters: Signal<Out, Parameters>,
                _reset: Parameters = build.reset_parameters(),
            }
        }

        impl Logic for WidenParameters {
            #[hdl_gen]
            fn update(&mut self) {
                self.parameters.next = self._reset;
                $(self.parameters.next.$field = self.narrow.val().$field.get_bits::<{ bits(super::$register) }>(0);)+
            }
        }
    };
}

narrow_pins! {
    line_rate_kbps: 29 of LINE_RATE_KBPS,
    min_rate_kbps: 29 of MIN_RATE_KBPS,
    first_cut_rate_kbps: 29 of FIRST_CUT_RATE_KBPS,
    additive_step_kbps: 29 of ADDITIVE_STEP_KBPS,
    hyper_step_kbps: 29 of HYPER_STEP_KBPS,
    increase_period_ns: 26 of INCREASE_PERIOD_NS,
    increase_bytes: 31 of INCREASE_BYTES,
    stage_threshold: 5 of STAGE_THRESHOLD,
    alpha_gain: 16 of ALPHA_GAIN,
    alpha_period_ns: 20 of ALPHA_PERIOD_NS,
    initial_alpha: 11 of INITIAL_ALPHA,
    alpha_sampled: 1 of ALPHA_SAMPLED,
    cut_gain: 10 of CUT_GAIN,
    cut_floor: 10 of CUT_FLOOR,
    cut_holdoff_ns: 20 of CUT_HOLDOFF_NS,
    cut_delay_ns: 20 of CUT_DELAY_NS,
    clamp_target: 1 of CLAMP_TARGET,
    pacer_credit_ns: 20 of PACER_CREDIT_NS,
    cnp_window_ns: 24 of CNP_WINDOW_NS,
    cnp_interval_ns: 24 of CNP_INTERVAL_NS,
    cnp_overload: 3 of CNP_OVERLOAD,
    cnp_queue_depth: 15 of CNP_QUEUE_DEPTH,
    prefer_marks: 4 of PREFER_MARKS,
    prefer_dscp: 7 of PREFER_DSCP,
    focus_windows: 4 of FOCUS_WINDOWS,
}

/// The settings that the exported event core of this build has a `cfg_*` pin for, by rising offset, each with the
/// width and the range of its pin.
pub fn cfg_pins(build: Build) -> impl Iterator<Item = Register> {
    let is_in = |list: &[Register], register: Register| list.iter().any(|own| own.offset == register.offset);
    super::of(build).filter_map(move |register| {
        let is_parameter = is_in(super::PARAMETERS, register);
        if is_in(super::CACHE_SETTINGS, register) || (is_parameter && build.wide_cfg()) {
            return Some(register);
        }
        let &(_, bits) = PINS.iter().find(|(own, _)| own.offset == register.offset)?;
        let narrowed = |wide: Setting| Setting { bits, most: wide.most.min(u32::MAX >> (32 - bits)), ..wide };
        Some(Register { setting: register.setting.map(narrowed), ..register })
    })
}

//! A QP's line as the five words that memory holds.

use super::types::{Line, Words};
use crate::hdl::*;

/// Each word lists its numbers as `[offset + bits]`, and then its flags as `(bit)`.
macro_rules! layout {
    ($($word:ident {
        $([$offset:tt + $bits:tt] $($number:ident).+,)*
        $(($bit:tt) $($flag:ident).+,)*
    })+) => {
        logic_block! {
            pub struct Pack() {
                pub line: Signal<In, Line>,
                pub words: Signal<Out, Words>,
                word: Signal<Local, U<64>>,
            }
        }

        impl Logic for Pack {
            #[hdl_gen]
            fn update(&mut self) {
                $(
                    self.word.next = 0.into();
                    $(self.word.next = self.word.val() | (self.line.val().$($number).+.get_bits::<64>(0) << $offset);)*
                    $(self.word.next = self.word.val().replace_bit($bit, self.line.val().$($flag).+);)*
                    self.words.next.$word = self.word.val();
                )+
            }
        }

        logic_block! {
            pub struct Unpack() {
                pub words: Signal<In, Words>,
                pub line: Signal<Out, Line>,
            }
        }

        impl Logic for Unpack {
            #[hdl_gen]
            fn update(&mut self) {
                $(
                    $(self.line.next.$($number).+ = self.words.val().$word.get_bits::<$bits>($offset);)*
                    $(self.line.next.$($flag).+ = self.words.val().$word.get_bit($bit);)*
                )+
            }
        }
    };
}

layout! {
    w0 {
        [0 + 40] context.pacer.release,
        [40 + 18] context.dcqcn.alpha.value,
        (58) context.pacer.waiting,
        (59) context.dcqcn.rates.cut_before,
        (60) context.dcqcn.timers.running,
        (61) context.dcqcn.timers.cut_pending,
        (62) context.dcqcn.timers.gate_closed,
    }
    w1 {
        [0 + 29] context.dcqcn.rates.rate_kbps,
        [29 + 29] context.dcqcn.rates.target_kbps,
        [58 + 5] context.dcqcn.timers.timer_stage,
    }
    w2 {
        [0 + 32] context.dcqcn.timers.timer_ns,
        [32 + 32] context.dcqcn.timers.gate_ns,
    }
    w3 {
        [0 + 32] context.dcqcn.timers.byte_count,
        [32 + 32] context.dcqcn.alpha.phase,
    }
    header {
        [0 + 32] peer.digest,
        [32 + 5] context.dcqcn.timers.byte_stage,
        [37 + 2] row.stale_windows,
        [39 + 4] row.countdown,
        (43) peer.live,
        (44) pinned,
        (45) standing.active,
        (46) standing.failed,
        (47) standing.takes_part,
        (48) row.takes_part,
        (49) row.high_class,
        (50) row.wanted,
        (51) row.in_window,
        (52) row.in_normal,
        (53) row.in_preferred,
        (54) row.hot,
        (55) row.warm,
    }
}

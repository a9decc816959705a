//! A whole CNP as 13 words of 64 bits.

use super::layout::{FRAME_WORDS, LAST_HALFWORD_IPV4, LAST_HALFWORD_IPV6};
use super::{Composed, Halfword};
use crate::hdl::*;

pub const LAST_WORD: usize = FRAME_WORDS - 1;
/// The longest CNP leaves two bytes of the last word. They hold the number of the frame's last
/// halfword from this bit on, and above it whether the frame is muted.
pub const TRAILER_BIT: usize = 48;
pub const MUTED_BIT: usize = TRAILER_BIT + 6;

record! {
    /// Eight bytes of a CNP, the first in the low bits.
    pub struct FrameWord {
        valid: bool,
        number: U<4>,
        data: U<64>,
    }
}

logic_block! {
    /// Gathers the composer's halfwords, and adds the trailer. Latency 1 clock. It needs no reset.
    pub struct FrameWords() {
        pub clock: Signal<In, Clock>,
        pub halfword: Signal<In, Halfword>,
        pub composed: Signal<In, Composed>,
        pub word: Signal<Out, FrameWord>,
        gathered: DFF<FrameWord>,
    }
}

impl Logic for FrameWords {
    #[hdl_gen]
    fn update(&mut self) {
        let halfword = self.halfword.val();
        let layout = self.composed.val().layout;
        let untagged: U<16> = if layout.ipv6 { LAST_HALFWORD_IPV6.into() } else { LAST_HALFWORD_IPV4.into() };
        let last_halfword = if layout.double_tagged {
            untagged + 4
        } else if layout.tagged {
            untagged + 2
        } else {
            untagged
        };
        let bytes = if halfword.number == 4 * FRAME_WORDS as u64 - 1 {
            last_halfword.replace_bit(MUTED_BIT - TRAILER_BIT, self.composed.val().muted)
        } else {
            (halfword.value << 8) | (halfword.value >> 8)
        };
        self.gathered.d.next.valid = halfword.in_frame && halfword.number.get_bits::<2>(0).all();
        self.gathered.d.next.number = halfword.number.get_bits::<4>(2);
        if halfword.in_frame {
            self.gathered.d.next.data = (self.gathered.q.val().data >> 16) | (bytes.get_bits::<64>(0) << 48);
        }
        self.word.next = self.gathered.q.val();
    }
}

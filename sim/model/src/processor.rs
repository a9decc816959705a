//! The engine's processor, bit for bit.
//!
//! A word sits in the top 54 bits of an `i64`, so that sums wrap as they do in the hardware.

use crate::image::Image;
use rnic_cc::isa::*;
use rnic_cc::ports::Feedback;
use std::sync::LazyLock;

const SPARE_BITS: u32 = 64 - WORD_BITS;
const WORD: i64 = -1 << SPARE_BITS;
/// Where the frame has the outputs, since their own places are those of the constants.
const OUTPUTS: u8 = 0xD0;

static SEGMENTS: LazyLock<Vec<Segment>> = LazyLock::new(|| (0..512).map(segment).collect());

pub type State = [i64; MAX_STATE_WORDS];

/// An instruction for one hop, with its places in the frame and the numbers of those that can follow it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    opcode: Opcode,
    destination: u8,
    first: u8,
    second: u8,
    onward: u16,
    taken: u16,
}

pub fn decode(instructions: &[Instruction], hop: u8) -> Vec<Step> {
    let place =
        |place: u8| if place & 0xE0 == BY_HOP { (place + hop) % MAX_STATE_WORDS as u8 } else { place };
    let step = |(instruction, at): (&Instruction, u16)| {
        let destination = instruction.destination.get() as u8;
        Step {
            opcode: instruction.opcode,
            destination: if destination & OUTPUT == 0 {
                place(destination)
            } else {
                OUTPUTS | destination & 7
            },
            first: place(instruction.first.get() as u8),
            second: place(instruction.second.get() as u8),
            onward: if instruction.last { INSTRUCTIONS as u16 } else { at + 1 },
            taken: at + 1 + u16::from(destination),
        }
    };
    instructions.iter().zip(0..).map(step).collect()
}

pub struct Processor {
    /// Every word that an instruction can name, at its place.
    frame: [i64; 256],
    image: Image,
}

impl Processor {
    pub fn new(image: &Image) -> Self {
        let mut frame = [0; 256];
        for (word, &constant) in frame[CONSTANT.into()..].iter_mut().zip(&image.constants) {
            *word = (constant << SPARE_BITS) as i64;
        }
        Self { frame, image: image.clone() }
    }

    /// Runs the handler, if there is one.
    #[inline]
    pub fn run(
        &mut self,
        handler: Handler,
        now_ns: u32,
        event: &Feedback,
        state: &mut State,
        mut output: impl FnMut(Output, u32),
    ) {
        let Some(entry) = self.image.code.entries[handler as usize] else { return };
        let (frame, steps) = (&mut self.frame, &self.image.code.steps[event.hop.index()][..]);
        let Feedback { bytes, time_ns, backlog, extra, flag, hop, .. } = *event;
        let fields = [
            now_ns.into(),
            0,
            bytes.get(),
            time_ns.get(),
            backlog.get(),
            extra.get(),
            flag.into(),
            hop.get(),
        ];
        frame[FIELD.into()..][..8].copy_from_slice(&fields.map(|field| (field << 32) as i64));
        let is_wide = self.image.code.state_words > STATE_WORDS;
        copy_state(state, frame, is_wide);
        let mut at = usize::from(entry);
        while let Some(step) = steps.get(at) {
            let (a, b) = (frame[usize::from(step.first)], frame[usize::from(step.second)]);
            let below = a.wrapping_sub(b) < 0;
            // Real branches, as the next instruction would otherwise wait for this one's operands.
            macro_rules! branch {
                ($condition:expr) => {{
                    at = if $condition { std::hint::black_box(step.taken) } else { step.onward }.into();
                    continue;
                }};
            }
            let result = match step.opcode {
                Opcode::And => a & b,
                Opcode::Or => a | b,
                Opcode::Add => a.wrapping_add(b),
                Opcode::Subtract => a.wrapping_sub(b),
                Opcode::Least => {
                    if below {
                        a
                    } else {
                        b
                    }
                }
                Opcode::Most => {
                    if below {
                        b
                    } else {
                        a
                    }
                }
                Opcode::Multiply => ((i128::from(a) * i128::from(b)) >> 32) as i64 & WORD,
                Opcode::Scale => {
                    let (mantissa, shift) =
                        (b >> SPARE_BITS & 0xFF_FFFF, b as u64 >> (SPARE_BITS + FACTOR_SHIFT));
                    ((i128::from(a) * i128::from(mantissa)) >> shift) as i64 & WORD
                }
                Opcode::Reciprocal | Opcode::InverseRoot | Opcode::Halving => {
                    factor(step.opcode, a >> SPARE_BITS)
                }
                Opcode::Below => branch!(below),
                Opcode::NotBelow => branch!(!below),
                Opcode::Equal => branch!(a == b),
                Opcode::Unequal => branch!(a != b),
                Opcode::Jump => branch!(true),
            };
            frame[usize::from(step.destination)] = result;
            if step.destination >= OUTPUTS {
                output(Output::ALL[usize::from(step.destination - OUTPUTS)], (result >> 32) as u32);
            }
            if usize::from(step.onward) == INSTRUCTIONS {
                break;
            }
            at += 1;
        }
        copy_state(frame, state, is_wide);
    }
}

/// Copies of a fixed length are the quickest.
#[inline(always)]
fn copy_state(from: &[i64], to: &mut [i64], is_wide: bool) {
    to[..STATE_WORDS].copy_from_slice(&from[..STATE_WORDS]);
    if is_wide {
        to[STATE_WORDS..MAX_STATE_WORDS].copy_from_slice(&from[STATE_WORDS..MAX_STATE_WORDS]);
    }
}

fn factor(opcode: Opcode, value: i64) -> i64 {
    let positive = value.max(1) as u64;
    let place = u64::from(positive.ilog2());
    let normal = (positive << (63 - place)) >> 44;
    let (curve, fraction, shift) = match opcode {
        Opcode::Reciprocal => (0, normal, place + 1),
        Opcode::InverseRoot => (1 + place % 2, normal, place / 2 + 12),
        _ => (3, value as u64 >> 3, ((value >> FRACTION_BITS) + 23) as u64 % 64),
    };
    let Segment { height, fall } = SEGMENTS[(128 * curve + (fraction >> 12) % 128) as usize];
    let mantissa = height.get() - ((fall.get() * (fraction % 4_096)) >> 8);
    ((shift << FACTOR_SHIFT | mantissa) << SPARE_BITS) as i64
}

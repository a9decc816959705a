//! The names of a compiled program's words, for listings and traces.

use super::Program;
use super::compile::{METER_FIELDS, fields};
use super::constant::Constant;
use super::syntax::Expression;
use rnic_cc::isa::{BY_HOP, CONSTANT, Field, Handler, OUTPUT, Opcode, Output, STATE, TEMPORARY};
use rnic_cc::ports::Feedback;

const SPACE: u8 = 0xC0;

fn reader(field: Field) -> fn(&Feedback) -> u64 {
    match field {
        Field::Bytes => |event| event.bytes.get(),
        Field::Time => |event| event.time_ns.get(),
        Field::Backlog => |event| event.backlog.get(),
        Field::Extra => |event| event.extra.get(),
        Field::Flag => |event| event.flag.into(),
        Field::Hop => |event| event.hop.get(),
        Field::Now | Field::Header => |_| 0,
    }
}

fn show(expression: &Expression) -> String {
    match expression {
        Expression::Number(value) => value.to_string(),
        Expression::Name(name) | Expression::Element(name) => name.clone(),
        Expression::Call(name, arguments) => {
            let arguments: Vec<_> = arguments.iter().map(show).collect();
            match name.starts_with(char::is_alphabetic) {
                true => format!("{name}({})", arguments.join(",")),
                false => format!("({})", arguments.join(name)),
            }
        }
    }
}

impl Program {
    /// Each word that a `state` declares: its name and its number.
    pub fn states(&self) -> impl Iterator<Item = (String, usize)> {
        let is_declared =
            |word: &str| self.source.states.iter().any(|own| word.split('[').next() == Some(&own.0.name));
        self.words.iter().cloned().zip(0..).filter(move |(name, _)| is_declared(name))
    }

    /// What a handler can read of its event: each name, and how to get its value.
    pub fn fields(handler: Handler) -> impl Iterator<Item = (&'static str, fn(&Feedback) -> u64)> {
        fields(handler).iter().map(|&(name, field)| (name, reader(field)))
    }

    /// The handler that an instruction belongs to.
    pub fn handler_at(&self, address: usize) -> Option<Handler> {
        let entry = |handler: &Handler| {
            self.code.entries[*handler as usize].filter(|&own| usize::from(own) <= address)
        };
        Handler::ALL.iter().copied().filter(|handler| entry(handler).is_some()).max_by_key(entry)
    }

    /// An instruction's destination and its two operands. A temporary is `t` and its number.
    pub fn operand_names(&self, address: usize) -> [String; 3] {
        let instruction = self.code.instructions[address];
        let operand = |place: u8| {
            let index = usize::from(place & !SPACE);
            let name = match place & SPACE {
                STATE if place & BY_HOP != 0 => {
                    self.words.get(index - usize::from(BY_HOP)).map(|word| word.replace("[0]", "[hop]"))
                }
                STATE => self.words.get(index).map(|word| word.replace(' ', "_")),
                TEMPORARY => Some(format!("t{index}")),
                CONSTANT => self.assembly.constants.get(index).map(|(constant, _)| match constant {
                    Constant::Value(value) => show(value),
                    Constant::Divisor(value) => format!("1/{}", show(value)),
                }),
                _ if index == Field::Now as usize => Some("now".into()),
                _ => self.handler_at(address).and_then(|handler| {
                    let names = if handler == Handler::Data && self.is_metered() {
                        METER_FIELDS
                    } else {
                        fields(handler)
                    };
                    names.iter().find(|own| own.1 as usize == index).map(|own| own.0.into())
                }),
            };
            name.unwrap_or("-".into())
        };
        let [destination, first, second] =
            [instruction.destination, instruction.first, instruction.second].map(|place| place.get() as u8);
        let destination = match instruction.opcode {
            Opcode::Below | Opcode::NotBelow | Opcode::Equal | Opcode::Unequal | Opcode::Jump => {
                format!("@{}", address + 1 + usize::from(destination))
            }
            _ if destination & OUTPUT != 0 => format!("{:?}", Output::ALL[usize::from(destination & 7)]),
            _ => operand(destination),
        };
        match instruction.opcode {
            Opcode::Jump => [destination, "-".into(), "-".into()],
            Opcode::Reciprocal | Opcode::InverseRoot | Opcode::Halving => {
                [destination, operand(first), "-".into()]
            }
            _ => [destination, operand(first), operand(second)],
        }
    }
}

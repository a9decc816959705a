//! From handlers to instructions: names, statements, and the outputs that a QP's pacer gets.

use super::Entries;
use super::assembly::{Assembly, Label};
use super::constant::GIVEN;
use super::lower::{Lowering, Meaning};
use super::parse::KBPS_PER_BYTE_PER_NS;
use super::syntax::Expression::{self, Element, Name, Number};
use super::syntax::{
    Action, Block, Checked, Source, Statement, always_sets, declares, fault, may_set, reads,
};
use rnic_cc::isa::{CONSTANT, FIELD, Field, Handler, MAX_STATE_WORDS, OUTPUT, Opcode, Output, STATE};

/// A second name of the data event, whose fields then come from the receiver's meter.
pub const METER: &str = "meter";
pub const METER_FIELDS: &[(&str, Field)] = &[
    ("bytes", Field::Bytes),
    ("throughput", Field::Time),
    ("queue", Field::Backlog),
    ("flows", Field::Extra),
    ("ecn", Field::Flag),
];
/// The event that tells a sender of its flow's size: a credit event with the flag set.
const SIZE: &str = "size";
const IS_SIZE: &str = " is_size";
pub const SIZE_FIELDS: &[(&str, Field)] = &[("bytes", Field::Bytes), (IS_SIZE, Field::Flag)];
/// Fields that give way to a state or a parameter of the same name, as programs of version 1 may have one.
const YIELDING_FIELDS: [(Handler, &str); 2] = [(Handler::Nack, "rtt"), (Handler::Data, "trimmed")];
/// State that the compiler adds. No program can write these names.
const ACKED: &str = " acked";
const SENT: &str = " sent";

pub fn handler_name(handler: Handler) -> String {
    format!("{handler:?}").to_lowercase()
}

fn handler_named(name: &str) -> Option<Handler> {
    let own = Handler::ALL.iter().copied().find(|&handler| handler_name(handler) == name);
    own.or((name == METER).then_some(Handler::Data))
}

pub fn fields(handler: Handler) -> &'static [(&'static str, Field)] {
    use Field::*;
    match handler {
        Handler::Ack => &[
            ("bytes", Bytes),
            ("rtt", Time),
            ("in_flight", Backlog),
            ("host_delay", Extra),
            ("ecn", Flag),
            ("hops", Hop),
        ],
        Handler::Telemetry => {
            &[("tx_bytes", Bytes), ("stamp", Time), ("queue", Backlog), ("link_rate", Extra), ("hop", Hop)]
        }
        Handler::Nack => &[("bytes", Bytes), ("in_flight", Backlog), ("trimmed", Flag), ("rtt", Time)],
        Handler::Credit => &[("credit", Bytes), ("backlog", Backlog)],
        Handler::Data => {
            &[("bytes", Bytes), ("backlog", Backlog), ("flows", Extra), ("ecn", Flag), ("trimmed", Hop)]
        }
        Handler::Sent => &[("bytes", Bytes)],
        Handler::Start | Handler::Cnp | Handler::Timer => &[],
    }
}

struct Compiler<'a> {
    source: &'a Source,
    bodies: Vec<Option<&'a Block>>,
    lowering: Lowering,
    state_words: usize,
    /// Each word's value in a new QP, with its line.
    initial: Vec<(u8, usize, Expression)>,
}

/// Makes one handler of `on size` and `on credit`, which picks by the event's flag.
pub fn fold_size_into_credit(source: &mut Source) -> Checked<()> {
    let (mut sizes, credit) =
        (source.handlers.extract_if(.., |own| own.1 == SIZE), handler_name(Handler::Credit));
    let Some((line, _, body)) = sizes.next() else { return Ok(()) };
    if let Some((line, ..)) = sizes.last() {
        return fault(line, format_args!("`on {SIZE}` is given twice"));
    }
    let place = source.handlers.iter().position(|own| own.1 == credit);
    let otherwise = place.map_or(Block::new(), |place| source.handlers.remove(place).2);
    let action = Action::If(vec![(line, Expression::name(IS_SIZE), body)], otherwise);
    source.handlers.push((line, credit, vec![Statement { line, action }]));
    source.is_sized = true;
    Ok(())
}

/// Also gives the name of each state word in use.
pub fn compile(source: &Source) -> Checked<(Assembly, Entries, Vec<String>)> {
    let mut bodies = vec![None; Handler::ALL.len()];
    for (line, name, body) in &source.handlers {
        let Some(handler) = handler_named(name) else {
            let names = Handler::ALL.iter().copied().map(handler_name).collect::<Vec<_>>().join(", ");
            return fault(
                *line,
                format_args!("there is no event `{name}`; there are {names}, {METER}, {SIZE}"),
            );
        };
        if bodies[handler as usize].replace(body).is_some() {
            let remark = if handler == Handler::Data { ": `data` and `meter` are one event" } else { "" };
            return fault(*line, format_args!("`on {name}` is given twice{remark}"));
        }
    }
    let mut compiler =
        Compiler { source, bodies, lowering: Lowering::default(), state_words: 0, initial: Vec::new() };
    compiler.declare()?;
    let mut words = vec![String::new(); compiler.state_words];
    for (name, meaning) in &compiler.lowering.names {
        let word = |place: u8| usize::from(place & !STATE);
        match *meaning {
            Meaning::Variable(place) => words[word(place)] = name.clone(),
            Meaning::Array { first, length } => {
                (0..length).for_each(|hop| words[word(first + hop)] = format!("{name}[{hop}]"))
            }
            _ => {}
        }
    }
    let mut entries = Entries::default();
    for &handler in Handler::ALL {
        entries[handler as usize] = compiler.handler(handler)?;
    }
    Ok((compiler.lowering.assembly, entries, words))
}

fn output(output: Output) -> Option<u8> {
    Some(OUTPUT | output as u8)
}

impl Compiler<'_> {
    fn any(&self, test: fn(&Block, &str) -> bool, name: &str) -> bool {
        self.bodies.iter().flatten().any(|body| test(body, name))
    }

    fn name(&mut self, line: usize, name: &str, meaning: Meaning) -> Checked<()> {
        if self.lowering.meaning(name).is_some() {
            return fault(line, format_args!("the name `{name}` is taken"));
        }
        self.lowering.names.push((name.into(), meaning));
        Ok(())
    }

    fn state(&mut self, line: usize, length: usize, value: &Expression) -> Checked<u8> {
        let first = self.state_words;
        self.state_words += length;
        if self.state_words > MAX_STATE_WORDS {
            let cause = "`rate` takes one if it is read, `window` one or two, and `bytes` in `on sent` one";
            return fault(line, format_args!("a QP has at most {MAX_STATE_WORDS} words of state; {cause}"));
        }
        self.initial.extend((first..self.state_words).map(|word| (STATE | word as u8, line, value.clone())));
        Ok(STATE | first as u8)
    }

    fn add_state(&mut self, name: &str, value: Expression) -> Checked<()> {
        let place = self.state(1, 1, &value)?;
        self.name(1, name, Meaning::Variable(place))
    }

    fn declare(&mut self) -> Checked<()> {
        self.name(1, "now", Meaning::Fixed(FIELD | Field::Now as u8))?;
        GIVEN.into_iter().try_for_each(|name| self.name(1, name, Meaning::Parameter))?;
        ["timer", "grant"].into_iter().try_for_each(|name| self.name(1, name, Meaning::Output))?;
        match self.any(reads, "rate") {
            true => self.add_state("rate", Expression::name("line_rate"))?,
            false => self.name(1, "rate", Meaning::Output)?,
        }
        // A window that is set anew whenever it is needed takes no state.
        let needs_window = |&handler: &Handler| match self.bodies[handler as usize] {
            Some(body) if always_sets(body, "window") => false,
            body => {
                matches!(handler, Handler::Ack | Handler::Nack)
                    || body.is_some_and(|body| may_set(body, "window"))
            }
        };
        let windowed = self.any(may_set, "window");
        match self.any(reads, "window") || (windowed && Handler::ALL.iter().any(needs_window)) {
            true => self.add_state("window", first_window())?,
            false => self.name(1, "window", Meaning::Output)?,
        }
        if windowed {
            self.add_state(ACKED, Number(0.0))?;
        }
        if self.bodies[Handler::Sent as usize].is_some_and(|body| reads(body, "bytes")) {
            self.add_state(SENT, Number(0.0))?;
        }
        for parameter in &self.source.parameters {
            self.name(parameter.line, &parameter.name, Meaning::Parameter)?;
        }
        for (index, (state, length)) in self.source.states.iter().enumerate() {
            if length.is_some_and(|length| !(1..=8).contains(&length)) {
                return fault(state.line, "an array has 1 to 8 elements, one for each hop");
            }
            let unset = |name: &str| {
                name == "window" || self.source.states[index..].iter().any(|(own, _)| own.name == name)
            };
            if state.value.mentions(&unset) {
                return fault(state.line, "a state starts from `now`, parameters and the states above it");
            }
            let first = self.state(state.line, length.unwrap_or(1), &state.value)?;
            let array = length.map(|length| Meaning::Array { first, length: length as u8 });
            self.name(state.line, &state.name, array.unwrap_or(Meaning::Variable(first)))?;
        }
        Ok(())
    }

    /// Gives its first instruction.
    fn handler(&mut self, handler: Handler) -> Checked<Option<u8>> {
        let windowed = self.lowering.meaning(ACKED).is_some();
        let frees_bytes = windowed && matches!(handler, Handler::Ack | Handler::Nack);
        let (body, nothing) = (self.bodies[handler as usize], Block::new());
        if body.is_none() && !frees_bytes && handler != Handler::Start {
            return Ok(None);
        }
        let written = self.source.handlers.iter().find(|own| handler_named(&own.1) == Some(handler));
        let (line, event) = written.map_or((1, handler_name(handler)), |own| (own.0, own.1.clone()));
        let body = body.unwrap_or(&nothing);
        let (entry, globals) = (self.lowering.assembly.code.len(), self.lowering.names.len());
        (self.lowering.assembly.line, self.lowering.has_hop) = (line, handler == Handler::Telemetry);
        self.lowering.in_timer = handler == Handler::Timer;
        let of_size = if handler == Handler::Credit && self.source.is_sized { SIZE_FIELDS } else { &[] };
        for &(name, field) in
            of_size.iter().chain(if event == METER { METER_FIELDS } else { fields(handler) })
        {
            if YIELDING_FIELDS.contains(&(handler, name))
                && (self.lowering.meaning(name).is_some() || declares(body, name))
            {
                continue;
            }
            if self.lowering.meaning(name).is_some() {
                let definitions =
                    self.source.parameters.iter().chain(self.source.states.iter().map(|state| &state.0));
                let line =
                    definitions.filter(|own| own.name == name).map(|own| own.line).next().unwrap_or(line);
                return fault(line, format_args!("the name `{name}` is taken by `on {event}`"));
            }
            let meaning =
                if matches!(name, "link_rate" | "throughput") { Meaning::Megabits } else { Meaning::Fixed };
            self.lowering.names.push((name.into(), meaning(FIELD | field as u8)));
        }
        let sets_limit = frees_bytes || (windowed && handler == Handler::Start) || may_set(body, "window");
        if sets_limit && self.lowering.meaning("window") == Some(Meaning::Output) {
            let place = self.lowering.assembly.temporary()?;
            self.lowering.names.push(("window".into(), Meaning::Variable(place)));
        }
        let skip = self.prologue(handler, body, frees_bytes)?;
        self.block(body)?;
        if sets_limit {
            let limit = Expression::call("+", [ACKED, "window"].map(Expression::name));
            self.lowering.value(&limit, output(Output::Limit))?;
        }
        self.lowering.assembly.place(skip);
        self.lowering.assembly.finish(entry)?;
        self.lowering.names.truncate(globals);
        Ok(Some(entry as u8))
    }

    /// Gives the branch that skips the handler.
    fn prologue(&mut self, handler: Handler, body: &Block, frees_bytes: bool) -> Checked<Label> {
        let (bytes, line) = (Expression::name("bytes"), self.lowering.assembly.line);
        match handler {
            Handler::Start => {
                for (place, line, value) in self.initial.clone() {
                    self.lowering.assembly.line = line;
                    self.lowering.value(&value, Some(place))?;
                }
                self.lowering.assembly.line = line;
                self.lowering.value(&in_kbps(Expression::name("line_rate")), output(Output::RateKbps))?;
                self.lowering.assembly.copy(OUTPUT | Output::NoTimer as u8, CONSTANT)?;
                match self.lowering.meaning(ACKED) {
                    Some(_) => self.assign(&Expression::name("window"), &first_window())?,
                    None => self.lowering.assembly.copy(OUTPUT | Output::NoLimit as u8, CONSTANT)?,
                }
            }
            Handler::Sent if self.lowering.meaning(SENT).is_some() => {
                let new =
                    self.lowering.value(&Expression::call("-", [bytes.clone(), Name(SENT.into())]), None)?;
                self.assign(&Name(SENT.into()), &bytes)?;
                self.lowering.names.push(("bytes".into(), Meaning::Fixed(new)));
            }
            Handler::Telemetry => {
                let lengths = self.lowering.names.iter().filter_map(|(name, meaning)| match meaning {
                    Meaning::Array { length, .. } if reads(body, name) || may_set(body, name) => {
                        Some(*length)
                    }
                    _ => None,
                });
                if let Some(length) = lengths.min().filter(|&length| length < 8) {
                    let inside = Expression::call("<", [Expression::name("hop"), Number(length.into())]);
                    return self.lowering.test(&inside, false);
                }
            }
            _ if frees_bytes => {
                self.assign(&Name(ACKED.into()), &Expression::call("+", [Name(ACKED.into()), bytes]))?
            }
            _ => {}
        }
        Ok(Label::default())
    }

    fn block(&mut self, block: &Block) -> Checked<()> {
        let (names, temporaries) = (self.lowering.names.len(), self.lowering.assembly.temporaries);
        for statement in block {
            self.lowering.assembly.line = statement.line;
            match &statement.action {
                Action::Let(name, value) => {
                    let place = self.lowering.assembly.temporary()?;
                    self.lowering.value(value, Some(place))?;
                    self.name(statement.line, name, Meaning::Variable(place))?;
                }
                Action::Assign(target, value) => self.assign(target, value)?,
                Action::CancelTimer => {
                    self.lowering.assembly.copy(OUTPUT | Output::NoTimer as u8, CONSTANT)?
                }
                Action::If(arms, otherwise) => {
                    let mut end = Label::default();
                    for (index, (line, condition, body)) in arms.iter().enumerate() {
                        self.lowering.assembly.line = *line;
                        let next = self.lowering.test(condition, false)?;
                        self.block(body)?;
                        if index + 1 < arms.len() || !otherwise.is_empty() {
                            end.join(self.lowering.assembly.branch(Opcode::Jump, CONSTANT, CONSTANT)?);
                        }
                        self.lowering.assembly.place(next);
                    }
                    self.block(otherwise)?;
                    self.lowering.assembly.place(end);
                }
            }
        }
        self.lowering.names.truncate(names);
        self.lowering.assembly.temporaries = temporaries;
        Ok(())
    }

    fn assign(&mut self, target: &Expression, value: &Expression) -> Checked<()> {
        let (Name(name) | Element(name)) = target else { unreachable!("the grammar has no other target") };
        let (meaning, lowering) = (self.lowering.look_up(name)?, &mut self.lowering);
        let plain = if let Name(_) = target { name.as_str() } else { "" };
        match (plain, meaning) {
            ("rate", _) => {
                let limits = ["min_rate", "line_rate"].map(Expression::name);
                let mut rate = Expression::call("clamp", [std::slice::from_ref(value), &limits[..]].concat());
                if let Meaning::Variable(place) = meaning {
                    lowering.value(&rate, Some(place))?;
                    rate = target.clone();
                }
                lowering.value(&in_kbps(rate), output(Output::RateKbps))?
            }
            ("timer", _) if lowering.in_timer && lowering.is_constant(value) => {
                let cause = "`timer` is a point in time, so this would fire every nanosecond: write `timer = now + ...`";
                return fault(lowering.assembly.line, cause);
            }
            ("timer", _) => {
                // A timer that is always ahead of the last cannot keep its QP busy while time stands still.
                let soonest = Expression::call("+", [Expression::name("now"), Number(1.0)]);
                lowering.value(&Expression::call("max", [value.clone(), soonest]), output(Output::Timer))?
            }
            ("grant", _) => lowering.value(value, output(Output::Grant))?,
            (_, Meaning::Variable(_) | Meaning::Array { .. }) | ("", _) => {
                let place = lowering.place_of(target)?;
                lowering.value(value, Some(place))?
            }
            _ => {
                return fault(
                    lowering.assembly.line,
                    format_args!("`{name}` cannot be set; declare a state"),
                );
            }
        };
        Ok(())
    }
}

fn first_window() -> Expression {
    Expression::call("*", ["line_rate", "base_rtt"].map(Expression::name))
}

fn in_kbps(rate: Expression) -> Expression {
    Expression::call("*", [rate, Number(KBPS_PER_BYTE_PER_NS)])
}

//! From text to syntax.

use super::syntax::*;
use crate::units::Unit;
use pest::Parser;
use pest::error::{Error, ErrorVariant, InputLocation, LineColLocation};
use pest::iterators::Pair;
use pest::pratt_parser::{Assoc, Op, PrattParser};
use std::sync::LazyLock;

const VERSION: &str = "1";
/// These bound the depth of the syntax tree.
const MOST_LINE_CHARACTERS: usize = 200;
const MOST_NESTING: usize = 16;
pub const KBPS_PER_BYTE_PER_NS: f64 = 8e6;

#[derive(pest_derive::Parser)]
#[grammar = "grammar.pest"]
struct Grammar;

static OPERATORS: LazyLock<PrattParser<Rule>> = LazyLock::new(|| {
    let infix = |rule| Op::infix(rule, Assoc::Left);
    let logic = PrattParser::new().op(infix(Rule::or)).op(infix(Rule::and)).op(Op::prefix(Rule::not));
    logic
        .op(infix(Rule::comparison))
        .op(infix(Rule::sum))
        .op(infix(Rule::product))
        .op(Op::prefix(Rule::minus))
});

type Node<'a> = Pair<'a, Rule>;

pub fn source(text: &str) -> Checked<Source> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    check_size(&text)?;
    let mut tree = Grammar::parse(Rule::program, &text).map_err(|error| explain(&error, &text))?;
    let mut items = tree.next().expect("the grammar has a root").into_inner();
    let first = items.next().expect("the end counts as an item");
    if first.as_rule() != Rule::version {
        return fault(line(&first), format_args!("a program starts with `version {VERSION}`"));
    }
    let version = &parts(first)[0];
    if version.as_str() != VERSION {
        return fault(line(version), format_args!("this rnic-cc reads programs of version {VERSION}"));
    }
    let mut source = Source::default();
    for item in items {
        let (line, rule) = (line(&item), item.as_rule());
        match (rule, &parts(item)[..]) {
            (Rule::parameter, [name, value]) => source.parameters.push(definition(name, value)?),
            (Rule::state, [name, length @ .., value]) => {
                let length = length.first().map(|length| length.as_str().parse().unwrap_or(0));
                source.states.push((definition(name, value)?, length));
            }
            (Rule::profile, parts) => source.presets.push(preset(line, parts)?),
            (Rule::handler, [name, body]) => source.handlers.push((line, word(name), block(body)?)),
            (Rule::version, _) => return fault(line, "the version is given twice"),
            _ => {}
        }
    }
    Ok(source)
}

/// An expression by itself, as a parameter's value.
pub fn value(text: &str) -> Checked<Expression> {
    let text = text.trim();
    check_size(text)?;
    let mut tree = Grammar::parse(Rule::expression, text).map_err(|error| explain(&error, text))?;
    let node = tree.next().expect("the grammar has a root");
    match text[node.as_span().end()..].trim() {
        "" => expression(&node),
        rest => fault(1, format_args!("expected an operator, not {rest:?}")),
    }
}

fn check_size(text: &str) -> Checked<()> {
    let mut depth = 0usize;
    for (code, line) in text.lines().map(|line| line.split('#').next().unwrap_or_default()).zip(1..) {
        let code = code.split("//").next().unwrap_or_default().trim();
        if code.chars().count() > MOST_LINE_CHARACTERS {
            return fault(line, format_args!("a line has at most {MOST_LINE_CHARACTERS} characters of code"));
        }
        let mut brackets = 0usize;
        for letter in code.chars() {
            depth = (depth + usize::from(letter == '{')).saturating_sub((letter == '}').into());
            brackets = (brackets + usize::from(letter == '(')).saturating_sub((letter == ')').into());
            if depth.max(brackets) > MOST_NESTING {
                return fault(line, format_args!("brackets nest at most {MOST_NESTING} deep"));
            }
        }
        if brackets > 0 {
            return fault(line, "a `(` is not closed on its line");
        }
    }
    match depth {
        0 => Ok(()),
        _ => fault(text.lines().count(), "the file ends before a `{` is closed"),
    }
}

fn explain(error: &Error<Rule>, text: &str) -> Fault {
    let (LineColLocation::Pos((line, _)) | LineColLocation::Span((line, _), _)) = error.line_col;
    let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
    let ErrorVariant::ParsingError { positives, .. } = &error.variant else {
        return Fault { line, cause: error.variant.message().into() };
    };
    let mut expected = Vec::new();
    for rule in positives {
        let words = match rule {
            Rule::sum | Rule::product | Rule::comparison | Rule::and | Rule::or => "an operator",
            Rule::expression | Rule::number | Rule::minus | Rule::not | Rule::call | Rule::text => "a value",
            Rule::name | Rule::element | Rule::key | Rule::profile_name => "a name",
            Rule::assign => "`=`",
            Rule::block => "`{`",
            Rule::length => "a length",
            Rule::kw_let | Rule::kw_if | Rule::kw_cancel | Rule::kw_else | Rule::assignment => "a statement",
            _ => "`param`, `state`, `profile` or `on`",
        };
        if !expected.contains(&words) {
            expected.push(words);
        }
    }
    let found: String = text[offset..].chars().take_while(|&letter| letter != '\n').take(30).collect();
    let found = if found.is_empty() { "the end of the line".into() } else { format!("{found:?}") };
    Fault { line, cause: format!("expected {}, at {found}", expected.join(" or ")) }
}

fn line(node: &Node) -> usize {
    node.line_col().0
}

/// Without the keywords.
fn parts(node: Node) -> Vec<Node> {
    use Rule::*;
    let keywords = [kw_version, kw_param, kw_state, kw_profile, kw_on, kw_let, kw_if, kw_else, kw_cancel];
    node.into_inner().filter(|part| !keywords.contains(&part.as_rule())).collect()
}

fn word(node: &Node) -> String {
    node.as_str().trim().to_lowercase()
}

fn definition(name: &Node, value: &Node) -> Checked<Definition> {
    Ok(Definition { line: line(name), name: word(name), value: expression(value)? })
}

fn preset(first_line: usize, parts: &[Node]) -> Checked<Preset> {
    let (names, pairs) = parts.split_at(parts.partition_point(|part| part.as_rule() == Rule::profile_name));
    let mut preset =
        Preset { line: first_line, profiles: names.iter().map(word).collect(), ..Preset::default() };
    for [name, value] in pairs.as_chunks().0 {
        match name.as_rule() {
            Rule::key => preset.keys.push((line(name), word(name), value.as_str().trim().into())),
            _ => preset.parameters.push(definition(name, value)?),
        }
    }
    Ok(preset)
}

fn block(node: &Node) -> Checked<Block> {
    let statement = |node: Node| {
        let (line, rule) = (line(&node), node.as_rule());
        let action = match (rule, &parts(node)[..]) {
            (Rule::binding, [name, value]) => Action::Let(word(name), expression(value)?),
            (Rule::assignment, [target, sign, value]) => {
                let (target, value) = (operand(target)?, expression(value)?);
                match sign.as_str().trim_end_matches('=') {
                    "" => Action::Assign(target, value),
                    sign => Action::Assign(target.clone(), Expression::call(sign, [target, value])),
                }
            }
            (Rule::choice, parts) => {
                let (arms, otherwise) = parts.as_chunks();
                let arm = |[test, body]: &[Node; 2]| Ok((self::line(test), expression(test)?, block(body)?));
                let otherwise = otherwise.first().map(block).transpose()?;
                Action::If(arms.iter().map(arm).collect::<Checked<_>>()?, otherwise.unwrap_or_default())
            }
            _ => Action::CancelTimer,
        };
        Ok(Statement { line, action })
    };
    node.clone().into_inner().map(statement).collect()
}

fn expression(node: &Node) -> Checked<Expression> {
    OPERATORS
        .map_primary(|node| operand(&node))
        .map_prefix(|sign, value| {
            Ok(match sign.as_rule() {
                Rule::not => Expression::call("not", [value?]),
                _ => Expression::call("-", [Expression::Number(0.0), value?]),
            })
        })
        .map_infix(|left, sign, right| Ok(Expression::call(&word(&sign), [left?, right?])))
        .parse(node.clone().into_inner())
}

fn operand(node: &Node) -> Checked<Expression> {
    match (node.as_rule(), &parts(node.clone())[..]) {
        (Rule::number, _) => number(node.as_str()).map(Expression::Number).map_or_else(
            || {
                let units = "ns, us, ms, s, B, KB, MB, KiB, MiB, kbps, Mbps, Gbps and %";
                fault(line(node), format_args!("{:?} is no number; the units are {units}", node.as_str()))
            },
            Ok,
        ),
        (Rule::name, _) => Ok(Expression::Name(word(node))),
        (Rule::element, [array, index]) if word(index) == "hop" => Ok(Expression::Element(word(array))),
        (Rule::element, _) => fault(line(node), "the only index is `hop`"),
        (Rule::call, [name, arguments @ ..]) => {
            Ok(Expression::Call(word(name), arguments.iter().map(expression).collect::<Checked<_>>()?))
        }
        _ => expression(node),
    }
}

fn number(text: &str) -> Option<f64> {
    let (digits, unit) =
        text.split_at(text.find(|c: char| !matches!(c, '0'..='9' | '.' | '_')).unwrap_or(text.len()));
    let one = format!("1{unit}");
    let size = match unit.trim() {
        "" => 1.0,
        "%" => 0.01,
        _ => match Unit::Nanoseconds.parse(&one).or_else(|_| Unit::Bytes.parse(&one)) {
            Ok(size) => size as f64,
            Err(_) => Unit::Kbps.parse(&one).ok()? as f64 / KBPS_PER_BYTE_PER_NS,
        },
    };
    Some(digits.replace('_', "").parse::<f64>().ok()? * size)
}

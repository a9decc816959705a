//! Evaluates what `#[hdl_gen]` leaves as text: paths with indices, such as `lane[2*i+1]$q`.

use super::Outcome;
use super::frame::Frame;
use crate::constants::NAMED;

type Arithmetic = fn(u64, u64) -> Option<u64>;

/// The operators of an index, from the loosest to the tightest.
const LEVELS: [&[(char, Arithmetic)]; 2] = [
    &[('+', u64::checked_add), ('-', u64::checked_sub)],
    &[('*', u64::checked_mul), ('/', u64::checked_div), ('%', u64::checked_rem)],
];

impl Frame<'_> {
    /// A path with each `[index]` replaced by `$number`.
    pub fn resolve(&self, path: &str) -> Outcome<String> {
        // A long path arrives with line breaks, which can hide its `self.` from the macro.
        let mut path = path.split_whitespace().collect::<String>().replace("self$", "");
        while let Some(close) = path.find(']') {
            let open = path[..close].rfind('[').unwrap_or(0);
            let index = self.index(&path[open + 1..close]).ok_or_else(|| {
                format!("the index in `{}` is not a constant", path[..=close].replace('$', "."))
            })?;
            path.replace_range(open..=close, &format!("${index}"));
        }
        Ok(path)
    }

    fn index(&self, text: &str) -> Option<u64> {
        for operators in LEVELS {
            let mut depth = 0;
            for (at, letter) in text.char_indices().rev() {
                depth += i32::from(letter == ')') - i32::from(letter == '(');
                if let Some((_, apply)) = operators.iter().find(|(sign, _)| depth == 0 && *sign == letter) {
                    return apply(self.index(&text[..at])?, self.index(&text[at + 1..])?);
                }
            }
        }
        if let Some(inner) = text.strip_prefix('(') {
            return self.index(inner.strip_suffix(')')?);
        }
        if let Some(vector) = text.strip_suffix("$len()") {
            return Some(self.length(vector));
        }
        self.number(text).or_else(|| self.graph.value(self.values[self.find(text)?.start]?))
    }

    /// The value of an integer literal, a loop variable or a named constant.
    pub fn number(&self, text: &str) -> Option<u64> {
        let counter = self.counters.iter().rev().find(|(name, _)| name == text).map(|(_, value)| *value);
        let name = text.rsplit_once("constants$").map_or(text, |(_, name)| name);
        let named = || NAMED.iter().find(|(known, _)| *known == name).map(|(_, value)| *value);
        counter.or_else(named).or_else(|| literal(text))
    }
}

fn literal(text: &str) -> Option<u64> {
    let digits = text.split(['u', 'i']).next()?.replace('_', "");
    match digits.split_at_checked(2) {
        Some(("0x", digits)) => u64::from_str_radix(digits, 16).ok(),
        Some(("0o", digits)) => u64::from_str_radix(digits, 8).ok(),
        Some(("0b", digits)) => u64::from_str_radix(digits, 2).ok(),
        _ => digits.parse().ok(),
    }
}

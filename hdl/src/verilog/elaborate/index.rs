//! Evaluates what `#[hdl_gen]` leaves as text: paths with indices, such as `lane[2*i+1]$q`.

use super::Outcome;
use super::expression::Value;
use super::frame::Frame;

type Arithmetic = fn(u64, u64) -> Option<u64>;

/// The operators of an index, from the loosest to the tightest.
const LEVELS: [&[(char, Arithmetic)]; 3] = [
    &[('^', |left, right| Some(left ^ right))],
    &[('+', u64::checked_add), ('-', u64::checked_sub)],
    &[('*', u64::checked_mul), ('/', u64::checked_div), ('%', u64::checked_rem)],
];

impl Frame<'_> {
    /// A path with each `[index]` replaced by `$number`.
    pub fn resolve(&self, path: &str) -> Outcome<String> {
        let mut path = path.to_string();
        while let Some(close) = path.find(']') {
            let open = path[..close].rfind('[').unwrap_or(0);
            let index = self.index(&path[open + 1..close]).ok_or_else(|| {
                format!("the index in `{}` is not a constant", path[..=close].replace('$', "."))
            })?;
            path.replace_range(open..=close, &format!("${index}"));
        }
        Ok(path)
    }

    pub fn index(&self, text: &str) -> Option<u64> {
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
        match self.bindings.iter().rfind(|(key, _)| key == text) {
            Some((_, Value::Number(number, _))) => Some(*number),
            Some((_, Value::Word(word))) => self.graph.value(*word),
            _ => text.parse().ok().or_else(|| self.graph.value(self.values[self.find(text)?.start]?)),
        }
    }
}

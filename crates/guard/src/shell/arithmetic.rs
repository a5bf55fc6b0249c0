//! `$((…))` in a followed script, as far as scripts use it to count their arguments and test their flags.

use super::Shell;
use super::state::State;
use crate::syntax::is_name;
use crate::value::{self, NAME};

/// A longer expression is not evaluated.
const MAX_BYTES: usize = 96;
/// From the loosest binding to the tightest.
const OPERATORS: [&[&str]; 6] =
    [&["||"], &["&&"], &["==", "!="], &["<=", ">=", "<", ">"], &["+", "-"], &["*", "/", "%"]];

impl Shell<'_> {
    pub(super) fn arithmetic(&mut self, expression: &str, state: &mut State) -> String {
        if !self.is_following() {
            return value::unknown();
        }
        let without_tests =
            ["==", "!=", "<=", ">="].iter().fold(expression.to_owned(), |text, test| text.replace(test, " "));
        if ["=", "++", "--"].iter().any(|assigns| without_tests.contains(assigns)) {
            let words = expression.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
            words.filter(|word| is_name(word)).for_each(|name| state.set(name, vec![NAME.into()], false));
            return value::unknown();
        }
        let variable = |name: &str| match value::without_unset(&state.text(name, self.environment)).as_str() {
            "" => Some(0),
            text => text.parse().ok(),
        };
        let mut rest = expression;
        let number = (rest.len() <= MAX_BYTES).then(|| evaluate(&mut rest, 0, &variable)).flatten();
        number.filter(|_| rest.trim().is_empty()).map_or_else(value::unknown, |number| number.to_string())
    }
}

fn evaluate(rest: &mut &str, level: usize, variable: &dyn Fn(&str) -> Option<i64>) -> Option<i64> {
    let Some(operators) = OPERATORS.get(level) else {
        return operand(rest, variable);
    };
    let mut left = evaluate(rest, level + 1, variable)?;
    while let Some(operator) = operators.iter().find(|operator| eat(rest, operator)) {
        let right = evaluate(rest, level + 1, variable)?;
        left = match *operator {
            "||" => i64::from(left != 0 || right != 0),
            "&&" => i64::from(left != 0 && right != 0),
            "==" => i64::from(left == right),
            "!=" => i64::from(left != right),
            "<=" => i64::from(left <= right),
            ">=" => i64::from(left >= right),
            "<" => i64::from(left < right),
            ">" => i64::from(left > right),
            "+" => left.checked_add(right)?,
            "-" => left.checked_sub(right)?,
            "*" => left.checked_mul(right)?,
            "/" => left.checked_div(right)?,
            _ => left.checked_rem(right)?,
        };
    }
    Some(left)
}

fn operand(rest: &mut &str, variable: &dyn Fn(&str) -> Option<i64>) -> Option<i64> {
    if eat(rest, "!") {
        return operand(rest, variable).map(|number| i64::from(number == 0));
    } else if eat(rest, "(") {
        return evaluate(rest, 0, variable).filter(|_| eat(rest, ")"));
    }
    let text = rest.trim_start();
    let word;
    (word, *rest) =
        text.split_at(text.find(|next: char| !next.is_ascii_alphanumeric() && next != '_').unwrap_or(text.len()));
    if is_name(word) { variable(word) } else { word.parse().ok() }
}

fn eat(rest: &mut &str, prefix: &str) -> bool {
    rest.trim_start().strip_prefix(prefix).map(|after| *rest = after).is_some()
}

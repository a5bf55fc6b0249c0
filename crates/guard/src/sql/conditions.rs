//! Conditions that every row meets.

use crate::limits::MAX_NESTING;
use crate::value::{self, is_listed};

/// Columns that are never null, and that count from 1 if they are numbers.
const KEYS: &str = "ID PK UUID ROWID CTID OID";

/// Whether the words after a `WHERE` spare no row of the table that `head` names.
pub(super) fn spares_nothing(head: &[&str], words: &[&str]) -> bool {
    let end = outside_parentheses(words, "RETURNING ORDER").next().unwrap_or(words.len());
    outside_parentheses(words, "LIMIT").next().is_none() && always_holds(head, &words[..end], 0)
}

/// Where the `wanted` words stand.
fn outside_parentheses(words: &[&str], wanted: &str) -> impl Iterator<Item = usize> {
    let mut depth = 0_isize;
    words.iter().enumerate().filter_map(move |(index, word)| {
        depth += isize::from(*word == "(") - isize::from(*word == ")");
        (depth == 0 && is_listed(word, wanted)).then_some(index)
    })
}

fn always_holds(head: &[&str], words: &[&str], depth: usize) -> bool {
    let holds = |part: &[&str]| depth < MAX_NESTING && always_holds(head, part, depth + 1);
    if let [left, "IS", "NULL", "OR", right, "IS", "NOT", "NULL"]
    | [left, "IS", "NOT", "NULL", "OR", right, "IS", "NULL"] = *words
    {
        return left == right;
    }
    for operator in ["OR", "AND"] {
        let ends = Vec::from_iter(outside_parentheses(words, operator).chain([words.len()]));
        let starts = [0].into_iter().chain(ends.iter().map(|end| end + 1));
        let mut parts = starts.zip(&ends).map(|(start, end)| &words[start..*end]);
        if ends.len() > 1 {
            return if operator == "OR" { parts.any(holds) } else { parts.all(holds) };
        }
    }
    let is_key = |column: &str| is_listed(column.rsplit('.').next().unwrap_or_default(), KEYS);
    // Rust would take a column called `inf` or `nan` for a number.
    let number = |word: &str| word.parse::<f64>().ok().filter(|number| number.is_finite());
    match *words {
        ["(", ref inner @ .., ")"] => holds(inner),
        ["TRUE"] | ["NOT", "FALSE" | "0"] | ["TRUE", "IS", "TRUE"] | ["NULL", "IS", "NULL"] => true,
        ["NOT", "(", left, "=", right, ")"] => holds(&[left, "<>", right]),
        ["EXISTS", "(", "SELECT", _, ")"] => true,
        [left, "<>" | "!=", right] if left.starts_with('\'') && right.starts_with('\'') => left != right,
        [only] => number(only).is_some_and(|number| number != 0.0),
        [left, "=" | "==" | "<=" | ">=" | "<=>", right] if left == right => value::is_known(left) && left != "?",
        [_, "LIKE" | "ILIKE", pattern] => {
            pattern.strip_prefix("'%").is_some_and(|rest| rest.chars().all(|sign| sign == '%'))
        }
        [key, "IS", "NOT", "NULL"] => is_key(key) || number(key).is_some(),
        [key, ">" | "<>" | "!=", "0"] | [key, ">=", "0" | "1"] | [key, ">" | ">=" | "<>" | "!=", "-", _]
            if is_key(key) =>
        {
            true
        }
        [key, "<>" | "!=", "'" | "'00000000-0000-0000-0000-000000000000"] => is_key(key),
        [column, "IN", "(", "SELECT", selected, "FROM", table, ")"] => {
            column == selected && head.iter().take(3).any(|word| *word == table)
        }
        [left, sign, right] => number(left).zip(number(right)).is_some_and(|(left, right)| match sign {
            "<" | "<=" => left < right,
            ">" | ">=" => left > right,
            "<>" | "!=" => left != right,
            _ => false,
        }),
        _ => false,
    }
}

//! `$name` and `${name…}`.

use super::Shell;
use super::state::State;
use super::status::Status;
use crate::syntax::{LENGTH, Parameter, is_name};
use crate::value::{self, LOADED};

/// The longest value from which a pattern is trimmed; each length is tried in turn.
const MAX_TRIMMED_BYTES: usize = 512;

impl Shell<'_> {
    pub(super) fn parameter(&mut self, parameter: &Parameter, state: &mut State) -> Vec<String> {
        let Parameter { name, index, operator, operand } = parameter;
        let is_list = matches!(name.as_str(), "@" | "*") || matches!(index.as_deref(), Some("@" | "*"));
        if name == "#" && self.is_following() {
            return vec![(state.arguments.len() - 1).to_string()];
        }
        let values = state.get(name, self.environment).map(|values| match index.as_deref() {
            _ if is_list => values,
            Some(index) => {
                index.parse().map_or(values.clone(), |position| values.into_iter().skip(position).take(1).collect())
            }
            None => values.into_iter().take(1).collect(),
        });
        let is_empty = |values: &Vec<String>| values.iter().all(|text| value::without_unset(text).is_empty());
        let is_missing = values.as_ref().is_none_or(|values| match operator.starts_with(':') {
            true if self.is_following() => is_empty(values),
            true => values.iter().all(String::is_empty),
            false => values.is_empty() && !operator.is_empty(),
        });
        let may_be_missing = self.is_following() && values.as_ref().is_some_and(|values| *values == [LOADED]);
        let is_unused = match operator.trim_start_matches(':') {
            "-" | "=" | "?" => !is_missing,
            other => other == "+" && is_missing,
        };
        let words = self.doubting(is_unused, |shell| shell.expand_operand(operand, state));
        let operand = words.join(" ");
        match (operator.strip_prefix(':').filter(|rest| !rest.is_empty()).unwrap_or(operator), values) {
            ("-", _) if is_missing => words,
            ("=", _) if is_missing => {
                state.set(name, vec![operand.clone()], false);
                vec![operand]
            }
            (sign @ ("-" | "="), _) if may_be_missing => {
                let values = vec![format!("{LOADED}{operand}")];
                if sign == "=" {
                    state.set(name, values.clone(), false);
                }
                values
            }
            ("+", _) if is_missing => Vec::new(),
            // Whether the operand is used is as unknown as the value.
            ("+", Some(values))
                if self.is_following() && value::without_unset(&values.concat()) == value::unknown() =>
            {
                values
            }
            ("+", _) => words,
            (LENGTH, values) => {
                let values = values.unwrap_or_default();
                let length = if is_list { values.len() } else { values.concat().chars().count() };
                let is_known = self.is_following() && values.iter().all(|text| value::is_known(text));
                vec![if is_known { length.to_string() } else { value::unknown() }]
            }
            (":", values) => {
                let values = if matches!(name.as_str(), "@" | "*") { Some(state.arguments.to_vec()) } else { values };
                values.and_then(|values| sliced(values, is_list, &operand)).unwrap_or_else(|| vec![value::unknown()])
            }
            (operator, _) if is_missing => {
                if operator == "?" || state.options.exits_on_unset {
                    // The script goes on only if something that is not seen here sets the variable.
                    if self.is_following() && is_name(name) {
                        state.set(name, vec![value::unknown()], true);
                        return vec![value::unknown()];
                    }
                    state.status = if self.is_following() { Status::Aborted } else { Status::Exited };
                }
                vec![state.text(name, self.environment)]
            }
            (operator, values) => {
                let edit = |value: String| {
                    let affordable = operator.is_empty() || self.spend(value.len().saturating_mul(operand.len() + 64));
                    if affordable { edited(value, operator, &operand) } else { value::unknown() }
                };
                values.into_iter().flatten().map(edit).collect()
            }
        }
    }
}

/// Applies `:offset` or `:offset:length` to a list's items or a value's characters.
fn sliced(values: Vec<String>, is_list: bool, operand: &str) -> Option<Vec<String>> {
    let (offset, length) = match operand.split_once(':') {
        Some((offset, length)) => (offset.parse().ok()?, length.parse().ok()?),
        None => (operand.parse().ok()?, usize::MAX),
    };
    if is_list {
        return Some(values.into_iter().skip(offset).take(length).collect());
    }
    let text = values.concat();
    value::is_known(&text).then(|| vec![text.chars().skip(offset).take(length).collect()])
}

/// Applies `#`, `##`, `%`, `%%`, `/`, `//`, `,,` or `^^`.
fn edited(text: String, operator: &str, operand: &str) -> String {
    if operator.starts_with('/') {
        let (from, to) = operand.split_once('/').unwrap_or((operand, ""));
        return match operator {
            _ if from.is_empty() || from.contains(['*', '?', '[', '#', '%']) => value::unknown(),
            "/" => text.replacen(from, to, 1),
            _ => text.replace(from, to),
        };
    }
    match operator {
        ",," => return text.to_lowercase(),
        "^^" => return text.to_uppercase(),
        _ if !operator.starts_with(['#', '%']) => return text,
        _ => {}
    }
    let Some(pattern) = value::glob(operand).filter(|_| text.len() <= MAX_TRIMMED_BYTES) else {
        return value::unknown();
    };
    let mut cuts: Vec<usize> = text.char_indices().map(|(offset, _)| offset).chain([text.len()]).collect();
    if matches!(operator, "##" | "%") {
        cuts.reverse();
    }
    let kept = cuts.into_iter().map(|cut| text.split_at(cut)).find_map(|(start, end)| {
        let (trimmed, kept) = if operator.starts_with('#') { (start, end) } else { (end, start) };
        pattern.matches(trimmed).then_some(kept)
    });
    kept.unwrap_or(&text).to_owned()
}

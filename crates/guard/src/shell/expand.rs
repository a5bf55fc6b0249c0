//! Word expansion: braces, `~`, parameters, substitutions and splitting.

use super::state::State;
use super::variables::assigned_name;
use super::{Shell, text_of};
use crate::syntax::{Parameter, Part, Word};
use crate::value::{self, NAME, STAR, UNKNOWN};

/// Unquoted `{`, `,` and `}`, and the gap between two fields, while a word is being built.
const OPEN: char = '\u{FDE0}';
const COMMA: char = '\u{FDE1}';
const CLOSE: char = '\u{FDE2}';
const GAP: char = '\u{FDE3}';
/// Keeps a field that is only `""` from being dropped.
const QUOTED: char = '\u{FDE4}';

impl Shell<'_> {
    /// The fields that a word becomes.
    pub(super) fn expand(&mut self, word: &Word, state: &mut State) -> Vec<String> {
        let mut text = String::new();
        self.append(word, false, state, &mut text);
        let (mut fields, mut pending) = (Vec::new(), vec![text]);
        while let Some(text) = pending.pop().filter(|text| self.spend(text.len() + 256)) {
            if text.is_ascii() {
                fields.extend((!text.is_empty()).then_some(text));
            } else if let Some((before, choices, after)) = first_braces(&text) {
                if self.spend(choices.len().saturating_mul(text.len())) {
                    pending.extend(choices.iter().rev().map(|choice| [before, choice, after].concat()));
                }
            } else if self.spend(128 * text.matches(GAP).count()) {
                fields.extend(text.split(GAP).filter(|field| !field.is_empty()).map(unmarked));
            }
        }
        fields
    }

    /// A word as one value, with no splitting and no wildcards.
    pub(super) fn expand_whole(&mut self, word: &[Part], state: &mut State) -> String {
        self.expand_assigned(word, 0, state)
    }

    /// The value of a word whose first `skipped` bytes are `name=`.
    pub(super) fn expand_assigned(&mut self, word: &[Part], skipped: usize, state: &mut State) -> String {
        let text = self.marked(word, skipped, state);
        if text.contains(GAP) || text.contains(QUOTED) { unmarked(&text) } else { text }
    }

    /// The operand of `${name:-…}`: one value, unless it holds a list such as `"$@"`.
    pub(super) fn expand_operand(&mut self, word: &[Part], state: &mut State) -> Vec<String> {
        self.marked(word, 0, state).split(GAP).map(unmarked).collect()
    }

    fn marked(&mut self, word: &[Part], skipped: usize, state: &mut State) -> String {
        let mut text = String::new();
        let rest = match word {
            [Part::Bare(first), rest @ ..] => {
                text = self.with_home(&first[skipped..], state);
                rest
            }
            all => all,
        };
        self.append(rest, true, state, &mut text);
        text
    }

    fn append(&mut self, parts: &[Part], quoted: bool, state: &mut State, text: &mut String) {
        for (index, part) in parts.iter().enumerate() {
            let before = text.len();
            let values = match part {
                Part::Bare(bare) if !quoted => {
                    let bare = if index == 0 { self.with_leading_home(parts, bare, state) } else { bare.clone() };
                    text.extend(value::with_wildcards(&bare, state.options.matches_hidden).chars().map(brace_mark));
                    Vec::new()
                }
                Part::Bare(literal) | Part::Literal(literal) => {
                    text.push_str(literal);
                    text.extend(literal.is_empty().then_some(QUOTED));
                    Vec::new()
                }
                Part::DoubleQuoted(inner) => {
                    self.append(inner, true, state, text);
                    text.extend((text.len() == before && !is_list(inner)).then_some(QUOTED));
                    Vec::new()
                }
                Part::Parameter(parameter) => self.parameter(parameter, state),
                Part::Substitution(node) => {
                    let tools = self.tools_run;
                    let mut text =
                        text_of(&self.output_of(node, vec![state.clone()])).trim_end_matches('\n').to_owned();
                    if self.is_following() && self.tools_run > tools && text.ends_with(UNKNOWN) {
                        text.push(value::REPORTED);
                    }
                    vec![text]
                }
                Part::ProcessSubstitution(node) => {
                    let output = self.output_of(node, vec![state.clone()]);
                    let path = format!("/dev/fd/{}", self.written.len() + 10);
                    self.written.insert(path.clone(), output.into());
                    vec![path]
                }
                Part::Arithmetic(inner) => {
                    let expression = self.expand_whole(inner, state);
                    vec![self.arithmetic(&expression, state)]
                }
                Part::Opaque(inner) => {
                    self.expand_whole(inner, state);
                    vec![UNKNOWN.into()]
                }
                Part::Array(elements) => elements.iter().flat_map(|element| self.expand(element, state)).collect(),
            };
            for (index, value) in values.iter().enumerate() {
                text.extend((index > 0).then_some(GAP));
                if quoted {
                    text.push_str(value);
                } else {
                    let live = value::with_wildcards(value, state.options.matches_hidden);
                    text.extend(live.chars().map(|next| if next.is_ascii_whitespace() { GAP } else { next }));
                }
            }
            if !self.spend(2 * (text.len() - before)) {
                return;
            }
        }
    }

    /// Bash also expands the `~` of an argument that looks like an assignment, as `dd`'s do.
    fn with_leading_home(&self, word: &[Part], first: &str, state: &State) -> String {
        let (name, rest) = first.split_at(assigned_name(word).map_or(0, |name| name.len() + 1));
        [name, &self.with_home(rest, state)].concat()
    }

    fn with_home(&self, text: &str, state: &State) -> String {
        let Some(after) = text.strip_prefix('~') else {
            return text.to_owned();
        };
        let (user, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
        let variable = |name| state.text(name, self.environment);
        let folder = match user {
            "" => variable("HOME"),
            "+" => variable("PWD"),
            "-" => variable("OLDPWD"),
            other => format!("{}/{other}", value::parent(&variable("HOME"))),
        };
        folder + rest
    }
}

/// Whether the text is `$@` or `${name[@]}`, which even in quotes is no word if it has no items.
fn is_list(parts: &[Part]) -> bool {
    let [Part::Parameter(Parameter { name, index, operator: "" | ":" | "+" | ":+", .. })] = parts else {
        return false;
    };
    name == "@" || index.as_deref() == Some("@")
}

/// The text around the first innermost `{a,b}` or `{1..9}`, and its choices.
fn first_braces(text: &str) -> Option<(&str, Vec<String>, &str)> {
    let (start, after) = text.split_once(CLOSE)?;
    let Some((before, inner)) = start.rsplit_once(OPEN) else {
        return Some((start, vec!["}".into()], after));
    };
    let choices = match inner.split_once("..") {
        _ if inner.contains(COMMA) => inner.split(COMMA).map(String::from).collect(),
        Some((first, last)) => match (first.parse::<u32>(), last.parse::<u32>()) {
            (Ok(low), Ok(high)) if high.wrapping_sub(low) < 16 && low <= high => {
                (low..=high).map(|number| format!("{number:0width$}", width = first.len().min(10))).collect()
            }
            (Ok(_), Ok(_)) => vec![NAME.into()],
            _ => vec![STAR.into()],
        },
        None => vec![format!("{{{inner}}}")],
    };
    Some((before, choices, after))
}

fn brace_mark(character: char) -> char {
    match character {
        '{' => OPEN,
        ',' => COMMA,
        '}' => CLOSE,
        other => other,
    }
}

fn unmarked(field: &str) -> String {
    let plain = |character| match character {
        OPEN => Some('{'),
        COMMA => Some(','),
        CLOSE => Some('}'),
        GAP => Some(' '),
        QUOTED => None,
        other => Some(other),
    };
    field.chars().filter_map(plain).collect()
}

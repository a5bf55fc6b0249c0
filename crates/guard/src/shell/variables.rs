//! The ways in which a shell gives its variables values.

use super::state::State;
use super::status::Status;
use super::{Shell, text_of};
use crate::arguments::Arguments;
use crate::syntax::{Part, Word, bare_text, is_name};
use crate::value::{self, NAME, SERIAL};

/// How many made-up names of one command are told apart.
const MAX_SERIALS: usize = 16;

impl Shell<'_> {
    /// Assignments with no command, or with one such as `export` or `local`, which is the first of `words`.
    pub(super) fn declare(&mut self, assignments: &[Word], words: &[Word], state: &mut State) {
        let exports = words.iter().any(|word| matches!(bare_text(word), Some("export" | "-x")));
        let is_local = words.first().and_then(|word| bare_text(word)) == Some("local");
        for word in assignments.iter().chain(words.iter().skip(1)) {
            if let Some(name) = assigned_name(word).or(bare_text(word)).filter(|_| is_local) {
                state.make_local(name);
            }
            match bare_text(word).filter(|name| is_name(name) && self.is_following()) {
                Some(name) if is_local || (exports && state.get(name, self.environment).is_none()) => {
                    state.set(name, Vec::new(), exports);
                }
                _ => self.assign(word, exports, state),
            }
        }
    }

    pub(super) fn assign(&mut self, word: &Word, export: bool, state: &mut State) {
        let Some(written) = assigned_name(word) else {
            for text in self.expand(word, state) {
                match (text.split_once('='), state.get(&text, self.environment)) {
                    (Some((name, value)), _) => self.set_variable(name, vec![value.into()], export, state),
                    (None, Some(values)) => state.set(&text, values, export),
                    (None, None) => state.allow_any_variable(!value::is_known(&text)),
                }
            }
            return;
        };
        let name = written.split(['+', '[']).next().unwrap_or_default();
        let mut values =
            if name == written { Vec::new() } else { state.get(name, self.environment).unwrap_or_default() };
        if let [_, Part::Array(elements)] = word.as_slice() {
            values.extend(elements.iter().flat_map(|element| self.expand(element, state)));
        } else {
            let value = self.expand_assigned(word, written.len() + 1, state);
            // A count is not kept, or a loop that retries would be followed through every round.
            let counts = self.is_following() && matches!(word.as_slice(), [_, Part::Arithmetic(_)]);
            let value = if counts { NAME.into() } else { self.with_serial(name, value) };
            match values.first_mut() {
                Some(first) if !written.contains('[') => first.push_str(&value),
                _ => values.push(value),
            }
        }
        self.spend(values.iter().map(|value| value.len() + 32).sum());
        self.set_variable(name, values, export, state);
    }

    /// Marks a name that is made up, such as `test_$RANDOM`, so that it is known again where the variable is used.
    fn with_serial(&mut self, variable: &str, text: String) -> String {
        if !text.contains(NAME) || text.contains('/') || self.named_by.len() >= MAX_SERIALS {
            return text;
        }
        let assignment = (variable.to_owned(), self.source.clone());
        let index = self.named_by.iter().position(|known| *known == assignment).unwrap_or(self.named_by.len());
        self.named_by.extend((index == self.named_by.len()).then_some(assignment));
        // The first serial is that of `$$`.
        let serial = String::from(SERIAL).repeat(index + 2);
        let mut pieces = text.split(NAME);
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |mut text, piece| {
            text.push(NAME);
            text + if piece.starts_with(SERIAL) { "" } else { &serial } + piece
        })
    }

    pub(crate) fn set_variable(&mut self, name: &str, values: Vec<String>, export: bool, state: &mut State) {
        // These make a reader run some other program.
        let loads_code = ["LD_", "DYLD_", "GIT_", "LESS", "RIPGREP_"].iter().any(|prefix| name.starts_with(prefix))
            || matches!(name, "PATH" | "BASH_ENV" | "ENV" | "PAGER" | "MANPAGER" | "NODE_OPTIONS");
        if loads_code && values != ["cat"] {
            self.may_write();
        }
        state.set(name, if self.is_in_doubt() { vec![value::unknown()] } else { values }, export);
    }

    /// `read`, `mapfile` or `readarray`.
    pub(super) fn read(&mut self, builtin: &str, words: &[String], state: &mut State) {
        let arguments = Arguments::parse(words, if builtin == "read" { "-a -d -n -N -p -t -u" } else { "-d -n -s -u" });
        let input = text_of(&self.input);
        self.spend(input.len() * 8);
        let line = input.lines().next().unwrap_or_default().trim();
        let most = arguments.value("-n -N").and_then(|count| count.parse().ok()).unwrap_or(usize::MAX);
        let line: String = line.chars().take(most).collect();
        match arguments.operands.as_slice() {
            names if self.is_following() && !self.has_input() && !arguments.has("-u") => {
                names.iter().chain(&["REPLY"]).for_each(|name| state.set(name, vec![String::new()], false));
            }
            [name] if builtin != "read" => state.set(name, input.lines().map(String::from).collect(), false),
            [name] if !line.is_empty() => state.set(name, vec![line], false),
            [] if builtin == "read" && !arguments.has("-a") => state.set("REPLY", vec![line], false),
            names => {
                for name in names.iter().copied().chain(arguments.value("-a")) {
                    state.set(name, vec![value::unknown()], false);
                }
            }
        }
        state.status = Status::Either;
    }
}

/// What stands before the `=` of an assignment: `name`, `name+` or `name[index]`.
pub(super) fn assigned_name(word: &[Part]) -> Option<&str> {
    let Some(Part::Bare(text)) = word.first() else {
        return None;
    };
    let (written, _) = text.split_once('=')?;
    is_name(written.trim_end_matches('+').split('[').next()?).then_some(written)
}

//! `while`, `until` and `for`.

use super::flow::{doubt, split, undecided};
use super::state::{Machine, State, merged};
use super::status::Status;
use super::{Shell, text_of};
use crate::syntax::{Connector, Node, Word, bare_text};
use crate::value::{self, NAME, STAR};

/// How often a loop is followed whose condition stays known, as one over a script's arguments does.
const MAX_ITERATIONS: usize = 32;

impl Shell<'_> {
    pub(super) fn while_loop(&mut self, condition: &Node, body: &Node, mut states: Vec<State>) -> Vec<State> {
        let reads = starts_with_read(condition);
        if self.is_following() && !reads {
            return self.decided_loop(condition, body, states);
        }
        let input = if reads { text_of(&self.input) } else { String::new() };
        let mut after = Vec::new();
        for line in input.lines().chain(input.is_empty().then_some("")) {
            let tested = self.with_input(line.into(), |shell| shell.deeper(condition, states.clone()));
            after = self.iteration(body, undecided(tested));
        }
        states.extend(after);
        after_loop(states)
    }

    fn decided_loop(&mut self, condition: &Node, body: &Node, mut states: Vec<State>) -> Vec<State> {
        let mut after = Vec::new();
        for _ in 0..MAX_ITERATIONS {
            let tested = self.deeper(condition, states.clone());
            let is_doubtful = doubt(&tested, true).is_some();
            let is_open = tested.iter().any(|state| state.status.is_open());
            let (entering, passing) = split(tested, Connector::IfSucceeded);
            after.extend(passing);
            if entering.is_empty() {
                return after_loop(after);
            }
            let next = self.doubting(is_doubtful, |shell| shell.iteration(body, entering));
            if std::mem::replace(&mut states, next) == states || is_open {
                break;
            }
        }
        after.extend(states);
        after_loop(after)
    }

    pub(super) fn for_loop(&mut self, header: &[Word], body: &Node, mut state: State) -> Vec<State> {
        let words: Vec<String> = header.iter().flat_map(|word| self.expand(word, &mut state)).collect();
        let (name, mut items) = match words.as_slice() {
            [name, keyword, items @ ..] if keyword == "in" => (name.as_str(), items.to_vec()),
            [name, ..] if name != "((" => (name.as_str(), state.arguments[1..].to_vec()),
            _ => ("i", vec![NAME.into()]),
        };
        if self.is_following() {
            items =
                items.into_iter().flat_map(|item| self.scripts_matching(&item, &state).unwrap_or(vec![item])).collect();
        }
        items.extend((items.is_empty() && !self.is_following()).then(value::unknown));
        let mut states = vec![state];
        for item in items {
            for state in states.iter_mut().filter(|state| !state.status.has_left()) {
                state.set(name, vec![item.clone()], false);
            }
            states = self.iteration(body, states);
        }
        after_loop(states)
    }

    /// The shell files that a word such as `setup.d/*.sh` stands for, since a loop over them runs each.
    fn scripts_matching(&mut self, word: &str, state: &State) -> Option<Vec<String>> {
        let (folder, pattern) = word.split_at(word.rfind('/').map_or(0, |end| end + 1));
        let is_plain = value::is_known(&state.path(folder)) && value::is_known(&pattern.replace(STAR, ""));
        (is_plain && pattern.contains(STAR) && pattern.ends_with("sh") && state.machine == Machine::Local)
            .then_some(())?;
        let paths = self.matching_paths(&value::shown(&state.path(word)));
        (!paths.is_empty()).then(|| paths.iter().map(|path| [folder, value::base_name(path)].concat()).collect())
    }

    fn iteration(&mut self, body: &Node, states: Vec<State>) -> Vec<State> {
        resumed(self.deeper(body, undecided(states)), Status::Continued)
    }
}

fn after_loop(states: Vec<State>) -> Vec<State> {
    resumed(states, Status::Broke)
}

/// The states where `jump` leads to.
fn resumed(states: Vec<State>, jump: Status) -> Vec<State> {
    let resume = |state: State| if state.status == jump { state.with_status(Status::Either) } else { state };
    merged(undecided(states.into_iter().map(resume).collect()))
}

fn starts_with_read(node: &Node) -> bool {
    match node {
        Node::List(list) => list.first().is_some_and(|(_, first)| starts_with_read(first)),
        Node::Simple(simple) => simple.words.iter().any(|word| bare_text(word) == Some("read")),
        _ => false,
    }
}

//! Lists, pipelines, branches, loops and redirections.

use std::rc::Rc;

use super::state::{State, Status, merged};
use super::{Shell, text_of};
use crate::effects::Change;
use crate::syntax::{Connector, Node, Redirect, Simple, Word, bare_text};
use crate::value::{self, NAME};

/// What following one command costs, in the units of [`crate::limits::MAX_WORK`].
const WORK_OF_A_COMMAND: usize = 1024;

impl Shell<'_> {
    /// Takes the states before `node` to the states after it. Neither list is ever empty.
    pub(super) fn run(&mut self, node: &Node, states: Vec<State>) -> Vec<State> {
        if !self.spend(16) {
            return states;
        }
        match node {
            Node::List(list) => self.list(list, states),
            Node::Negated(inner) => self.run(inner, states).into_iter().map(negated).collect(),
            Node::Branches { arms, exhaustive } => self.branches(arms, *exhaustive, states),
            Node::Function { name, body } => {
                self.functions.insert(name.clone(), Rc::clone(body));
                states
            }
            Node::Simple(simple) => each(states, |state| self.simple(simple, state)),
            Node::Subshell(inner) => {
                self.subshell(inner, states.clone());
                undecided(states)
            }
            Node::Pipeline(stages) => {
                let mut stream = Rc::clone(&self.input);
                for stage in stages {
                    let run = |shell: &mut Self| shell.capture(|shell| shell.subshell(stage, states.clone()));
                    stream = self.with_input(stream, run).into();
                }
                self.output.push_str(&stream);
                undecided(states)
            }
            Node::While { condition, body } => self.while_loop(condition, body, states),
            Node::For { header, body } => each(states, |state| self.for_loop(header, body, state)),
            Node::Redirected { body, redirects } => {
                each(states, |state| self.redirected(redirects, state, |shell, state| shell.run(body, vec![state])))
            }
        }
    }

    pub(super) fn deeper(&mut self, node: &Node, states: Vec<State>) -> Vec<State> {
        self.nested(|shell| shell.run(node, states.clone())).unwrap_or(states)
    }

    fn list(&mut self, list: &[(Connector, Node)], mut states: Vec<State>) -> Vec<State> {
        let mut was_alone = false;
        for (connector, node) in list {
            // `set -e` ends the shell only after a command that is not part of an `&&` or `||`.
            let checks_error = was_alone && *connector == Connector::Always;
            was_alone = *connector == Connector::Always;
            let (mut entering, mut passing) = split(states, *connector);
            if checks_error {
                let failed = |state: &mut State| state.options.exits_on_error && state.status == Status::Failed;
                passing.extend(entering.extract_if(.., failed).map(|state| state.with_status(Status::Exited)));
            }
            // The shell may not have ended where it seemed to, since a profile can set any variable.
            if entering.is_empty() && *connector == Connector::Always {
                entering = undecided(std::mem::take(&mut passing));
            }
            let after = self.run_or_inspect(node, entering, &passing);
            passing.extend(after);
            states = merged(passing);
            if states.len() > 1 {
                self.spend(states.iter().map(|state| 256 * state.variable_count()).sum());
            }
        }
        states
    }

    /// A branch that no state seems to reach is judged all the same, but leaves no state behind.
    fn run_or_inspect(&mut self, node: &Node, entering: Vec<State>, others: &[State]) -> Vec<State> {
        if !entering.is_empty() {
            return self.run(node, entering);
        }
        self.capture(|shell| drop(shell.run(node, undecided(others.to_vec()))));
        Vec::new()
    }

    fn branches(&mut self, arms: &[(Node, Node)], exhaustive: bool, states: Vec<State>) -> Vec<State> {
        let (mut remaining, mut after) = (states.clone(), Vec::new());
        for (condition, body) in arms {
            let tested =
                self.deeper(condition, undecided(if remaining.is_empty() { states.clone() } else { remaining }));
            let (entering, passing) = split(tested, Connector::IfSucceeded);
            after.extend(self.nested(|shell| shell.run_or_inspect(body, entering, &passing)).unwrap_or_default());
            after = merged(after);
            remaining = passing;
        }
        if !exhaustive {
            after.extend(undecided(remaining));
        }
        if after.is_empty() { states } else { merged(after) }
    }

    fn while_loop(&mut self, condition: &Node, body: &Node, mut states: Vec<State>) -> Vec<State> {
        let input = if starts_with_read(condition) { text_of(&self.input) } else { String::new() };
        let mut after = Vec::new();
        for line in input.lines().chain(input.is_empty().then_some("")) {
            let tested = self.with_input(line.into(), |shell| shell.deeper(condition, states.clone()));
            after = self.deeper(body, undecided(tested));
        }
        states.extend(after);
        merged(undecided(states))
    }

    fn for_loop(&mut self, header: &[Word], body: &Node, mut state: State) -> Vec<State> {
        let words: Vec<String> = header.iter().flat_map(|word| self.expand(word, &mut state)).collect();
        let (name, items) = match words.as_slice() {
            [name, keyword, items @ ..] if keyword == "in" && !items.is_empty() => (name.as_str(), items.to_vec()),
            [name] if state.arguments.len() > 1 => (name.as_str(), state.arguments[1..].to_vec()),
            [name, ..] if name != "((" => (name.as_str(), vec![value::unknown()]),
            _ => ("i", vec![NAME.into()]),
        };
        let mut states = vec![state];
        for item in items {
            for state in &mut states {
                state.set(name, vec![item.clone()], false);
            }
            states = self.deeper(body, undecided(merged(states)));
        }
        undecided(states)
    }

    fn simple(&mut self, simple: &Simple, state: State) -> Vec<State> {
        if !self.spend(WORK_OF_A_COMMAND + 16 * state.variable_count() + state.folder.len()) {
            return vec![state];
        }
        let outer = std::mem::replace(&mut self.source, Rc::clone(&simple.source));
        let states = self.redirected(&simple.redirects, state, |shell, state| shell.command(&simple.words, state));
        self.source = outer;
        states
    }

    fn redirected(
        &mut self,
        redirects: &[Redirect],
        mut state: State,
        run: impl FnOnce(&mut Self, State) -> Vec<State>,
    ) -> Vec<State> {
        if redirects.is_empty() {
            return run(self, state);
        }
        let (mut input, mut files) = (Rc::clone(&self.input), Vec::new());
        for redirect in redirects {
            match redirect {
                Redirect::Read(word) => {
                    let path = self.expand_whole(word, &mut state);
                    input = self.contents(&path, &state);
                }
                Redirect::Text(body) => {
                    input = body.get().map(|word| self.expand_whole(word, &mut state)).unwrap_or_default().into();
                }
                Redirect::Write { target, append, standard_output } => {
                    let change = if *append { Change::Add } else { Change::Overwrite };
                    files.extend(
                        self.expand(target, &mut state).into_iter().map(|path| (path, change, *standard_output)),
                    );
                }
            }
        }
        let mut states = Vec::new();
        let output: Rc<str> =
            self.with_input(input, |shell| shell.capture(|shell| states = run(shell, state.clone()))).into();
        if !files.iter().any(|(_, _, standard_output)| *standard_output) {
            self.output.push_str(&output);
        }
        for (path, change, standard_output) in files {
            // Writing nothing is done to empty a file that is there.
            let empties = change == Change::Overwrite && standard_output && output.trim_start().is_empty();
            let change = if empties { Change::Rewrite } else { change };
            self.write(&path, change, standard_output.then(|| Rc::clone(&output)), &state);
        }
        states
    }
}

fn each(states: Vec<State>, run: impl FnMut(State) -> Vec<State>) -> Vec<State> {
    merged(states.into_iter().flat_map(run).collect())
}

fn undecided(states: Vec<State>) -> Vec<State> {
    states.into_iter().map(|state| state.with_status(Status::Either)).collect()
}

fn negated(state: State) -> State {
    match state.status {
        Status::Succeeded => state.with_status(Status::Failed),
        Status::Failed => state.with_status(Status::Succeeded),
        Status::Either | Status::Exited => state,
    }
}

/// The states that run the command after `connector`, and those that skip it.
fn split(states: Vec<State>, connector: Connector) -> (Vec<State>, Vec<State>) {
    let skipping = match connector {
        Connector::Always => Status::Exited,
        Connector::IfSucceeded => Status::Failed,
        Connector::IfFailed => Status::Succeeded,
    };
    let (mut entering, mut passing) = (Vec::new(), Vec::new());
    for state in states {
        if state.status == skipping || state.status == Status::Exited {
            passing.push(state);
            continue;
        }
        if state.status == Status::Either && connector != Connector::Always {
            passing.push(state.clone().with_status(skipping));
        }
        entering.push(state);
    }
    (entering, passing)
}

fn starts_with_read(node: &Node) -> bool {
    match node {
        Node::List(list) => list.first().is_some_and(|(_, first)| starts_with_read(first)),
        Node::Simple(simple) => simple.words.iter().any(|word| bare_text(word) == Some("read")),
        _ => false,
    }
}

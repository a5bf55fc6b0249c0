//! Lists, pipelines, branches and redirections.

use std::rc::Rc;

use super::state::{State, merged};
use super::status::Status;
use super::{Shell, conditions};
use crate::effects::Change;
use crate::syntax::{Connector, Node, Redirect, Simple, Word};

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
            Node::Case { subject, arms } => each(states, |state| self.case(subject, arms, state)),
            // One that may not be defined must not hide the program of its name.
            Node::Function { .. } if self.is_in_doubt() => states,
            Node::Function { name, body } => {
                self.define(name, body, &states[0]);
                states
            }
            Node::Simple(simple) => each(states, |state| self.simple(simple, state)),
            Node::Subshell(inner) => {
                let status = self.subshell(inner, states.clone());
                going_on_with(if self.is_following() { status } else { Status::Either }, states)
            }
            Node::Pipeline(stages) => {
                self.effects.detaches |= stages.len() == 1 && !self.is_following();
                let mut stream = Rc::clone(&self.input);
                for stage in stages {
                    stream = self.with_input(stream, |shell| shell.output_of(stage, states.clone())).into();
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
            let doubt =
                doubt(&states, *connector == Connector::IfSucceeded).filter(|_| *connector != Connector::Always);
            let is_doubtful = doubt.is_some();
            let (mut entering, mut passing) = split(states, *connector);
            if checks_error {
                let failed = |state: &mut State| state.options.exits_on_error && state.status == Status::Failed;
                let exit = if self.is_following() { Status::Aborted } else { Status::Exited };
                passing.extend(entering.extract_if(.., failed).map(|state| state.with_status(exit)));
            }
            // The shell may not have ended where it seemed to, since a profile can set any variable.
            if entering.is_empty() && *connector == Connector::Always && !self.is_following() {
                entering = revived(std::mem::take(&mut passing));
            }
            let is_second = !is_doubtful
                && *connector == Connector::IfFailed
                && passing.iter().any(|state| !state.status.has_left());
            let run =
                |shell: &mut Self| shell.doubting(is_doubtful, |shell| shell.run_or_inspect(node, entering, &passing));
            let after = self.as_alternative(is_second, run);
            passing.extend(after);
            states = merged(if let Some(status) = doubt { going_on_with(status, passing) } else { passing });
            if states.len() > 1 {
                self.spend(states.iter().map(|state| 256 * state.variable_count()).sum());
            }
        }
        states
    }

    /// A typed branch that no state seems to reach is judged all the same, but leaves no state behind.
    fn run_or_inspect(&mut self, node: &Node, entering: Vec<State>, others: &[State]) -> Vec<State> {
        if !entering.is_empty() {
            return self.run(node, entering);
        } else if !self.is_following() {
            self.capture(|shell| drop(shell.run(node, revived(others.to_vec()))));
        }
        Vec::new()
    }

    fn branches(&mut self, arms: &[(Node, Node)], exhaustive: bool, states: Vec<State>) -> Vec<State> {
        let (mut remaining, mut after, mut is_doubtful) = (states.clone(), Vec::new(), false);
        for (condition, body) in arms {
            if remaining.is_empty() && self.is_following() {
                break;
            }
            let untested = undecided(if remaining.is_empty() { states.clone() } else { remaining });
            let tested = self.doubting(is_doubtful, |shell| shell.deeper(condition, untested));
            let doubts_body = is_doubtful || doubt(&tested, true).is_some();
            is_doubtful |= doubt(&tested, false).is_some();
            let (entering, passing) = split(tested, Connector::IfSucceeded);
            let run = |shell: &mut Self| shell.nested(|shell| shell.run_or_inspect(body, entering, &passing));
            let is_second = !doubts_body && after.iter().any(|state: &State| !state.status.has_left());
            after.extend(self.as_alternative(is_second, |shell| shell.doubting(doubts_body, run)).unwrap_or_default());
            after = merged(after);
            remaining = passing;
        }
        after.extend(undecided(remaining).into_iter().filter(|state| !exhaustive || state.status.has_left()));
        if after.is_empty() {
            states
        } else {
            merged(if is_doubtful { going_on_with(Status::Guessed, after) } else { after })
        }
    }

    fn case(&mut self, subject: &Word, arms: &[(Vec<Word>, Node)], mut state: State) -> Vec<State> {
        let subject = self.expand_whole(subject, &mut state);
        let (mut after, mut is_doubtful) = (Vec::new(), false);
        for (patterns, body) in arms {
            let patterns = Vec::from_iter(patterns.iter().map(|pattern| self.expand(pattern, &mut state).join(" ")));
            let test = |subject: &[&str]| {
                conditions::either(patterns.iter().map(|pattern| conditions::matches(subject[0], pattern)), true)
            };
            let status = match self.is_following() {
                true => conditions::outcome(std::slice::from_ref(&subject), test),
                false => Status::Either,
            };
            if status != Status::Failed {
                let run = |shell: &mut Self| shell.deeper(body, undecided(vec![state.clone()]));
                after.extend(self.doubting(is_doubtful || status.doubts(true), run));
                after = merged(after);
            }
            is_doubtful |= status.doubts(false);
            if status == Status::Succeeded {
                return after;
            }
        }
        after.extend(undecided(vec![state]));
        merged(after)
    }

    fn simple(&mut self, simple: &Simple, state: State) -> Vec<State> {
        if !self.spend(WORK_OF_A_COMMAND + 16 * state.variable_count() + state.folder.len()) {
            return vec![state];
        }
        let outer = self.move_to(Rc::clone(&simple.source), simple.bytes_to_end);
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

/// Gives `status` to the states that go on to the next command.
fn going_on_with(status: Status, states: Vec<State>) -> Vec<State> {
    states.into_iter().map(|state| if state.status.has_left() { state } else { state.with_status(status) }).collect()
}

pub(super) fn undecided(states: Vec<State>) -> Vec<State> {
    going_on_with(Status::Either, states)
}

fn revived(states: Vec<State>) -> Vec<State> {
    states.into_iter().map(|state| state.with_status(Status::Either)).collect()
}

/// The status, if any, that puts in doubt a branch which is taken on success, or else on failure.
pub(super) fn doubt(states: &[State], success: bool) -> Option<Status> {
    states.iter().map(|state| state.status).find(|status| status.doubts(success))
}

fn negated(state: State) -> State {
    match state.status {
        Status::Succeeded => state.with_status(Status::Failed),
        Status::Failed => state.with_status(Status::Succeeded),
        Status::Likely(holds) => state.with_status(Status::Likely(!holds)),
        _ => state,
    }
}

/// The states that run the command after `connector`, and those that skip it.
pub(super) fn split(states: Vec<State>, connector: Connector) -> (Vec<State>, Vec<State>) {
    let skipping = match connector {
        Connector::Always => Status::Exited,
        Connector::IfSucceeded => Status::Failed,
        Connector::IfFailed => Status::Succeeded,
    };
    let (mut entering, mut passing) = (Vec::new(), Vec::new());
    for state in states {
        if state.status == skipping || state.status.has_left() {
            passing.push(state);
            continue;
        }
        if state.status.is_open() && connector != Connector::Always {
            passing.push(state.clone().with_status(skipping));
        }
        entering.push(state);
    }
    (entering, passing)
}

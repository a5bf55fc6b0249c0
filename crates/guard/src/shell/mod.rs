//! Follows a command through every path that it could take, and collects its effects.

mod arithmetic;
mod builtins;
mod conditions;
mod document;
mod expand;
mod flow;
mod following;
mod loops;
mod origin;
mod parameters;
mod programs;
mod sources;
mod state;
mod status;
mod variables;
mod writes;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

use alfred_base::Environment;
use alfred_core::checkpoint::Operation;

use self::following::Budget;
pub(crate) use self::following::Ending;
pub(crate) use self::origin::Origin;
pub(crate) use self::sources::File;
pub(crate) use self::state::{Machine, State};
use self::status::Status;
use crate::effects::{Effect, Effects, Hazard};
use crate::keywords::may_be_destructive;
use crate::limits::{MAX_NESTING, MAX_WORK, Unreadable};
use crate::settings::Settings;
use crate::syntax::{self, Node};
use crate::value::{self, CONTENTS};

pub(crate) struct Shell<'a> {
    pub(crate) environment: &'a Environment,
    pub(crate) settings: &'a Settings,
    pub(crate) effects: Effects,
    /// The standard input of the command at hand.
    pub(crate) input: Rc<str>,
    /// That of the whole call, on which an agent types nothing.
    own_input: Rc<str>,
    /// Something has run that may have made a file.
    has_changed_files: bool,
    /// How many times it has run git or a program of the rule table.
    tools_run: usize,
    /// The assignments that have kept a name which is not known, each as its variable and its source.
    named_by: Vec<(String, Rc<str>)>,
    /// What the command has written so far, by path, so that a script is judged when it is run.
    pub(crate) written: BTreeMap<String, Rc<str>>,
    pub(crate) created_folders: BTreeSet<String>,
    /// The branch that the command has switched to.
    pub(crate) branch: Option<String>,
    /// The source of the simple command at hand.
    source: Rc<str>,
    output: String,
    functions: Rc<BTreeMap<String, Rc<builtins::Function>>>,
    /// The functions that have been called and have not returned.
    running: Vec<Rc<builtins::Function>>,
    /// Where the code at hand stands, unless it was typed.
    origin: Option<Origin>,
    /// The files that have been read, by path.
    files: BTreeMap<String, Rc<File>>,
    budget: Budget,
    depth: usize,
    work: usize,
    /// A limit was passed, and nothing more is followed.
    gave_up: Option<Unreadable>,
}

/// The effects of `command` in a new shell that starts in `cwd`.
pub(crate) fn effects_of(command: &str, cwd: &Path, environment: &Environment, settings: &Settings) -> Effects {
    let own_input: Rc<str> = value::unknown().into();
    let mut shell = Shell {
        environment,
        settings,
        effects: Effects::default(),
        input: Rc::clone(&own_input),
        own_input,
        has_changed_files: false,
        tools_run: 0,
        named_by: Vec::new(),
        written: BTreeMap::new(),
        created_folders: BTreeSet::new(),
        branch: None,
        source: value::source_prefix(command),
        output: String::new(),
        functions: Rc::default(),
        running: Vec::new(),
        origin: None,
        files: BTreeMap::new(),
        budget: Budget::new(),
        depth: 0,
        work: 0,
        gave_up: None,
    };
    let output = shell.run_script(command, State::new(value::normalised(&cwd.to_string_lossy()), Machine::Local));
    shell.show(&output);
    if let Some(cause) = shell.gave_up {
        shell.unreadable(command, cause);
    }
    shell.effects
}

impl Shell<'_> {
    /// Runs shell text in a shell of its own, and returns what it prints.
    pub(crate) fn run_script(&mut self, text: &str, state: State) -> String {
        self.run_shell(text, state).output
    }

    fn run_shell(&mut self, text: &str, state: State) -> Ending {
        let functions = Rc::clone(&self.functions);
        let mut status = Status::Either;
        let output = self.capture(|shell| {
            let states = shell.run_text(text, state);
            status = shell.end_shell(states);
        });
        self.functions = functions;
        Ending::new(output, status)
    }

    /// Runs `node` in a copy of the shell, and returns how that ends.
    fn subshell(&mut self, node: &Node, mut states: Vec<State>) -> Status {
        states.iter_mut().for_each(|state| state.traps.clear());
        let functions = Rc::clone(&self.functions);
        let states = self.deeper(node, states);
        let status = self.end_shell(states);
        self.functions = functions;
        status
    }

    /// What `node` prints in a copy of the shell.
    fn output_of(&mut self, node: &Node, states: Vec<State>) -> String {
        self.capture(|shell| _ = shell.subshell(node, states))
    }

    fn end_shell(&mut self, states: Vec<State>) -> Status {
        let status = states.iter().map(|state| state.status.at_exit()).reduce(Status::joined);
        for mut state in states {
            for (trap, origin) in std::mem::take(&mut state.traps) {
                self.follow(origin, |shell| shell.run_text(&trap, state.clone().with_status(Status::Either)));
            }
        }
        status.unwrap_or(Status::Either)
    }

    fn run_text(&mut self, text: &str, state: State) -> Vec<State> {
        if !self.spend(text.len()) {
            return vec![state];
        }
        let (mut states, rest, cause) = match syntax::parse(text, self.depth) {
            Ok(node) => return self.deeper(&node, vec![state]),
            Err(cause @ Unreadable::Syntax) => {
                let (lines, rest) = syntax::parse_before_error(text, self.depth);
                (self.deeper(&lines, vec![state]), rest, cause)
            }
            Err(cause) => (vec![state], text, cause),
        };
        // The shell may know a syntax that is not known here.
        let outer = std::mem::replace(&mut self.source, value::source_prefix(rest));
        self.unreadable(rest, cause);
        self.source = outer;
        states.iter_mut().for_each(|state| state.allow_any_variable(true));
        flow::undecided(states)
    }

    fn unreadable(&mut self, text: &str, cause: Unreadable) {
        self.may_write();
        self.effects.does_more = true;
        if !self.is_following() && may_be_destructive(text) {
            let does = format!("{}, and may destroy something that no checkpoint holds", cause.describe());
            self.object(Hazard::new("unreadable", does, "Split it into simpler commands."));
        }
    }

    /// Goes one level deeper, unless that passes the limit.
    pub(crate) fn nested<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_NESTING {
            self.gave_up = Some(Unreadable::TooDeep);
            return None;
        }
        self.depth += 1;
        let result = run(self);
        self.depth -= 1;
        Some(result)
    }

    /// Accounts for work, and says whether to go on.
    pub(crate) fn spend(&mut self, bytes: usize) -> bool {
        self.work = self.work.saturating_add(bytes);
        // Only the larger steps are worth a look at the clock.
        if self.work > MAX_WORK || (bytes >= 1024 && self.budget.is_overdue()) {
            self.gave_up = Some(Unreadable::TooLong);
        }
        self.gave_up.is_none()
    }

    fn capture(&mut self, run: impl FnOnce(&mut Self)) -> String {
        let outer = std::mem::take(&mut self.output);
        run(self);
        std::mem::replace(&mut self.output, outer)
    }

    pub(crate) fn with_input<T>(&mut self, input: Rc<str>, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.input, input);
        let result = run(self);
        self.input = outer;
        result
    }

    /// A file's contents as a stream: the text if the command wrote it, else a reference.
    pub(crate) fn contents(&self, path: &str, state: &State) -> Rc<str> {
        if matches!(path, "-" | "/dev/stdin") {
            return Rc::clone(&self.input);
        }
        let path = value::normalised(&state.path(path));
        match self.written.get(&path) {
            _ if state.machine != Machine::Local => value::unknown().into(),
            Some(text) => Rc::clone(text),
            None => format!("{CONTENTS}{path}\n").into(),
        }
    }

    /// The command may change anything.
    pub(crate) fn may_write(&mut self) {
        self.writes_as_listed();
        self.effects.changes_unlisted = true;
    }

    /// The command writes, but in the working tree only as its effects say.
    pub(crate) fn writes_as_listed(&mut self) {
        self.effects.may_write = true;
    }

    /// Names the checkpoint. The first operation wins, except that any other beats `script`.
    pub(crate) fn name_operation(&mut self, operation: Operation) {
        if matches!(self.effects.operation, None | Some(Operation::Script)) {
            self.effects.operation = Some(operation);
        }
    }

    pub(crate) fn record(&mut self, effect: Effect) {
        self.has_changed_files = true;
        self.writes_as_listed();
        self.effects.list.extend(match &self.origin {
            Some(origin) => origin.attribute(effect, &self.source),
            None => Some((effect, Rc::clone(&self.source))),
        });
    }

    pub(crate) fn object(&mut self, hazard: Hazard) {
        self.may_write();
        self.record(Effect::Hazard(hazard));
    }
}

/// A stream as plain text, in which the contents of files on disk are unknown.
pub(crate) fn text_of(stream: &str) -> String {
    let known = |line: &str| match line.split_once(CONTENTS) {
        Some((before, _)) => format!("{before}{}\n", value::UNKNOWN),
        None => line.to_owned(),
    };
    if stream.contains(CONTENTS) { stream.split_inclusive('\n').map(known).collect() } else { stream.to_owned() }
}

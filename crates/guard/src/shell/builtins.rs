//! Simple commands: functions, and the built-ins that change the shell's own state.

use std::path::Path;
use std::rc::Rc;

use super::state::{Machine, State};
use super::status::Status;
use super::variables::assigned_name;
use super::{Origin, Shell};
use crate::arguments::Arguments;
use crate::syntax::{Node, Part, Word, bare_text};
use crate::value::{self, LOADED, UNSET};

pub(super) struct Function {
    body: Rc<Node>,
    /// The place of its definition, if that is in a file.
    origin: Option<Origin>,
    /// `BASH_SOURCE` at that place.
    file: String,
}

impl Shell<'_> {
    pub(super) fn command(&mut self, words: &[Word], state: State) -> Vec<State> {
        let mut state = state.with_status(Status::Succeeded);
        let (assignments, words) =
            words.split_at(words.iter().take_while(|word| assigned_name(word).is_some()).count());
        let first = words.first().and_then(|word| bare_text(word));
        let declares = first.filter(|name| matches!(*name, "export" | "local" | "declare" | "typeset" | "readonly"));
        if words.is_empty() || declares.is_some() {
            self.declare(assignments, words, &mut state);
            return vec![state];
        }
        // In `[[ … ]]` each word stays one, even if it is empty.
        let splits = bare_text(&words[0]) != Some("[[");
        let mut arguments = Vec::new();
        for word in words {
            let fields = self.expand(word, &mut state);
            arguments.extend(if splits { fields } else { vec![fields.join(" ")] });
        }
        if state.status.has_left() {
            // `${name:?}` of an unset variable: the command does not run, unless a profile sets it.
            self.may_write();
            return vec![state];
        }
        // `${COMPOSE:-docker compose} …` most likely runs its default.
        if let Some(program) = arguments.first_mut().filter(|word| word.starts_with(LOADED) && self.is_following()) {
            *program = if program == LOADED { UNSET.into() } else { program.replace(LOADED, "") };
        }
        // `$SUDO rm …` with the variable unset, and `builtin cd`.
        let skipped = arguments.iter().take_while(|word| word.chars().eq([UNSET]) || *word == "builtin").count();
        if skipped > 0 {
            self.may_write();
            arguments.drain(..skipped);
        }
        if matches!(&arguments[..], [first, second, ..] if first == "command" && second == "cd") {
            arguments.remove(0);
        }
        let Some(name) = arguments.first() else {
            return vec![state];
        };
        let mut inner = state.clone();
        for word in assignments {
            self.assign(word, true, &mut inner);
        }
        // While a function runs, its name stands for the program that it may wrap, which also ends recursion.
        let is_idle = |function: &&Rc<Function>| !self.running.iter().any(|running| Rc::ptr_eq(running, function));
        if let Some(function) = self.functions.get(name).filter(is_idle).cloned() {
            self.running.push(Rc::clone(&function));
            inner.set_arguments(&arguments[1..]);
            self.enter_file(&function.file, &mut inner);
            let origin = function.origin.clone().map(|origin| origin.called_from(self.origin.as_ref(), &self.source));
            let states = self.follow(origin, |shell| shell.deeper(&function.body, vec![inner]));
            self.running.pop();
            return returned(states, state);
        }
        // Unquoted, a variable that is not set is no word at all, and a bare `cd` goes home.
        let is_unquoted = words.last().is_some_and(|word| word.iter().all(|part| matches!(part, Part::Parameter(_))));
        if name == "cd" && is_unquoted && arguments.last().is_some_and(|target| value::without_unset(target).is_empty())
        {
            let mut states = self.change_folder(name, &[], state.clone());
            if !self.is_following() {
                states.extend(self.change_folder(name, &arguments[1..], state));
            }
            return states;
        }
        self.builtin(name, &arguments[1..], state.clone()).unwrap_or_else(|| {
            let output = self.run_program(&arguments, &inner);
            self.output.push_str(&output);
            if name == "exec" && arguments.len() > 1 && self.is_following() {
                return vec![state.with_status(Status::Exited)];
            }
            let succeeds = matches!(name.as_str(), "echo" | "printf" | "mkdir" | "mktemp");
            vec![state.with_status(if succeeds { Status::Succeeded } else { Status::Either })]
        })
    }

    fn builtin(&mut self, name: &str, words: &[String], mut state: State) -> Option<Vec<State>> {
        if let Some(status) = self.is_following().then(|| self.decide(name, words, &mut state)).flatten() {
            return Some(vec![state.with_status(status)]);
        }
        match name {
            "wait" => self.effects.detaches = false,
            ":" | "true" | "umask" | "ulimit" | "break" | "continue" | "return" => {}
            "false" | "[" | "[[" | "test" | "((" | "let" => state.status = Status::Either,
            "exit" => state.status = Status::Exited,
            "cd" | "pushd" | "popd" => return Some(self.change_folder(name, words, state)),
            "eval" => {
                state.allow_any_variable(!words.iter().all(|word| value::is_known(word)));
                return Some(self.run_text(&words.join(" "), state));
            }
            "source" | "." => return Some(self.source_file(words.first()?, &words[1..], state)),
            "trap" => self.trap(words, &mut state),
            "printf" if words.first().is_some_and(|word| word == "-v") => {
                self.set_variable(words.get(1)?, vec![value::unknown()], false, &mut state);
            }
            "set" => match state.set_options(words) {
                [] => {}
                [separator, arguments @ ..] if separator == "--" => state.set_arguments(arguments),
                arguments => state.set_arguments(arguments),
            },
            "shopt" => state.options.matches_hidden |= words.iter().any(|word| word == "dotglob"),
            "shift" => {
                let left = match words.first().map_or(Ok(1_usize), |count| count.parse()) {
                    Ok(count) => state.arguments[1..].get(count..).unwrap_or_default().to_vec(),
                    Err(_) => vec![value::unknown(); state.arguments.len() - 1],
                };
                state.set_arguments(&left);
            }
            "unset" => words.iter().for_each(|name| state.set(name, Vec::new(), false)),
            "read" | "mapfile" | "readarray" => self.read(name, words, &mut state),
            _ => return None,
        }
        Some(vec![state])
    }

    pub(super) fn define(&mut self, name: &str, body: &Rc<Node>, state: &State) {
        let file = state.text("BASH_SOURCE", self.environment);
        // The first change in a subshell copies the table.
        self.spend(if Rc::strong_count(&self.functions) > 1 { 64 * self.functions.len() } else { 0 });
        let function = Function { body: Rc::clone(body), origin: self.origin.clone(), file };
        Rc::make_mut(&mut self.functions).insert(name.into(), function.into());
    }

    fn source_file(&mut self, path: &str, arguments: &[String], state: State) -> Vec<State> {
        let mut inner = state.clone();
        self.enter_file(path, &mut inner);
        if !arguments.is_empty() {
            inner.set_arguments(arguments);
        }
        let states = self.with_script_at(path, &state, |shell, text| {
            inner.allow_any_variable(!value::is_known(text));
            shell.run_text(text, inner)
        });
        returned(states, state)
    }

    /// Puts `path` on top of `BASH_SOURCE`, until the function or the sourced file returns.
    fn enter_file(&self, path: &str, state: &mut State) {
        let outer = state.get("BASH_SOURCE", self.environment).unwrap_or_default();
        state.make_local("BASH_SOURCE");
        state.set("BASH_SOURCE", [path.to_owned()].into_iter().chain(outer.into_iter().take(2)).collect(), false);
    }

    fn trap(&mut self, words: &[String], state: &mut State) {
        let arguments = Arguments::parse(words, "");
        let is_at_exit = arguments.after_first().iter().any(|signal| matches!(*signal, "EXIT" | "exit" | "0"));
        if is_at_exit && self.is_following() {
            state.traps.clear();
        }
        state.traps.push((arguments.first().into(), self.origin.clone().map(|origin| origin.in_doubt(!is_at_exit))));
        self.spend(state.traps.len() * 1024);
    }

    /// A `cd` that may fail leaves two states, for the commands after a `;` run in either case.
    fn change_folder(&mut self, name: &str, words: &[String], state: State) -> Vec<State> {
        let mut moved = state.clone();
        let target = match Arguments::parse(words, "").operands.first() {
            _ if name == "popd" => moved.folder_stack.pop().unwrap_or_else(|| state.folder.clone()),
            Some(&"-") => state.text("OLDPWD", self.environment),
            Some(target) if self.is_following() && value::without_unset(target).is_empty() => ".".into(),
            Some(target) => (*target).to_owned(),
            None => state.text("HOME", self.environment),
        };
        if name == "pushd" {
            moved.folder_stack.push(state.folder.clone());
        }
        moved = moved.in_folder(&target);
        moved.set("OLDPWD", vec![state.folder.clone()], false);
        let certain = self.is_following()
            || state.machine != Machine::Local
            || !value::is_known(&moved.folder)
            || self.created_folders.contains(&moved.folder)
            || Path::new(&moved.folder).is_dir();
        if certain { vec![moved] } else { vec![moved, state.with_status(Status::Failed)] }
    }
}

/// The states after a function or a sourced file. One that was not followed to its end may have set anything.
fn returned(states: Option<Vec<State>>, mut caller: State) -> Vec<State> {
    match states {
        Some(states) => states.into_iter().map(|state| state.returned_to(&caller)).collect(),
        None => {
            caller.allow_any_variable(true);
            vec![caller.with_status(Status::Either)]
        }
    }
}

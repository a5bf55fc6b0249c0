//! Following code that a command runs from a file.
//!
//! In a typed command every branch counts, and what is unknown is a reason to ask. A script is full
//! of branches that this run does not take and of values that cannot be known, so there only what
//! is certain counts. The project's checkpoint covers the rest.

use std::rc::Rc;
use std::time::Instant;

use super::status::Status;
use super::{File, Origin, Shell, State, text_of};
use crate::limits::{MAX_FOLLOWED_TIME, MAX_FOLLOWED_WORK, MAX_WORK};

/// What is left for the files that a command runs.
pub(super) struct Budget {
    work_left: usize,
    /// Set by the first file.
    deadline: Option<Instant>,
    is_in_use: bool,
}

/// How shell text ended.
pub(crate) struct Ending {
    pub(crate) output: String,
    /// `None` if that depends on a program or on a value that is not known.
    pub(crate) succeeded: Option<bool>,
}

impl Budget {
    pub(super) fn new() -> Self {
        Self { work_left: MAX_FOLLOWED_WORK, deadline: None, is_in_use: false }
    }

    pub(super) fn is_overdue(&self) -> bool {
        self.is_in_use && self.deadline.is_some_and(|deadline| Instant::now() > deadline)
    }
}

impl Ending {
    pub(crate) const UNKNOWN: Self = Self { output: String::new(), succeeded: None };

    pub(super) fn new(output: String, status: Status) -> Self {
        let is_known = matches!(status, Status::Succeeded | Status::Failed);
        Self { output, succeeded: is_known.then_some(status == Status::Succeeded) }
    }

    /// Whether a runner may go on to its next command.
    pub(crate) fn goes_on(&self) -> bool {
        self.succeeded != Some(false)
    }

    /// The output as `$(…)` gives it.
    pub(crate) fn value(&self) -> String {
        text_of(&self.output).trim_end_matches('\n').to_owned()
    }
}

impl Shell<'_> {
    pub(crate) fn is_following(&self) -> bool {
        self.origin.is_some()
    }

    /// Whether a prompt at this point gets an answer, because the command pipes one in.
    pub(crate) fn has_input(&self) -> bool {
        !Rc::ptr_eq(&self.input, &self.own_input)
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| origin.is_doubtful)
    }

    /// Makes `source`, which starts that far from the end of its text, the command at hand. Returns the one before.
    pub(crate) fn move_to(&mut self, source: Rc<str>, bytes_to_end: usize) -> Rc<str> {
        if let Some(origin) = &mut self.origin {
            origin.move_to(&source, bytes_to_end);
        }
        std::mem::replace(&mut self.source, source)
    }

    /// Runs `run` on a stream of shell text. Returns nothing if that is a file and was not followed to its end.
    pub(crate) fn with_script<T>(&mut self, stream: &str, run: impl FnOnce(&mut Self, &str) -> T) -> Option<T> {
        match self.file_behind(stream) {
            Some(file) => self.with_file(&file, run),
            None => Some(run(self, &text_of(stream))),
        }
    }

    /// The same for the text at a path.
    pub(crate) fn with_script_at<T>(
        &mut self,
        path: &str,
        state: &State,
        run: impl FnOnce(&mut Self, &str) -> T,
    ) -> Option<T> {
        match self.file(path, state) {
            Some(file) => self.with_file(&file, run),
            None => Some(run(self, &text_of(&self.contents(path, state)))),
        }
    }

    pub(crate) fn with_file<T>(&mut self, file: &Rc<File>, run: impl FnOnce(&mut Self, &str) -> T) -> Option<T> {
        self.follow(Some(Origin::whole(file)), |shell| {
            // Parsing costs far more than expanding does.
            shell.spend(16 * file.text.len());
            run(shell, &file.text)
        })
    }

    /// Runs shell text that stands at `origin`, in a shell of its own.
    pub(crate) fn run_from(&mut self, origin: Origin, text: &str, state: State) -> Ending {
        let run = |shell: &mut Self| {
            shell.spend(16 * text.len());
            shell.run_shell(text, state)
        };
        self.follow(Some(origin), run).unwrap_or(Ending::UNKNOWN)
    }

    /// Runs `run` as code from `origin`, if it has one. Returns nothing if that passes the files' budget.
    pub(crate) fn follow<T>(&mut self, origin: Option<Origin>, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let Some(origin) = origin else {
            return Some(run(self));
        };
        self.may_write();
        let is_typed = origin.file.is_typed;
        let outer = self.origin.replace(origin.in_doubt(self.is_in_doubt()));
        let (operation, git_calls) = (self.effects.operation, self.effects.git_calls.len());
        let result = self.on_budget_of_files(run);
        if !is_typed {
            self.effects.operation = operation;
            self.effects.git_calls.truncate(git_calls);
        }
        self.origin = outer;
        result
    }

    /// Files have a budget of their own: past it this returns nothing, and the typed command is still followed.
    pub(crate) fn on_budget_of_files<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.gave_up.is_some() {
            return None;
        } else if self.budget.is_in_use {
            return Some(run(self)).filter(|_| self.gave_up.is_none());
        }
        let work = std::mem::replace(&mut self.work, MAX_WORK - self.budget.work_left);
        self.budget.deadline.get_or_insert_with(|| Instant::now() + MAX_FOLLOWED_TIME);
        self.budget.is_in_use = true;
        let result = Some(run(self)).filter(|_| self.gave_up.take().is_none());
        self.budget.is_in_use = false;
        self.budget.work_left = MAX_WORK.saturating_sub(std::mem::replace(&mut self.work, work));
        if result.is_none() {
            self.may_write();
        }
        result
    }

    /// Runs a branch, which with `is_doubtful` may not be taken. In a file, what it prints is then unknown.
    pub(crate) fn doubting<T>(&mut self, is_doubtful: bool, run: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, printed) = (self.origin.clone(), self.output.len());
        self.origin = outer.clone().map(|origin| origin.in_doubt(is_doubtful));
        let result = run(self);
        self.origin = outer;
        if is_doubtful && self.is_following() && self.output.len() > printed {
            self.output.replace_range(printed.., &format!("{}\n", crate::value::UNKNOWN));
        }
        result
    }

    /// Runs a branch. Of those in a file that exclude one another, as in `a && echo x || echo y`, only the first prints.
    pub(super) fn as_alternative<T>(&mut self, is_second: bool, run: impl FnOnce(&mut Self) -> T) -> T {
        let printed = self.output.len();
        let result = run(self);
        if is_second && self.is_following() {
            self.output.truncate(printed);
        }
        result
    }
}

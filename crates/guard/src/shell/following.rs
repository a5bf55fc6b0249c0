//! Following code that a command runs from a file.
//!
//! In a typed command every branch counts, and what is unknown is a reason to ask. A script is full
//! of branches that this run does not take and of values that cannot be known, so there only what
//! is certain counts. The project's checkpoint covers the rest.

use std::path::Path;
use std::rc::Rc;

use super::{Shell, State, text_of};
use crate::effects::Effect;
use crate::limits::{MAX_FOLLOWED_BYTES, MAX_FOLLOWED_FILES, MAX_WORK};
use crate::syntax::Simple;
use crate::value::CONTENTS;

#[derive(PartialEq, Eq)]
pub(crate) struct File {
    pub(crate) path: String,
    pub(crate) text: String,
}

/// Where in a file the code at hand stands.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Origin {
    file: Rc<File>,
    offset: usize,
    /// Whether it runs depends on a value that is not known.
    is_doubtful: bool,
}

impl Origin {
    pub(crate) fn new(file: &Rc<File>, offset: usize) -> Self {
        Self { file: Rc::clone(file), offset, is_doubtful: false }
    }

    pub(super) fn in_doubt(self, is_doubtful: bool) -> Self {
        Self { is_doubtful: self.is_doubtful || is_doubtful, ..self }
    }

    /// Moves to a command of the file. One from other text, such as `eval`'s, stays where that text is.
    pub(super) fn move_to(&mut self, simple: &Simple) {
        let offset = self.file.text.len().saturating_sub(simple.bytes_to_end);
        if !simple.source.is_empty()
            && self.file.text.get(offset..).is_some_and(|rest| rest.starts_with(&*simple.source))
        {
            self.offset = offset;
        }
    }

    /// The effect with its file and line, unless it may not happen at all.
    pub(super) fn attribute(&self, effect: Effect) -> Option<Effect> {
        let line = 1 + memchr::memchr_iter(b'\n', &self.file.text.as_bytes()[..self.offset]).count();
        (!self.is_doubtful).then(|| Effect::Followed { effect: effect.into(), file: self.file.path.clone(), line })
    }
}

impl Shell<'_> {
    pub(crate) fn is_following(&self) -> bool {
        self.origin.is_some()
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| origin.is_doubtful)
    }

    /// The file on disk that is all of `stream`, if it is within the limits.
    pub(crate) fn file_behind(&mut self, stream: &str) -> Option<Rc<File>> {
        let path = stream.strip_prefix(CONTENTS)?.strip_suffix('\n')?;
        if !self.files.contains_key(path) && self.files.len() < MAX_FOLLOWED_FILES {
            self.files.insert(path.into(), read(path).map(|text| File { path: path.into(), text }.into()));
        }
        self.files.get(path)?.clone()
    }

    pub(crate) fn file(&mut self, path: &str, state: &State) -> Option<Rc<File>> {
        self.file_behind(&self.contents(path, state))
    }

    /// Runs `run` on a stream of shell text. Returns nothing if that is a file and was not followed to its end.
    pub(crate) fn with_script<T>(&mut self, stream: &str, run: impl FnOnce(&mut Self, &str) -> T) -> Option<T> {
        let Some(file) = self.file_behind(stream) else {
            return Some(run(self, &text_of(stream)));
        };
        self.follow(Some(Origin::new(&file, 0)), |shell| {
            // Parsing costs far more than expanding does.
            shell.spend(16 * file.text.len());
            run(shell, &file.text)
        })
    }

    /// Runs `run` as code from `origin`, if it has one. Files have a budget of their own: past it
    /// this returns nothing, and the typed command is still followed.
    pub(crate) fn follow<T>(&mut self, origin: Option<Origin>, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let Some(origin) = origin.filter(|_| self.gave_up.is_none()) else {
            return Some(run(self));
        };
        self.may_write();
        let outer = self.origin.replace(origin.in_doubt(self.is_in_doubt()));
        let (work, operation, git_calls) = (self.work, self.effects.operation, self.effects.git_calls.len());
        if outer.is_none() {
            self.work = MAX_WORK - self.work_left_for_files;
        }
        let result = Some(run(self)).filter(|_| self.gave_up.is_none());
        if outer.is_none() {
            self.work_left_for_files = MAX_WORK.saturating_sub(self.work);
            (self.work, self.gave_up, self.effects.operation) = (work, None, operation);
            self.effects.git_calls.truncate(git_calls);
        }
        self.origin = outer;
        result
    }

    /// Runs a branch, which with `is_doubtful` may not be taken.
    pub(super) fn doubting<T>(&mut self, is_doubtful: bool, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.origin.clone();
        self.origin = outer.clone().map(|origin| origin.in_doubt(is_doubtful));
        let result = run(self);
        self.origin = outer;
        result
    }
}

/// A file that cannot be read is not followed, which leaves the command with its checkpoint.
fn read(path: &str) -> Option<String> {
    Path::new(path).metadata().ok().filter(|facts| facts.is_file() && facts.len() <= MAX_FOLLOWED_BYTES)?;
    let bytes = std::fs::read(path).ok()?;
    Some(alfred_base::text::decode(&bytes).into_owned())
}

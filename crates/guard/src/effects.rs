//! What a command will do, before anything is known about the project or the files.

use std::rc::Rc;

use alfred_core::checkpoint::Operation;
use alfred_protocol::GitCall;

use crate::grep::Grep;
use crate::search::Search;
use crate::value::base_name;

#[derive(Default)]
pub(crate) struct Effects {
    /// Some part of the command is not known to only read.
    pub(crate) may_write: bool,
    /// Some part may change files of the working tree that `list` does not have.
    pub(crate) changes_unlisted: bool,
    pub(crate) runs_git: bool,
    /// It has started a job with `&`, and not waited for it.
    pub(crate) detaches: bool,
    /// How many programs it has run so far.
    pub(crate) programs: usize,
    /// One of them tests, builds or lints.
    pub(crate) checks: bool,
    /// One that may write is no check, nor run by one.
    pub(crate) does_more: bool,
    /// One is told to write source files, if only by a check's script.
    pub(crate) rewrites: bool,
    pub(crate) operation: Option<Operation>,
    /// In the order in which they happen, each with the source of the command that causes it.
    pub(crate) list: Vec<(Effect, Rc<str>)>,
    /// The `find`s that paths refer to by number.
    pub(crate) searches: Vec<Search>,
    pub(crate) git_calls: Vec<GitCall>,
}

/// Paths are absolute, or start with a mark of [`crate::value`].
#[derive(PartialEq)]
pub(crate) enum Effect {
    File {
        path: String,
        change: Change,
        contents: Option<Rc<str>>,
    },
    /// A file on another machine or in a container is destroyed.
    RemoteFile {
        machine: String,
        path: String,
        deletes: bool,
    },
    /// All of `original` is now in `copy`, or in the folder of that name. No `machine` is this one.
    Copy {
        machine: Option<String>,
        original: String,
        copy: String,
    },
    /// Something that is no file comes into being, such as a database. With `is_new`, that fails if it is there.
    Create {
        thing: String,
        is_new: bool,
    },
    /// Such things are destroyed, which is a hazard unless the conversation created them all.
    Remove {
        things: Vec<String>,
        /// The database that holds all that is lost, which is as good to have created.
        within: Option<String>,
        hazard: Hazard,
    },
    /// Older data is moved into, or renamed to, whatever has this bare name.
    Adopt(String),
    /// A file that may hold a credential is printed, copied or sent.
    Reveal(String),
    /// Lines of such a file are printed, or of those in a folder.
    Grep {
        path: String,
        grep: Rc<Grep>,
    },
    Sweep(Sweep),
    /// The effect of a command that a program is given, and may or may not run.
    Suspected(Box<Effect>),
    /// `cp`, `mv` and their like. With `into`, the destination is a folder even if it is not there yet.
    Transfer {
        sources: Vec<String>,
        destination: String,
        into: bool,
        moves: bool,
        replaces: bool,
    },
    Link {
        path: String,
        target: String,
        replaces: bool,
    },
    /// Git discards work in the repository around this folder.
    Discard(String),
    /// Git prunes or rewrites the history of the repository around `folder`.
    LoseHistory {
        folder: String,
        hazard: Hazard,
    },
    NewFolder(String),
    /// A program whose effects are not known is given this path.
    Argument(String),
    /// Git makes, moves or removes the worktree at this path.
    Worktree(String),
    /// Git drops commits or files that it can bring back by itself, in any repository.
    Supersede,
    /// A recursive change of owner or mode.
    Permissions(String),
    /// Something that is irreversible wherever it runs.
    Hazard(Hazard),
    /// Something harmless that no checkpoint takes back, as a sentence for undo's report.
    Lasting(&'static str),
    /// The effect of a line in a file that the command runs.
    Followed {
        effect: Box<Effect>,
        line: Line,
        /// The call of the function that it stands in, with its source.
        caller: Option<(Line, Rc<str>)>,
        /// The command itself wrote that file.
        is_typed: bool,
    },
}

#[derive(PartialEq)]
pub(crate) struct Line {
    pub(crate) file: String,
    pub(crate) number: usize,
}

/// Git replaces or removes files that it chooses by their status.
#[derive(Default, PartialEq)]
pub(crate) struct Sweep {
    /// It keeps to these, and to what is beneath them.
    pub(crate) paths: Vec<String>,
    /// What tracked files are set to, if anything. An empty name is the index.
    pub(crate) revision: Option<String>,
    pub(crate) takes_untracked: bool,
    pub(crate) takes_ignored: bool,
    /// It leaves a folder alone that has no tracked file.
    pub(crate) spares_folders: bool,
    /// Patterns of names that stay.
    pub(crate) spared: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// Creates or appends.
    Add,
    /// Replaces the file if there is one.
    Overwrite,
    /// Changes a file that the command expects to be there.
    Rewrite,
    Delete,
    DeleteTree,
    /// Deletes beneath a folder, but spares the repository.
    Clean,
}

impl Change {
    pub(crate) fn deletes(self) -> bool {
        matches!(self, Self::Delete | Self::DeleteTree | Self::Clean)
    }
}

/// Why a command is irreversible.
#[derive(PartialEq)]
pub(crate) struct Hazard {
    pub(crate) rule: String,
    /// Completes "The command …".
    pub(crate) does: String,
    /// A safer way, as a sentence.
    pub(crate) instead: String,
}

impl Hazard {
    pub(crate) fn new(rule: &str, does: impl Into<String>, instead: &str) -> Self {
        Self { rule: rule.into(), does: does.into(), instead: instead.into() }
    }
}

/// Whether `copy` is named as a backup of `original` is: with more to its name, or as a place for backups.
pub(crate) fn is_backup_of(original: &str, copy: &str) -> bool {
    let added = base_name(copy).strip_prefix(base_name(original)).filter(|rest| rest.starts_with(['.', '-', '_', '~']));
    let says_so = |path: &str| {
        let mut words = path.split(|character: char| !character.is_ascii_alphabetic());
        words.any(|word| matches!(word, "bak" | "backup" | "backups" | "orig" | "old"))
    };
    added.is_some() || (says_so(copy) && !says_so(original))
}

/// A file on another machine whose whole text a command spells out, as the thing of an [`Effect::Create`].
pub(crate) fn remote_file(machine: &str, path: &str) -> String {
    format!("file {path} on {machine}")
}

//! The limits of the analysis, and the ways in which a command can be beyond it.

use std::time::Duration;

/// The longest command that is analysed, here-documents included.
pub const MAX_COMMAND_BYTES: usize = 16 << 20;
/// How deep substitutions, quotes, wrappers and functions may nest.
pub(crate) const MAX_NESTING: usize = 48;
/// How deep compound commands may nest, counting the levels of text around them.
pub(crate) const MAX_TREE_DEPTH: usize = 2 * MAX_NESTING;
/// Commands and operators in one script.
pub(crate) const MAX_TOKENS: usize = 100_000;
/// Words in one script, counting each quote, escape and expansion as one more.
pub(crate) const MAX_WORDS: usize = 500_000;
/// The work allowed on one command, in bytes expanded; each command and word costs a fixed amount more.
pub(crate) const MAX_WORK: usize = 128 << 20;
/// Folder entries read for the wildcards and `find`s of one command.
pub(crate) const MAX_ENTRIES: usize = 200_000;
/// How much of the files that a database client is given is read.
pub(crate) const MAX_FILE_BYTES: u64 = 4 << 20;
/// The longest script or file of tasks that is followed.
pub(crate) const MAX_FOLLOWED_BYTES: usize = 128 << 10;
/// How many such files are read.
pub(crate) const MAX_FOLLOWED_FILES: usize = 256;
/// The work allowed on all of them, in the units of [`MAX_WORK`].
pub(crate) const MAX_FOLLOWED_WORK: usize = 16 << 20;
/// The time allowed on all of them. Only a slow disk uses it up before the work.
pub(crate) const MAX_FOLLOWED_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unreadable {
    Syntax,
    TooLong,
    TooDeep,
}

impl Unreadable {
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Syntax => "does not parse as shell",
            Self::TooLong => "is too large to analyse",
            Self::TooDeep => "nests too deeply to analyse",
        }
    }
}

//! `checkpoint git`: git's reading commands, run on the checkpoints.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail};
use tempfile::TempDir;

use super::VIEW;
use super::view::View;
use crate::checkpoint::Checkpoints;
use crate::checkpoint::recall::Recalled;
use crate::checkpoint::snapshot::Reader;
use crate::checkpoint::store::scratch_folder;
use crate::git_info::ask;
use crate::project::GitFolders;

/// `git`, ready to run on the checkpoints.
pub struct GitView {
    pub command: Command,
    /// Holds the temporary index.
    _scratch: TempDir,
}

impl Checkpoints<'_> {
    /// Prepares `git arguments…` to run on the store, with the project as its working tree. A command
    /// that may write is refused.
    ///
    /// Short ids among the arguments become names. Only the checkpoints that they name get a ref, or
    /// all if they name none.
    pub fn git(&self, arguments: &[OsString]) -> Result<GitView> {
        let (leading, arguments) = arguments.split_at(check_only_reads(arguments)?);
        let _maintenance = self.lock_maintenance(true)?;
        self.seal()?;
        let (objects, journal) = self.open_for_reading()?;
        let reader = Reader::new(&objects);
        let mut view = View::open(self, &reader)?;

        let scratch = scratch_folder(&self.folder)?;
        let folders = GitFolders { private: self.folder.join(VIEW), common: self.folder.join(VIEW) };
        let git = |folder: &Path| {
            let mut command = ask::command(&self.project.root, &folders);
            command.current_dir(folder).env("GIT_INDEX_FILE", scratch.path().join("index"));
            command
        };
        let (cwd, root) = (&self.environment.cwd, &self.project.root);
        let mut command = git(if cwd.starts_with(root) { cwd } else { root });
        command.args(leading);
        let mut commits = Vec::new();
        for argument in arguments {
            let mut rewritten = argument.clone();
            let parts = argument.to_str().unwrap_or_default().split(['^', '~', ':', '@']);
            for word in parts.flat_map(|part| part.split("..")) {
                let word = word.trim_start_matches('.');
                let may_be_name = word.contains("before-") || word.len() == 8;
                if let Some(call) = may_be_name.then(|| self.find(&journal, word).ok()).flatten() {
                    rewritten = rewritten.to_string_lossy().replacen(word, &call.open.checkpoint.name, 1).into();
                    commits.push(
                        view.add_ref_with_large_files(&call.open.checkpoint, &Recalled::at(&journal, &call).state)?,
                    );
                }
            }
            command.arg(rewritten);
        }
        if commits.is_empty() {
            commits.extend(view.add_all_refs(&journal)?);
        }
        if let Some(commit) = commits.first() {
            view.set_head(*commit)?;
            ask::output(git(root).args(["read-tree", "--no-recurse-submodules", &commit.to_string()]), b"")?;
        }
        Ok(GitView { command, _scratch: scratch })
    }
}

/// All are built into git, so no alias or program on PATH can take their place.
const SUBCOMMANDS: [&str; 27] = [
    "annotate",
    "archive",
    "blame",
    "cat-file",
    "cherry",
    "count-objects",
    "describe",
    "diff",
    "diff-files",
    "diff-index",
    "diff-tree",
    "for-each-ref",
    "fsck",
    "grep",
    "log",
    "ls-files",
    "ls-tree",
    "merge-base",
    "name-rev",
    "range-diff",
    "rev-list",
    "rev-parse",
    "shortlog",
    "show",
    "show-branch",
    "show-ref",
    "status",
];

/// Git's other options before the subcommand lead to another repository, or can name a program to run.
const LEADING_OPTIONS: [&str; 10] = [
    "-P",
    "-p",
    "--no-pager",
    "--paginate",
    "--no-optional-locks",
    "--no-replace-objects",
    "--literal-pathspecs",
    "--glob-pathspecs",
    "--noglob-pathspecs",
    "--icase-pathspecs",
];

/// Refuses a command that may write in the project. Returns where the subcommand's own arguments start.
fn check_only_reads(arguments: &[OsString]) -> Result<usize> {
    let words: Vec<_> = arguments.iter().map(|argument| argument.to_string_lossy()).collect();
    let Some(position) = words.iter().position(|word| !LEADING_OPTIONS.contains(&&**word)) else {
        bail!("name a git command, such as `show` or `log`");
    };
    let subcommand = &*words[position];
    // A `--` may be an option's value, so the words after one are looked at too.
    let refused = match words[position + 1..].iter().find(|word| may_write(subcommand, word)) {
        _ if !SUBCOMMANDS.contains(&subcommand) => subcommand.to_owned(),
        Some(option) => format!("{subcommand} {option}"),
        None => return Ok(position + 1),
    };
    bail!(
        "`checkpoint git` only reads, and `git {refused}` may write; to bring files back, use `alfred-hooks \
         checkpoint restore`. It runs {}",
        SUBCOMMANDS.join(", ")
    )
}

/// Whether `word` can be an option that writes a file or runs a program.
fn may_write(subcommand: &str, word: &str) -> bool {
    // Git takes the start of a long option for the whole, and several short ones in one word.
    let name = word.split('=').next().unwrap_or(word);
    let is_long = |option: &str| name.len() > 2 && option.starts_with(name);
    let letters = word.strip_prefix('-').filter(|letters| !letters.starts_with('-')).unwrap_or_default();
    is_long("--output")
        || match subcommand {
            "archive" => letters.contains('o') || is_long("--remote") || is_long("--exec"),
            "fsck" => is_long("--lost-found"),
            // What follows `-e` or `-f` is its value.
            "grep" => {
                letters.chars().find(|letter| "Oef".contains(*letter)) == Some('O') || is_long("--open-files-in-pager")
            }
            _ => false,
        }
}

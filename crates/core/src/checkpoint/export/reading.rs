//! Admits only the git commands that read, since `checkpoint git` has the project as its working tree.

use std::ffi::OsString;

use anyhow::{Result, bail};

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

/// Returns where the subcommand's own arguments start.
pub(super) fn check(arguments: &[OsString]) -> Result<usize> {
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

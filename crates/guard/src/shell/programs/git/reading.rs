//! The git commands that only read, and what those print that scripts build paths from.

use std::path::Path;

use crate::arguments::Arguments;
use crate::shell::State;
use crate::value::{self, NAME, is_listed};

/// No option makes one of these write.
const ALWAYS_READING: &str =
    "rev-parse ls-files ls-tree cat-file merge-base name-rev for-each-ref show-ref check-ignore";
const READING: &str = "status log diff show blame annotate grep shortlog describe rev-list ls-remote show-branch \
    diff-tree diff-files diff-index range-diff cherry count-objects check-attr check-ref-format whatchanged version \
    help var verify-commit verify-tag verify-pack check-mailmap patch-id";
const BRANCH_LISTING: &str = "-a -r -v -l --all --remotes --verbose --list --show-current --contains --merged \
    --no-merged --points-at --sort --format --no-color";

pub(super) fn only_reads(subcommand: &str, arguments: &Arguments<'_>) -> bool {
    let may_hide_option = arguments.may_hide_option() && !is_listed(subcommand, ALWAYS_READING);
    if arguments.has("--output -O --open-files-in-pager --upload-pack") || may_hide_option {
        return false;
    }
    let first = arguments.first();
    let only_options = |allowed| arguments.options.iter().all(|flag| is_listed(&flag.name, allowed));
    let lists = first.is_empty() || arguments.has("-l --list");
    match subcommand {
        "branch" => lists && only_options(BRANCH_LISTING),
        "tag" => lists && only_options("-l -n --list --contains --points-at --merged --sort --format"),
        "remote" => matches!(first, "" | "show" | "get-url"),
        "reflog" => matches!(first, "" | "show" | "list" | "HEAD"),
        "stash" | "worktree" | "notes" => matches!(first, "list" | "show") && arguments.separator != Some(0),
        "symbolic-ref" => arguments.operands.len() == 1 && only_options("-q --quiet --short"),
        "hash-object" | "fsck" => only_options("-t --stdin --full --unreachable --dangling --no-dangling --no-reflogs"),
        "lfs" => matches!(first, "ls-files" | "env" | "version"),
        "submodule" => matches!(first, "status" | "summary"),
        "config" => {
            let reads_one =
                arguments.operands.len() == 1 && first.contains('.') && only_options("--global --local --system");
            reads_one || matches!(first, "get" | "list") || arguments.has("--get --get-all --get-regexp -l --list")
        }
        _ => is_listed(subcommand, READING) || is_listed(subcommand, ALWAYS_READING),
    }
}

pub(super) fn output(subcommand: &str, arguments: &Arguments<'_>, state: &State) -> Option<String> {
    let line = match subcommand {
        "rev-parse" if arguments.has("--show-toplevel") => root(state)?,
        "rev-parse" if arguments.has("--git-dir --git-common-dir --absolute-git-dir") => root(state)? + "/.git",
        "rev-parse" if arguments.has("--abbrev-ref") && arguments.first() == "HEAD" => "HEAD".into(),
        "rev-parse" if !arguments.operands.is_empty() => NAME.into(),
        "branch" if arguments.has("--show-current") => "HEAD".into(),
        "ls-files" if arguments.has("-o --others -i --ignored") => value::UNTRACKED.into(),
        "status" if arguments.has("--porcelain -s --short") => value::UNTRACKED.into(),
        "ls-files" | "describe" | "merge-base" | "rev-list" => NAME.into(),
        "diff" | "grep" | "show" if arguments.has("--name-only -l") => NAME.into(),
        _ => return None,
    };
    Some(line + "\n")
}

pub(super) fn root(state: &State) -> Option<String> {
    let folder = Some(&state.folder).filter(|folder| value::is_known(folder))?;
    let root = Path::new(folder).ancestors().find(|folder| folder.join(".git").exists())?;
    Some(root.to_string_lossy().into_owned())
}

//! The git commands that write, but leave the working tree alone.

use std::path::Path;

use alfred_core::project::GitFolders;

use crate::arguments::Arguments;
use crate::shell::State;
use crate::value::is_among;

pub(super) fn spares_working_tree(subcommand: &str, arguments: &Arguments<'_>, state: &State) -> bool {
    let spares = match subcommand {
        "commit" | "push" => !may_run_hooks(state),
        "reset" => !arguments.has("--hard --merge --keep"),
        "restore" => arguments.has("-S --staged") && !arguments.has("-W --worktree"),
        "rm" => arguments.has("--cached"),
        "stash" => is_among(arguments.first(), "drop clear"),
        "config" => !arguments.has("-f --file"),
        // With a start point, files change too.
        "checkout" | "switch" => {
            arguments.has("-b -c")
                && arguments.has_only("-bcq")
                && arguments.operands.is_empty()
                && !may_run_hooks(state)
        }
        _ => is_among(subcommand, "add branch tag fetch remote notes update-ref update-index"),
    };
    spares && !arguments.may_hide_option()
}

/// A hook may do anything, and often formats the files.
fn may_run_hooks(state: &State) -> bool {
    let Some(git) = super::reading::root(state).and_then(|root| GitFolders::at(Path::new(&root))) else {
        return true;
    };
    let mut hooks = std::fs::read_dir(git.common.join("hooks")).into_iter().flatten().flatten();
    hooks.any(|hook| hook.path().extension().is_none())
        || std::fs::read_to_string(git.common.join("config"))
            .is_ok_and(|text| text.to_lowercase().contains("hookspath"))
}

//! The git commands that write, but leave the working tree alone.

use std::path::Path;

use alfred_base::files::read_text;
use alfred_core::project::GitFolders;

use crate::arguments::Arguments;
use crate::shell::State;

pub(super) fn spares_working_tree(subcommand: &str, arguments: &Arguments<'_>, state: &State) -> bool {
    let spares = match subcommand {
        "commit" | "push" => !may_run_hooks(state),
        "reset" => !arguments.has("--hard --merge --keep"),
        "restore" => arguments.has("-S --staged") && !arguments.has("-W --worktree"),
        "rm" => arguments.has("--cached"),
        "stash" => matches!(arguments.first(), "drop" | "clear"),
        "config" => !arguments.has("-f --file"),
        // With a start point, files change too.
        "checkout" | "switch" => {
            arguments.has("-b -c")
                && arguments.has_only("-bcq")
                && arguments.operands.is_empty()
                && !may_run_hooks(state)
        }
        "add" | "branch" | "tag" | "fetch" | "remote" | "notes" | "update-ref" | "update-index" => true,
        _ => false,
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
        || read_text(&git.common.join("config")).map_or(true, |text| text.to_lowercase().contains("hookspath"))
}

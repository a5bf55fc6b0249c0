//! The git commands that replace or remove files by their status, whatever their names.

use std::path::Path;

use crate::arguments::Arguments;
use crate::effects::{Effect, Sweep};
use crate::shell::{Machine, Shell, State};

pub(super) fn record(shell: &mut Shell<'_>, subcommand: &str, arguments: &Arguments<'_>, state: &State) {
    let operands = arguments.operands.as_slice();
    let to = |revision: &str| Sweep { revision: Some(revision.into()), ..Sweep::default() };
    let first_or_head = operands.first().copied().unwrap_or("HEAD");
    let (sweep, paths): (Sweep, &[&str]) = match subcommand {
        _ if state.machine != Machine::Local => return,
        "clean" => {
            let patterns = arguments.values("-e --exclude");
            // With `-X`, a pattern chooses what goes, and its negation what stays.
            let spared = patterns
                .filter_map(|pattern| if arguments.has("-X") { pattern.strip_prefix('!') } else { Some(pattern) });
            let sweep = Sweep {
                takes_untracked: !arguments.has("-X"),
                takes_ignored: arguments.has("-x -X"),
                spares_folders: !arguments.has("-d") && operands.is_empty(),
                spared: spared.map(String::from).collect(),
                ..Sweep::default()
            };
            (sweep, if operands.is_empty() { &["."] } else { operands })
        }
        "stash" if matches!(arguments.first(), "" | "push" | "save") || arguments.separator == Some(0) => {
            let paths = match arguments.first() {
                "save" => &[],
                "push" => arguments.after_first(),
                _ => operands,
            };
            let takes_ignored = arguments.has("-a --all");
            (
                Sweep {
                    takes_untracked: takes_ignored || arguments.has("-u --include-untracked"),
                    takes_ignored,
                    ..to("HEAD")
                },
                paths,
            )
        }
        "reset" if arguments.has("--hard") => (to(first_or_head), &[]),
        "restore" if !arguments.has("-S --staged") => {
            (to(arguments.value("-s --source").unwrap_or_default()), operands)
        }
        "restore" if arguments.has("-W --worktree") => (to(arguments.value("-s --source").unwrap_or("HEAD")), operands),
        "checkout"
            if arguments.separator == Some(0)
                || (!operands.is_empty() && Path::new(&state.path(first_or_head)).exists()) =>
        {
            (to(""), operands)
        }
        "checkout" if operands.len() > 1 => (to(first_or_head), arguments.after_first()),
        "checkout" | "switch" if arguments.has("-f --force --discard-changes") => (to(first_or_head), &[]),
        _ => return,
    };
    let whole_tree = || super::reading::root(state);
    let paths = match paths {
        [] | [":/"] => Vec::from_iter(whole_tree()),
        paths => paths.iter().map(|path| state.path(path)).collect(),
    };
    shell.record(Effect::Sweep(Sweep { paths, ..sweep }));
}

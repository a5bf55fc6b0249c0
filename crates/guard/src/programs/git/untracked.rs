//! The git commands that remove untracked and ignored files.

use alfred_core::checkpoint::Operation;

use super::{discard, reading};
use crate::arguments::Arguments;
use crate::effects::{Change, Effect};
use crate::shell::{Machine, Shell, State};

pub(super) fn clean(shell: &mut Shell<'_>, arguments: &Arguments<'_>, state: &State) {
    shell.name_operation(Operation::Delete);
    discard(shell, false, state);
    for path in arguments.operands.iter().copied().chain(arguments.operands.is_empty().then_some(".")) {
        let path = reach(path);
        // A second `-f` takes nested repositories too.
        if arguments.has("-x -X") || arguments.options.iter().filter(|flag| flag.name == "-f").count() > 1 {
            shell.change(path, Change::Clean, state);
        } else if state.machine == Machine::Local {
            shell.record(Effect::CleanUntracked { path: state.path(path) });
        }
    }
}

pub(super) fn stash_all(shell: &mut Shell<'_>, arguments: &Arguments<'_>, state: &State) {
    let paths = match arguments.first() {
        _ if state.machine != Machine::Local => return,
        _ if arguments.separator == Some(0) => &arguments.operands,
        "push" => arguments.after_first(),
        "" | "save" => &[],
        _ => return,
    };
    // Unlike `git clean`, it takes the whole repository from any folder.
    let root = reading::root(state).unwrap_or_else(|| state.folder.clone());
    for path in paths.iter().copied().chain(paths.is_empty().then_some(":/")) {
        let path = if path.starts_with(':') { root.clone() } else { state.path(reach(path)) };
        shell.record(Effect::StashIgnored { path });
    }
}

/// A pattern or a magic pathspec can match anywhere beneath the folder.
fn reach(pathspec: &str) -> &str {
    if pathspec.starts_with(':') || pathspec.contains('*') { "." } else { pathspec }
}

//! `git clean`, which removes untracked and ignored files.

use alfred_core::checkpoint::Operation;

use super::discard;
use crate::arguments::Arguments;
use crate::effects::Change;
use crate::shell::{Shell, State};

/// Which files are ignored by the time that it runs is not known, so all beneath its paths are at stake.
pub(super) fn clean(shell: &mut Shell<'_>, arguments: &Arguments<'_>, state: &State) {
    shell.name_operation(Operation::Delete);
    discard(shell, state);
    for path in arguments.operands.iter().copied().chain(arguments.operands.is_empty().then_some(".")) {
        // A pattern or a magic pathspec can match anywhere beneath the folder.
        shell.change(if path.starts_with(':') || path.contains('*') { "." } else { path }, Change::Clean, state);
    }
}

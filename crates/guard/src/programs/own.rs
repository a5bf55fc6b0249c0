//! Our own commands, which need no checkpoint, and of which a few lower the user's protection.

use super::Call;
use crate::arguments::Arguments;
use crate::effects::Stop;
use crate::shell::Shell;

pub(super) const PROGRAM: &str = "alfred-hooks";

pub(super) fn run(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let arguments = Arguments::parse(call.words, "--scope");
    let does = match arguments.operands.as_slice() {
        _ if arguments.has("-h --help --dry-run") => return None,
        ["trust" | "init", ..] => "trusts this project's files to run commands and to loosen the guard",
        ["uninstall", ..] => "switches the checkpoints and the guard off",
        ["checkpoint", "prune", ..] => "deletes checkpoints for good",
        ["chain", "execute" | "replay", ..] => {
            shell.may_write();
            return None;
        }
        _ => return None,
    };
    shell.stop(Stop::new("protection", does, "That is the user's decision: ask them to run it."));
    None
}

//! Our own commands. One that is not listed here may write, and gets a checkpoint like any other.

use super::{Call, git};
use crate::arguments::Arguments;
use crate::effects::{Change, Hazard};
use crate::shell::Shell;

pub(super) const PROGRAM: &str = "alfred-hooks";

const VALUES: &str = "--scope --client --html --since --event --session -n --limit --type --tag --kind --before";
/// With any other option, a command that reads may write.
const READING_OPTIONS: &str = "-fnV --json --version --since --event --session --limit --type --all --mermaid --follow --failures \
    --turn --stat --steps --verbose --diffs --tag --kind --before --pinned --user";
const CHANGES_NOTES: &str = "changes the user's standing notes, which steer later conversations";

pub(super) fn run(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let arguments = Arguments::parse(call.words, VALUES);
    let mut ask = |does| {
        shell.object(Hazard::new("protection", does, "That is the user's decision: ask them to run it."));
    };
    match arguments.operands.as_slice() {
        // The options after `git` are git's.
        ["checkpoint", "git", ..] => {
            let start = call.words.iter().position(|word| word == "git")? + 1;
            git::on_checkpoints(shell, Call { words: &call.words[start..], ..call });
        }
        ["run", _, ..] => {
            let rest = &call.words[call.words.iter().position(|word| word == "run")? + 1..];
            shell.may_write();
            shell.run_program(&rest[usize::from(rest[0] == "--")..], call.state);
        }
        _ if arguments.has("-h --help --dry-run") => {}
        ["guard", "allow", ..] => ask("lets a call pass that was refused"),
        // These save the present state themselves. As recorded calls, they would be what the next `undo` takes back.
        ["undo" | "redo" | "slash", ..] | ["checkpoint", "restore" | "create", ..] => {
            shell.effects.changes_unlisted = true
        }
        ["trust" | "init", ..] => ask("trusts this project's files to run commands and to loosen the guard"),
        ["uninstall", ..] => ask("switches the checkpoints and the guard off"),
        ["checkpoint", "prune", ..] => ask("deletes checkpoints for good"),
        ["doctor", ..] if arguments.has("--drop-broken-checkpoints") => ask("gives up checkpoints for good"),
        ["memory", "forget", ..] => ask("deletes memories for good"),
        ["memory", "pin" | "unpin" | "edit", ..] | ["memory", "import", _, ..] => ask(CHANGES_NOTES),
        ["memory", "add", ..] if arguments.has("--pin --user") => ask(CHANGES_NOTES),
        ["memory", "export", file, ..] => shell.change(file, Change::Overwrite, call.state),
        ["stats", ..] if arguments.has("--html") => {
            shell.change(arguments.value("--html")?, Change::Overwrite, call.state)
        }
        command if only_reads(command) && arguments.has_only(READING_OPTIONS) => {}
        _ => shell.may_write(),
    }
    None
}

fn only_reads(command: &[&str]) -> bool {
    matches!(
        command,
        [] | ["help" | "status" | "doctor" | "stats" | "log" | "completions" | "history" | "diff" | "blame", ..]
            | ["checkpoint", "list" | "show" | "diff", ..]
            | ["guard", "explain" | "rules", ..]
            | ["chain", "list" | "validate" | "show" | "status", ..]
            | ["memory", "search" | "list" | "show" | "export", ..]
            | ["spec", "list", ..]
            | ["tag", "search" | "verify" | "list" | "suggest", ..]
            | ["context", "docs" | "load", ..]
            | ["library", "get", ..]
            | ["config", "show" | "schema", ..]
    )
}

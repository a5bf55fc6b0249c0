//! The guard must know what each of our commands does, so a new one fails here until it is classified.

use alfred_base::Environment;
use alfred_guard::{Context, Settings};
use clap::CommandFactory;

use super::Cli;

/// Commands by what the guard makes of them. An option is listed if it changes its command's class.
const CLASSES: [(&str, &str); 3] = [
    (
        "needs no checkpoint",
        "status, doctor, history, diff, blame, undo, redo, slash, checkpoint list, checkpoint create, checkpoint show, checkpoint diff, \
         checkpoint restore, checkpoint prune --dry-run, guard explain, guard rules, chain list, chain validate, \
         chain show, chain status, memory search, memory list, memory show, memory export, spec list, tag search, \
         tag verify, tag list, tag suggest, context docs, context load, library get, stats, log, config show, \
         config schema, completions, init --dry-run, sync --dry-run, uninstall --dry-run",
    ),
    (
        "may write",
        "sync, doctor --fix, checkpoint branch, checkpoint git, chain execute, chain replay, chain reset, \
         chain helper field, chain helper set, chain helper enabled, chain helper config, chain helper status, \
         chain helper log, chain helper rotate, chain helper count, memory add, memory import, memory embed, mcp, \
         context save, context clear, library set, stats --html, manual, review, run",
    ),
    (
        "is asked about",
        "init, uninstall, trust, guard allow, checkpoint prune, doctor --drop-broken-checkpoints, memory forget, memory pin, \
         memory unpin, memory edit, memory add --pin, memory add --user",
    ),
];

fn listed_class(command: &str) -> Option<&'static str> {
    CLASSES.iter().find(|(_, commands)| commands.split(", ").any(|listed| listed == command)).map(|(class, _)| *class)
}

/// Each command that has no subcommands, with the words that lead to it.
fn leaves(command: &clap::Command) -> Vec<(String, &clap::Command)> {
    let mut found = Vec::new();
    for subcommand in command.get_subcommands() {
        let name = subcommand.get_name();
        found.extend((!subcommand.has_subcommands()).then(|| (name.to_owned(), subcommand)));
        found.extend(leaves(subcommand).into_iter().map(|(path, leaf)| (format!("{name} {path}"), leaf)));
    }
    found
}

#[test]
fn the_guard_knows_every_command_and_option() {
    let folder = tempfile::tempdir().unwrap();
    let base = folder.path().canonicalize().unwrap();
    let project = base.join("project");
    let (environment, settings) = (Environment::isolated(&base.join("home"), &project), Settings::default());
    let context =
        Context { environment: &environment, settings: &settings, project: &project, cwd: &project, protected: &() };
    let class_of = |words: &str| match context.command(&format!("alfred-hooks {words}")) {
        analysis if analysis.objection.is_some() => "is asked about",
        analysis if analysis.only_reads => "needs no checkpoint",
        _ => "may write",
    };
    let tree = Cli::command();
    for (path, command) in leaves(&tree) {
        let class = listed_class(&path).unwrap_or_else(|| panic!("classify `{path}` here and in the guard's own.rs"));
        assert_eq!(class_of(&path), class, "{path}");
        for option in command.get_arguments() {
            let Some(name) = option.get_long() else { continue };
            let words = format!("{path} --{name}");
            let value = if option.get_action().takes_values() { " value" } else { "" };
            assert_eq!(class_of(&format!("{words}{value}")), listed_class(&words).unwrap_or(class), "{words}");
        }
    }
}

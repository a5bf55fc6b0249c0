//! The commands that a git command defines for git to run: aliases, and settings that name a program.

use crate::arguments::Arguments;
use crate::shell::Shell;
use crate::shell::programs::unknown::suspect_script;
use crate::shell::programs::{Call, table};
use crate::value::is_listed;

const COMMAND_SETTINGS: &str =
    "core.sshcommand core.pager core.editor core.fsmonitor sequence.editor diff.external credential.helper";

/// `rest` is the subcommand and its words.
pub(super) fn follow(shell: &mut Shell<'_>, call: Call<'_>, global: &Arguments<'_>, rest: &[String]) {
    let Some((subcommand, words)) = rest.split_first() else { return };
    // An alias is kept among the files that the command has written, under a name that no path has.
    let mut alias = shell.written.get(&format!("alias.{subcommand}")).map(ToString::to_string);
    for (name, text) in &settings(shell, call, global) {
        if name.eq_ignore_ascii_case(&format!("alias.{subcommand}")) {
            alias = Some(text.clone());
        } else if is_listed(&name.to_lowercase(), COMMAND_SETTINGS) {
            suspect_script(shell, text.trim_start_matches('!'), call);
        }
    }
    match (subcommand.as_str(), words) {
        ("config", [.., name, text]) if name.starts_with("alias.") => {
            drop(shell.written.insert(name.clone(), text.as_str().into()))
        }
        // Managers of worktrees.
        ("gtr" | "wt", _) => drop(table::apply(shell, Call { program: subcommand, words, ..call })),
        ("rebase" | "filter-branch", _) => {
            let options = if subcommand == "rebase" { "-x --exec" } else { super::FILTERS };
            Arguments::parse(words, options).values(options).for_each(|text| suspect_script(shell, text, call));
        }
        _ => {}
    }
    let Some(alias) = alias else { return };
    let own = &call.words[..call.words.len() - rest.len()];
    let state = call.state.in_folders(global.values("-C"));
    match alias.strip_prefix('!') {
        Some(text) => shell.run_script(&format!("{text} \"$@\""), state.child(rest)),
        None => {
            let expanded = alias.split_whitespace().map(String::from);
            let command =
                ["git".into()].into_iter().chain(own.iter().cloned()).chain(expanded).chain(words.iter().cloned());
            shell.run_program(&Vec::from_iter(command), call.state)
        }
    };
}

/// The settings that the command's options and variables give.
fn settings(shell: &Shell<'_>, call: Call<'_>, global: &Arguments<'_>) -> Vec<(String, String)> {
    let variable = |name: &str| call.state.known(name, shell.environment);
    let numbered =
        |number| variable(&format!("GIT_CONFIG_KEY_{number}")).zip(variable(&format!("GIT_CONFIG_VALUE_{number}")));
    let pairs = |option| global.values(option).filter_map(|setting| setting.split_once('='));
    let from_variables = pairs("--config-env").filter_map(|(name, holder)| Some((name.into(), variable(holder)?)));
    (0_usize..)
        .map_while(numbered)
        .chain(from_variables)
        .chain(pairs("-c").map(|(name, text)| (name.into(), text.into())))
        .collect()
}

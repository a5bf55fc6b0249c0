//! The commands that a git command defines for git to run: aliases, and settings that name a program.

use crate::arguments::Arguments;
use crate::shell::Shell;
use crate::shell::programs::Call;
use crate::shell::programs::unknown::suspect_script;
use crate::value::is_listed;

const COMMAND_SETTINGS: &str =
    "core.sshcommand core.pager core.editor core.fsmonitor sequence.editor diff.external credential.helper";

/// `rest` is the subcommand and its words.
pub(super) fn follow(shell: &mut Shell<'_>, call: Call<'_>, global: &Arguments<'_>, rest: &[String]) {
    let Some((subcommand, words)) = rest.split_first() else { return };
    // An alias is kept among the files that the command has written, under a name that no path has.
    let mut alias = shell.written.get(&format!("alias.{subcommand}")).map(ToString::to_string);
    for (name, text) in global.values("-c").filter_map(|setting| setting.split_once('=')) {
        if name.eq_ignore_ascii_case(&format!("alias.{subcommand}")) {
            alias = Some(text.into());
        } else if is_listed(&name.to_lowercase(), COMMAND_SETTINGS) {
            suspect_script(shell, text.trim_start_matches('!'), call);
        }
    }
    match (subcommand.as_str(), words) {
        ("config", [.., name, text]) if name.starts_with("alias.") => {
            drop(shell.written.insert(name.clone(), text.as_str().into()))
        }
        ("rebase", _) => {
            Arguments::parse(words, "-x --exec").values("-x --exec").for_each(|text| suspect_script(shell, text, call));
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

//! Programs that look a name up in a project's file, and run the shell text that they find there.

mod branches;
mod composer;
mod just;
mod make;
mod mise;
mod packages;
mod parameters;
mod poe;
mod pyproject;
mod taskfile;

use super::{Call, table, wrappers};
use crate::shell::origin::logical_lines;
use crate::shell::{Machine, Shell, State};
use crate::syntax::is_name;
use crate::value;

/// Follows a call. Returns nothing if the rule table has a say too, because the call runs no task or does more.
type Runner = fn(&mut Shell<'_>, Call<'_>) -> Option<()>;

fn runner(program: &str) -> Option<Runner> {
    Some(match program {
        "npm" | "pnpm" | "yarn" | "bun" => packages::manager,
        "node" => packages::node,
        "npm-run-all" | "run-s" | "run-p" => packages::run_all,
        "turbo" => packages::turbo,
        "nx" => packages::nx,
        "start-server-and-test" | "start-test" | "server-test" => packages::server_and_test,
        "lerna" => packages::lerna,
        "composer" | "composer.phar" => composer::follow,
        "make" | "gmake" => make::follow,
        "just" => just::follow,
        "task" | "go-task" => taskfile::follow,
        "mise" => mise::follow,
        "poe" | "poethepoet" => poe::follow,
        "pdm" | "hatch" | "rye" => pyproject::follow,
        "poetry" => poe::as_plugin,
        _ => return None,
    })
}

/// Node is an interpreter first, and comes here only with `--run`.
pub(super) fn is_runner(program: &str) -> bool {
    program == "concurrently" || (program != "node" && runner(program).is_some())
}

pub(super) fn run(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let Some(follow) = runner(call.program) else {
        let words = shell.on_budget_of_files(|shell| packages::without_shorthands(shell, call));
        return wrappers::several_scripts(shell, Call { words: words.as_deref().unwrap_or(call.words), ..call });
    };
    if call.state.machine != Machine::Local {
        return table::apply(shell, call);
    } else if shell.on_budget_of_files(|shell| follow(shell, call)).flatten().is_some() {
        shell.may_write();
        return None;
    }
    // A typed command stays outside the files' budget.
    let folders = shell.on_budget_of_files(|shell| packages::selected_folders(shell, call)).flatten();
    let Some(folders) = folders.filter(|folders| !folders.is_empty()) else {
        return table::apply(shell, call);
    };
    for folder in folders {
        table::apply(shell, Call { state: &call.state.in_folder(&folder), ..call });
    }
    None
}

/// Words as shell text, each after a space.
fn quoted(words: impl IntoIterator<Item: AsRef<str>>) -> String {
    words.into_iter().map(|word| format!(" '{}'", word.as_ref().replace('\'', r"'\''"))).collect()
}

/// Exports what a `.env` file sets, if it is there, unless the environment has it already.
fn load_variables(shell: &mut Shell<'_>, path: &str, state: &mut State) {
    let Some(file) = shell.file(path, state).filter(|file| shell.spend(16 * file.text.len())) else {
        let is_unread = shell.exists(path, state) || !value::is_known(path);
        return state.allow_any_variable(is_unread);
    };
    for (name, text) in file.text.lines().filter_map(|line| line.trim_start_matches("export ").split_once('=')) {
        let (name, text) = (name.trim(), text.split(" #").next().unwrap_or_default().trim().trim_matches(['"', '\'']));
        if is_name(name) && state.known(name, shell.environment).is_none() {
            state.set(name, vec![if text.contains('$') { value::unknown() } else { text.into() }], true);
        }
    }
}

/// Whether a runner's name for a system, or for a family of them, covers this one.
fn is_this_system(name: &str) -> bool {
    use std::env::consts::{FAMILY, OS};
    [OS, FAMILY].contains(&if name == "darwin" { "macos" } else { name })
}

/// Whether a task's name matches a pattern in which `*` stays between colons and `**` does not.
fn matches_name(pattern: &str, name: &str) -> bool {
    if !pattern.contains('*') || pattern.len() * name.len() > 1 << 14 {
        return pattern == name;
    }
    let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    let pattern = glob::Pattern::new(&pattern.replace(':', "/"));
    pattern.is_ok_and(|pattern| pattern.matches_with(&name.replace(':', "/"), options))
}

/// Whether a value counts as true where only the empty one is false, if that is known.
fn is_filled(text: &str) -> Option<bool> {
    crate::shell::conditions::is_filled(&value::without_unset(text))
}

/// The same in a template, where `false` is false too.
fn is_true(text: &str) -> Option<bool> {
    is_filled(text).map(|is_filled| is_filled && text != "false")
}

/// Whether two values are the same, if that is known.
fn are_equal(left: &str, right: &str) -> Option<bool> {
    let [left, right] = [left, right].map(value::without_unset);
    if left.is_empty() || right.is_empty() {
        return is_filled(&(left + &right)).map(|is_filled| !is_filled);
    }
    (value::is_known(&left) && value::is_known(&right)).then(|| left == right)
}

//! Tools that run several package scripts: Turborepo, Lerna, npm-run-all and their like.

use std::collections::BTreeSet;

use super::workspace::{Workspace, name_of, needs};
use super::{Package, nearest, run_with_hooks};
use crate::arguments::Arguments;
use crate::shell::Shell;
use crate::shell::document::NOTHING;
use crate::shell::programs::Call;
use crate::shell::programs::tasks::{matches_name, quoted};
use crate::value::{self, is_listed};

const TURBO_VALUES: &str = "-F --filter --cwd --concurrency --cache --cache-dir --env-mode --log-order --log-prefix --output-logs --ui --team --token";
const TURBO_COMMANDS: &str =
    "prune gen generate login logout link unlink daemon ls query info telemetry bin scan boundaries";

pub(crate) fn turbo(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let arguments = Arguments::parse(call.words, TURBO_VALUES);
    if arguments.has("--dry-run --dry --graph --affected -h --help") || is_listed(arguments.first(), TURBO_COMMANDS) {
        return None;
    }
    let (tasks, passed_on) = arguments.around_separator();
    let tasks = if matches!(arguments.first(), "run" | "watch") { tasks.get(1..)? } else { tasks };
    let state = call.state.in_folders(arguments.values("--cwd"));
    let here = nearest(shell, &state)?;
    let alone = || Workspace { folder: here.folder.clone(), root: None, members: vec![here.clone()] };
    let workspace = Workspace::around(shell, &state).unwrap_or_else(alone);
    let settings = shell.file_among("turbo.json turbo.jsonc", &workspace.folder, &state);
    let defined = settings.as_ref().map_or(&NOTHING, |file| file.document()["tasks"].or(&file.document()["pipeline"]));
    let mut selectors = Vec::from_iter(arguments.values("-F --filter").map(value::shown));
    let takes_root = selectors.is_empty() && here.folder == workspace.folder;
    if selectors.is_empty() {
        selectors.push(if takes_root { "*".into() } else { here.folder.clone() });
    }
    let packages = workspace.select(shell, &selectors, &state);
    let named = |shell: &mut Shell<'_>, task: &str| {
        let (package, task) = task.split_once('#')?;
        Some(Vec::from_iter(
            workspace.select(shell, &[package.into()], &state).into_iter().map(|one| (one, task.to_owned())),
        ))
    };
    let mut pending: Vec<(Package, String)> = Vec::new();
    for task in tasks {
        let root = workspace.root.iter().filter(|_| takes_root && defined[&format!("//#{task}")].is_set());
        let everywhere = || packages.iter().chain(root).map(|package| (package.clone(), (*task).to_owned())).collect();
        pending.extend(named(shell, task).unwrap_or_else(everywhere));
    }
    let mut seen = BTreeSet::new();
    while let Some((package, task)) = pending.pop().filter(|_| shell.spend(1024)) {
        if !seen.insert((package.folder.clone(), task.clone())) {
            continue;
        }
        let own = shell.file_among("turbo.json", &package.folder, &state);
        let own = own.as_ref().map_or(&NOTHING, |file| &file.document()["tasks"][&task]["dependsOn"]);
        let shared = defined[&format!("{}#{task}", name_of(&package))].or(&defined[&task]);
        for needed in own.or(&shared["dependsOn"]).texts().filter(|_| !arguments.has("--only --parallel")) {
            if let Some(needed) = needed.strip_prefix('^') {
                let others = workspace.members.iter().filter(|other| shell.spend(256) && needs(&package, other));
                pending.extend(others.map(|other| (other.clone(), needed.to_owned())));
            } else {
                pending.extend(named(shell, needed).unwrap_or_else(|| vec![(package.clone(), needed.to_owned())]));
            }
        }
        run_with_hooks(shell, &package, &task, if tasks.contains(&task.as_str()) { passed_on } else { &[] }, &state);
    }
    Some(())
}

pub(crate) fn lerna(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let arguments = Arguments::parse(call.words, "--scope --ignore --concurrency --loglevel");
    let (["run", name, ..], passed_on) = arguments.around_separator() else { return None };
    let mut selectors = Vec::from_iter(arguments.values("--scope").map(value::shown));
    selectors.extend(selectors.is_empty().then(|| "*".into()));
    selectors.extend(arguments.values("--ignore").map(|name| format!("!{}", value::shown(name))));
    let workspace = Workspace::around(shell, call.state).filter(|_| !arguments.has("--since -h --help"))?;
    for package in workspace.select(shell, &selectors, call.state) {
        run_with_hooks(shell, &package, name, passed_on, call.state);
    }
    Some(())
}

/// `npm-run-all`, `run-s` and `run-p`, each of whose operands is a pattern of names and its arguments.
pub(crate) fn run_all(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let arguments = Arguments::parse(call.words, "--max-parallel --npm-path");
    let package = nearest(shell, call.state).filter(|_| !arguments.has("-h --help"))?;
    let (patterns, passed_on) = arguments.around_separator();
    for pattern in patterns {
        let pattern = value::shown(pattern);
        let (pattern, rest) = pattern.split_once(' ').unwrap_or((&pattern, ""));
        let rest = rest.replace("{@}", &quoted(passed_on)).replace("{1}", &quoted(passed_on.first()));
        for (name, _) in package.document()["scripts"].entries() {
            if shell.spend(256) && matches_name(pattern, name) {
                shell.run_script(&format!("npm run{} {rest}", quoted([name])), call.state.child(&[]));
            }
        }
    }
    Some(())
}

/// `start-server-and-test`, each of whose operands is a script's name, a command or an address.
pub(crate) fn server_and_test(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let package = nearest(shell, call.state)?;
    for operand in Arguments::parse(call.words, "--expect").operands {
        if operand.contains(' ') {
            shell.run_script(operand, call.state.child(&[]));
        } else {
            run_with_hooks(shell, &package, operand, &[], call.state);
        }
    }
    Some(())
}

/// The words of a call of `concurrently`, with `npm:name` and `npm:name*` spelled out.
pub(crate) fn without_shorthands(shell: &mut Shell<'_>, call: Call<'_>) -> Vec<String> {
    let mut words = Vec::new();
    for word in call.words {
        let shown = value::shown(word);
        let Some((manager @ ("npm" | "pnpm" | "yarn" | "bun"), script)) = shown.split_once(':') else {
            words.push(word.clone());
            continue;
        };
        let (pattern, rest) = script.split_once(' ').unwrap_or((script, ""));
        let (pattern, omitted) = pattern.split_once("(!").unwrap_or((pattern, ""));
        let package = nearest(shell, call.state);
        for (name, _) in package.iter().flat_map(|package| package.document()["scripts"].entries()) {
            let is_omitted = || omitted.split(['|', ')']).any(|part| !part.is_empty() && name.contains(part));
            if shell.spend(256 + shown.len()) && value::matches_loosely(pattern, name) && !is_omitted() {
                words.push(format!("{manager} run{} {rest}", quoted([name])));
            }
        }
    }
    words
}

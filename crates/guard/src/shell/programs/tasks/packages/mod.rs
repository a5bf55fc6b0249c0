//! The scripts of a `package.json`, as npm, pnpm, Yarn and Bun run them, and the tools that run several.

mod nx;
mod request;
mod several;
mod workspace;

use std::rc::Rc;

use regex_lite::RegexBuilder;

pub(super) use self::nx::nx;
use self::request::{Action, Request};
pub(super) use self::several::{lerna, run_all, server_and_test, turbo, without_shorthands};
use self::workspace::Workspace;
use crate::arguments::Arguments;
use crate::shell::programs::Call;
use crate::shell::{File, Origin, Shell, State};
use crate::value;

/// A `package.json`.
type Package = Rc<File>;

pub(super) fn manager(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let request = Request::of(call)?;
    let start = call.state.in_folder(request.folder());
    let is_set = |line: &str| line.replace(' ', "") == "ignore-scripts=true";
    let ignores_scripts = request.options.has("--ignore-scripts")
        || shell.file(".npmrc", &start).is_some_and(|settings| settings.text.lines().any(is_set));
    let mut packages = selected(shell, &request, &start).or_else(|| Some(vec![nearest(shell, &start)?]))?;
    match request.action {
        Action::Run(name, arguments) => {
            // Yarn 2 dropped `pre` and `post`.
            let is_alone =
                ignores_scripts || (call.program == "yarn" && shell.nearest_file(".yarnrc.yml", &start).is_some());
            let mut is_found = false;
            for package in &packages {
                for name in scripts_meant(shell, call.program, package, name) {
                    is_found = true;
                    let run = if is_alone { run_script } else { run_with_hooks };
                    run(shell, package, name, &arguments, call.state);
                }
            }
            is_found.then_some(())
        }
        Action::Lifecycle { scripts, reaches_members } => {
            if reaches_members && request.selectors().is_none() {
                packages = Workspace::around(shell, &start).map_or(packages, Workspace::into_all);
            }
            for package in packages.iter().filter(|_| !ignores_scripts) {
                scripts.split(' ').all(|name| run_script(shell, package, name, &[], call.state));
            }
            None
        }
        Action::Other => None,
    }
}

/// The scripts of `package` that a manager runs when it is asked for `name`.
fn scripts_meant<'a>(shell: &mut Shell<'_>, manager: &str, package: &'a Package, name: &'a str) -> Vec<&'a str> {
    let shown = value::shown(name);
    let pattern = shown.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')).filter(|_| manager == "pnpm");
    if has_script(package, name) {
        vec![name]
    } else if name == "restart" {
        ["stop", "start"].into_iter().filter(|name| has_script(package, name)).collect()
    } else if let Some(Ok(pattern)) = pattern.map(|pattern| RegexBuilder::new(pattern).size_limit(1 << 14).build()) {
        let names = package.document()["scripts"].entries().map(|(name, _)| name);
        names.filter(|name| shell.spend(256 + 64 * name.len()) && pattern.is_match(name)).collect()
    } else {
        Vec::new()
    }
}

/// `node --run NAME`, which has no `pre` and `post`.
pub(super) fn node(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let arguments = Arguments::parse(call.words, "--run");
    let package = nearest(shell, call.state)?;
    run_script(shell, &package, arguments.value("--run")?, &arguments.operands, call.state);
    Some(())
}

/// The folders in which a package manager runs a program, if it is told to choose packages.
pub(super) fn selected_folders(shell: &mut Shell<'_>, call: Call<'_>) -> Option<Vec<String>> {
    let request = Request::of(call).filter(|request| !matches!(request.action, Action::Lifecycle { .. }))?;
    let packages = selected(shell, &request, &call.state.in_folder(request.folder()))?;
    Some(packages.iter().map(|package| package.folder.clone()).collect())
}

/// The members of the workspace that the request chooses, unless it is for the package at hand.
fn selected(shell: &mut Shell<'_>, request: &Request<'_>, state: &State) -> Option<Vec<Package>> {
    let selectors = request.selectors()?;
    let Some(workspace) = Workspace::around(shell, state) else {
        return Some(Vec::new());
    };
    let mut packages = workspace.select(shell, &selectors, state);
    packages.extend(workspace.root.filter(|_| request.takes_root()));
    Some(packages)
}

fn nearest(shell: &mut Shell<'_>, state: &State) -> Option<Package> {
    shell.nearest_file("package.json", state)
}

fn has_script(package: &Package, name: &str) -> bool {
    package.document()["scripts"][name].is_set()
}

/// Runs a script between its `pre` and `post`, and says whether that may succeed.
fn run_with_hooks(shell: &mut Shell<'_>, package: &Package, name: &str, arguments: &[&str], state: &State) -> bool {
    !has_script(package, name)
        || (run_script(shell, package, &format!("pre{name}"), &[], state)
            && run_script(shell, package, name, arguments, state)
            && run_script(shell, package, &format!("post{name}"), &[], state))
}

fn run_script(shell: &mut Shell<'_>, package: &Package, name: &str, arguments: &[&str], state: &State) -> bool {
    let script = &package.document()["scripts"][name];
    let Some(text) = script.text() else { return true };
    let mut inner = state.in_folder(&package.folder).child(&[]);
    inner.set("INIT_CWD", vec![state.folder.clone()], true);
    inner.set("PROJECT_CWD", vec![value::unknown()], true);
    let document = package.document();
    let described = ["name", "version"].map(|key| (key.to_owned(), &document[key]));
    for (key, node) in
        document["config"].entries().take(32).map(|(key, node)| (format!("config_{key}"), node)).chain(described)
    {
        inner.set(&format!("npm_package_{key}"), node.texts().map(String::from).collect(), true);
    }
    inner.set("npm_lifecycle_event", vec![name.into()], true);
    inner.set("npm_execpath", vec!["npm".into()], true);
    let text = format!("{text}{}", super::quoted(arguments));
    shell.run_from(Origin::new(package, script.span.clone()), &text, inner).goes_on()
}

//! Nx's targets that are commands or package scripts. Those of its plugins are not followed.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::run_with_hooks;
use super::workspace::{Workspace, name_of};
use crate::arguments::Arguments;
use crate::shell::programs::Call;
use crate::shell::{File, Origin, Shell, State};
use crate::value;

const VALUES: &str = "-t --target --targets -p --projects --exclude -c --configuration --output-style";
/// Where a project with no `package.json` is looked for.
const FOLDERS: [&str; 4] = ["apps/*", "libs/*", "packages/*", "."];

pub(crate) fn nx(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let arguments = Arguments::parse(call.words, VALUES);
    let root = shell
        .nearest_file("nx.json package.json", call.state)
        .filter(|_| !arguments.has("-h --help --graph --dry-run"))?;
    let workspace = Workspace::around(shell, call.state);
    let state = call.state.in_folder(workspace.as_ref().map_or(&root.folder, |workspace| &workspace.folder));
    let listed = |options| Vec::from_iter(arguments.values(options).flat_map(|list| list.split(',')).map(value::shown));
    let (mut names, targets) = match arguments.operands.as_slice() {
        ["run-many", ..] => (listed("-p --projects"), listed("-t --target --targets")),
        ["run", path, ..] => path.split_once(':').map(|(name, target)| (vec![name.into()], vec![target.into()]))?,
        [target, name, ..] => (vec![(*name).into()], vec![(*target).into()]),
        _ => return None,
    };
    names.extend(names.is_empty().then(|| "*".into()));
    let mut folders =
        BTreeSet::from_iter(workspace.iter().flat_map(|all| &all.members).map(|member| member.folder.clone()));
    folders.extend(FOLDERS.iter().flat_map(|pattern| shell.matching_paths(&state.path(pattern))));
    let excluded = listed("--exclude");
    for folder in folders {
        let [project, package] = ["project.json", "package.json"].map(|name| shell.file_among(name, &folder, &state));
        let name = [&project, &package].into_iter().flatten().map(name_of).find(|name| !name.is_empty());
        let is_in = |patterns: &[String]| {
            patterns.iter().any(|pattern| value::matches_loosely(pattern, name.unwrap_or(value::base_name(&folder))))
        };
        for target in targets.iter().filter(|_| is_in(&names) && !is_in(&excluded)) {
            match (&project, &package) {
                (Some(project), _) if project.document()["targets"][target].is_set() => {
                    run_commands(shell, project, target, &state)
                }
                (_, Some(package)) if folder != state.folder => _ = run_with_hooks(shell, package, target, &[], &state),
                _ => {}
            }
        }
    }
    Some(())
}

fn run_commands(shell: &mut Shell<'_>, project: &Rc<File>, target: &str, root: &State) {
    let target = &project.document()["targets"][target];
    let options = &target["options"];
    let with_paths =
        |text: &str| text.replace("{projectRoot}", &project.folder).replace("{workspaceRoot}", &root.folder);
    let mut state = root.in_folder(&with_paths(options["cwd"].text().unwrap_or("."))).child(&[]);
    // Nx loads `.env` files.
    state.allow_any_variable(true);
    for command in target["command"].or(&options["command"]).or(&options["commands"]).items() {
        let command = command.short_for("command");
        let text = with_paths(command.text().unwrap_or_default());
        shell.run_from(Origin::new(project, command.span.clone()), &text, state.clone());
    }
}

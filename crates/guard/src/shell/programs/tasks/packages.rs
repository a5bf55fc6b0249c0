//! The scripts of a `package.json`, as npm, pnpm, Yarn and Bun run them.

use std::path::Path;
use std::rc::Rc;

use serde_json::Value;

use crate::arguments::Arguments;
use crate::shell::programs::Call;
use crate::shell::{File, Origin, Shell, State};
use crate::value;

const VALUES: &str = "--workspace -F --filter --prefix -C --dir --cwd --loglevel --registry --reporter";
/// Without `run`, these are the manager's own commands, whatever scripts there are.
const COMMANDS: &[&str] = &[
    "add", "install", "i", "remove", "update", "upgrade", "up", "link", "unlink", "publish", "pack", "exec", "dlx",
    "create", "init", "audit", "list", "outdated", "why", "config", "cache", "version", "info",
];

/// What a command line asks for.
struct Request<'a> {
    options: Arguments<'a>,
    /// Yarn's `workspace NAME`.
    workspace: Option<&'a str>,
    script: &'a str,
    arguments: Vec<&'a str>,
}

struct Package {
    file: Rc<File>,
    folder: String,
    json: Value,
}

pub(super) fn follow(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let request = if call.program == "npm" { npm_request(call.words) } else { other_request(call) }?;
    let Request { options, script, .. } = &request;
    if options.has("-h --help") {
        return None;
    }
    let start = call.state.in_folder(options.value("--prefix -C --dir --cwd").unwrap_or("."));
    for package in chosen_packages(shell, &request, call.program, &start) {
        // Yarn 2 dropped `pre` and `post`.
        let is_alone = options.has("--ignore-scripts")
            || (call.program == "yarn" && Path::new(&package.folder).join(".yarnrc.yml").exists());
        let mut state = start.in_folder(&package.folder).child(&[]);
        state.set("INIT_CWD", vec![call.state.folder.clone()], true);
        for prefix in ["pre", "", "post"].into_iter().filter(|prefix| prefix.is_empty() || !is_alone) {
            let name = format!("{prefix}{script}");
            let scripts = &package.json["scripts"];
            let Some(text) = scripts[&name].as_str().filter(|_| scripts[script].is_string()) else { continue };
            let arguments = super::quoted(request.arguments.iter().copied().filter(|_| prefix.is_empty()));
            shell.follow(Some(package.origin_of(&name)), |shell| {
                shell.run_script(&format!("{text}{arguments}"), state.clone())
            });
        }
    }
    Some(())
}

/// npm takes every option before `--` for its own.
fn npm_request(words: &[String]) -> Option<Request<'_>> {
    let options = Arguments::parse(words, &format!("-w {VALUES}"));
    let (script, arguments) = match options.operands.as_slice() {
        ["run" | "run-script", script, rest @ ..] | [script @ ("start" | "stop" | "restart"), rest @ ..] => {
            (*script, rest.to_vec())
        }
        ["test" | "t", rest @ ..] => ("test", rest.to_vec()),
        _ => return None,
    };
    Some(Request { options, workspace: None, script, arguments })
}

/// The others hand all that follows the script's name on to it.
fn other_request(call: Call<'_>) -> Option<Request<'_>> {
    let (workspace, rest) = match Arguments::leading(call.words, VALUES).1 {
        [first, name, rest @ ..] if first == "workspace" => (Some(name.as_str()), rest),
        rest => (None, rest),
    };
    let also_own: &[&str] = match call.program {
        "pnpm" => &["rm", "prune", "rebuild", "deploy", "setup", "env", "store", "fetch"],
        "bun" => &["rm", "x", "test", "build"],
        _ => &[],
    };
    let (script, arguments) = match rest.split_first()? {
        (first, rest) if matches!(first.as_str(), "run" | "run-script") => {
            Arguments::leading(rest, VALUES).1.split_first()?
        }
        (first, _) if COMMANDS.contains(&first.as_str()) || also_own.contains(&first.as_str()) => return None,
        named => named,
    };
    let options = Arguments::parse(&call.words[..call.words.len() - arguments.len()], VALUES);
    let arguments = arguments.iter().map(String::as_str).skip_while(|word| *word == "--").collect();
    Some(Request { options, workspace, script, arguments })
}

/// The package around the folder, or the members of its workspace that the request selects.
fn chosen_packages(shell: &mut Shell<'_>, request: &Request<'_>, program: &str, state: &State) -> Vec<Package> {
    let options = &request.options;
    let selectors = Vec::from_iter(options.values("-w --workspace -F --filter").chain(request.workspace));
    let takes_all = selectors.is_empty() && options.has("-r --recursive --workspaces");
    let takes_root = program == "pnpm" && options.has("-w --workspace-root");
    let mut around = Path::new(&state.folder).ancestors().map(|folder| folder.to_string_lossy());
    if selectors.is_empty() && !takes_all && !takes_root {
        let nearest = around.find(|folder| Path::new(&**folder).join("package.json").exists());
        return Vec::from_iter(nearest.and_then(|folder| Package::read(shell, &folder, state)));
    }
    let Some((root, patterns)) = around.find_map(|folder| workspace(shell, &folder, state)) else {
        return Vec::new();
    };
    if takes_root {
        return vec![root];
    }
    let is_selected = |package: &Package| {
        let selects = |selector: &&str| {
            value::matches_loosely(&value::shown(selector), package.json["name"].as_str().unwrap_or_default())
                || value::normalised(&state.path(selector)) == package.folder
        };
        takes_all || selectors.iter().any(selects)
    };
    let members = |pattern| super::matching_paths(shell, &format!("{}/{pattern}", root.folder));
    let folders = Vec::from_iter(patterns.iter().flat_map(members));
    folders.into_iter().filter_map(|folder| Package::read(shell, &folder, state)).filter(is_selected).collect()
}

/// The workspace whose root is `folder`, with the patterns of its members.
fn workspace(shell: &mut Shell<'_>, folder: &str, state: &State) -> Option<(Package, Vec<String>)> {
    let root = Package::read(shell, folder, state)?;
    let patterns = match shell.file(&format!("{folder}/pnpm-workspace.yaml"), state) {
        Some(file) => {
            let items = file.text.lines().filter_map(|line| line.trim().strip_prefix("- "));
            items.map(|item| item.trim_matches([' ', '"', '\'']).to_owned()).collect()
        }
        None => {
            let listed = &root.json["workspaces"];
            let listed = listed.as_array().or(listed["packages"].as_array())?;
            listed.iter().filter_map(|pattern| Some(pattern.as_str()?.to_owned())).collect()
        }
    };
    Some((root, patterns))
}

impl Package {
    fn read(shell: &mut Shell<'_>, folder: &str, state: &State) -> Option<Self> {
        let file = shell.file(&format!("{folder}/package.json"), state)?;
        let parse =
            |shell: &mut Shell<'_>| shell.spend(4 * file.text.len()).then(|| serde_json::from_str(&file.text).ok())?;
        let json = shell.follow(Some(Origin::new(&file, 0)), parse)??;
        Some(Self { file, folder: folder.into(), json })
    }

    fn origin_of(&self, script: &str) -> Origin {
        let scripts = self.file.text.find("\"scripts\"").unwrap_or(0);
        Origin::new(&self.file, scripts + self.file.text[scripts..].find(&format!("\"{script}\":")).unwrap_or(0))
    }
}

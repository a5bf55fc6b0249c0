//! mise's tasks, with their dependencies, arguments and variables.

mod finding;
mod template;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use self::finding::{Project, Task, comments, set_variables};
use self::template::{declared_parameter, inline_parameters, render};
use super::parameters::bind;
use super::{matches_name, quoted};
use crate::arguments::Arguments;
use crate::shell::document::Node;
use crate::shell::programs::interpreters::{interpreter_of, run_code, run_file};
use crate::shell::programs::{Call, owned};
use crate::shell::{Origin, Shell, State};
use crate::value::{self, is_listed};

const VALUES: &str = "-C --cd -E --env -j --jobs -o --output -s --shell -t --tool --timeout";
/// Without `run`, these are mise's own commands, whatever tasks there are.
const COMMANDS: &str = "activate cache config cfg current doctor dr en env e exec x fmt generate gen help install i latest \
    link lock ls list outdated plugins p prune reshim search set settings shell sh sync tasks t tool trust uninstall \
    unset unuse upgrade up use u version v where which";

struct Mise {
    project: Project,
    skips_dependencies: bool,
    /// The tasks that have run, with their arguments.
    done: BTreeSet<(String, Vec<String>)>,
}

pub(super) fn follow(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let rest = match Arguments::leading(call.words, VALUES).1 {
        [first, second, rest @ ..] if first == "tasks" && second == "run" => rest,
        [first, rest @ ..] if matches!(first.as_str(), "run" | "r" | "watch" | "w") => rest,
        [first, ..] if is_listed(first, COMMANDS) => return None,
        [] => return None,
        rest => rest,
    };
    let rest = Arguments::leading(rest, VALUES).1;
    let options = Arguments::parse(&call.words[..call.words.len() - rest.len()], VALUES);
    if !options.has("-n --dry-run -h --help") {
        let project = Project::around(shell, &call.state.in_folders(options.values("-C --cd")));
        let mut mise = Mise { project, skips_dependencies: options.has("--skip-deps"), done: BTreeSet::new() };
        rest.split(|word| word == ":::").for_each(|words| _ = mise.run_named(shell, words, &[]));
    }
    Some(())
}

impl Mise {
    /// Runs the tasks that the first word names, with `variables`. Returns nothing if one is certain to fail.
    fn run_named(&mut self, shell: &mut Shell<'_>, words: &[String], variables: &[(String, String)]) -> Option<()> {
        let (pattern, arguments) =
            words.split_first().map_or(("default".into(), words), |(name, rest)| (value::shown(name), rest));
        let arguments = Vec::from_iter(arguments.iter().skip_while(|word| *word == "--").cloned());
        shell.spend(1024 + 256 * self.project.tasks.len()).then_some(())?;
        let is_named = |(name, task): &(&String, &Rc<Task>)| {
            matches_name(&pattern, name) || task.settings["alias"].texts().any(|alias| alias == pattern)
        };
        let named = self.project.tasks.iter().filter(is_named).map(|(name, task)| (name.clone(), Rc::clone(task)));
        for (name, task) in Vec::from_iter(named) {
            if self.done.insert((name, arguments.clone())) {
                shell.nested(|shell| self.run(shell, &task, &arguments, variables))??;
            }
        }
        Some(())
    }

    fn run(
        &mut self,
        shell: &mut Shell<'_>,
        task: &Task,
        arguments: &[String],
        variables: &[(String, String)],
    ) -> Option<()> {
        let Task { file, settings, root, .. } = task;
        shell
            .spend(4 * file.text.len() + self.project.values.values().map(|text| 128 + text.len()).sum::<usize>())
            .then_some(())?;
        let (mut values, mut state) = (self.project.values.clone(), self.project.state.in_folder(root));
        values.insert("config_root".into(), root.clone());
        for name in ["MISE_PROJECT_ROOT", "MISE_CONFIG_ROOT"] {
            state.set(name, vec![root.clone()], true);
        }
        state.set("MISE_TASK_DIR", vec![file.folder.clone()], true);
        variables.iter().for_each(|(name, text)| state.set(name, vec![text.clone()], true));
        set_variables(shell, settings, root, &mut values, &mut state);
        let steps = settings.short_for("run").items();
        let usage = settings["usage"]
            .text()
            .unwrap_or_default()
            .lines()
            .chain(comments(&file.text, "USAGE").filter(|_| task.is_script));
        let inline = steps.iter().filter_map(Node::text).flat_map(inline_parameters);
        let mut parameters = Vec::from_iter(usage.filter_map(declared_parameter).chain(inline).take(64));
        let mut names = BTreeSet::new();
        parameters.retain(|parameter| names.insert(parameter.name.clone()));
        for (name, text) in bind(&parameters, arguments) {
            let name = name.replace('-', "_");
            text.iter().for_each(|text| state.set(&format!("usage_{name}"), vec![text.clone()], true));
            values.insert(format!("usage.{name}"), text.unwrap_or_default());
        }
        if let Some(folder) = settings["dir"].text().or(self.project.default_folder.as_deref()) {
            state = state.in_folder(&render(shell, folder, &values, &state));
        }
        self.run_listed(shell, &settings["depends"], &values, &state)?;
        if let Some(path) = settings["file"].text().or(task.is_script.then_some(&file.path)) {
            let path = value::absolute(root, &render(shell, path, &values, &state));
            run_file(shell, &path, Call { program: "", words: arguments, state: &state });
        }
        for (index, step) in steps.iter().enumerate() {
            let Some(text) = step.text() else {
                self.run_called(shell, step, &values, &state)?;
                continue;
            };
            let mut code = render(shell, text.trim(), &values, &state);
            let named = interpreter_of(&code);
            if named.is_none() && parameters.is_empty() && index + 1 == steps.len() {
                code += &quoted(arguments);
            }
            let positional = [&["mise".to_owned()][..], if named.is_some() { arguments } else { &[] }].concat();
            let interpreter = named.or_else(|| interpreter_of(&format!("#!{}", settings["shell"].text()?)));
            let interpreter = interpreter.unwrap_or_else(|| owned(&["sh", "-e"]));
            run_code(shell, Origin::new(file, step.span.clone()), &interpreter, &code, &positional, &state)
                .goes_on()
                .then_some(())?;
        }
        self.run_listed(shell, &settings["depends_post"], &values, &state)
    }

    fn run_listed(
        &mut self,
        shell: &mut Shell<'_>,
        list: &Node,
        values: &BTreeMap<String, String>,
        state: &State,
    ) -> Option<()> {
        let list = if self.skips_dependencies { &[] } else { list.items() };
        list.iter().try_for_each(|called| self.run_called(shell, called, values, state))
    }

    /// `"NAME=value task argument"`, `["task", "argument"]`, `{ task, args, env }` or `{ tasks }`.
    fn run_called(
        &mut self,
        shell: &mut Shell<'_>,
        called: &Node,
        values: &BTreeMap<String, String>,
        state: &State,
    ) -> Option<()> {
        if called["tasks"].is_set() {
            return called["tasks"].items().iter().try_for_each(|called| self.run_called(shell, called, values, state));
        }
        let line = Vec::from_iter(called.short_for("task").texts().chain(called["args"].texts())).join(" ");
        let words = Vec::from_iter(render(shell, &line, values, state).split_whitespace().map(String::from));
        let (assignments, words) = crate::arguments::split_while(&words, |word| word.contains('='));
        let given = called["env"].entries().filter_map(|(name, node)| Some((name, node.text()?)));
        let variables = assignments.iter().filter_map(|word| word.split_once('=')).chain(given);
        self.run_named(shell, words, &Vec::from_iter(variables.map(|(name, text)| (name.into(), text.into()))))
    }
}

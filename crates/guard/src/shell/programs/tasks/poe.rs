//! Poe the Poet's tasks, in a `pyproject.toml` or a file of their own.

use std::rc::Rc;

use super::parameters::{Parameter, bind};
use super::{load_variables, quoted};
use crate::arguments::Arguments;
use crate::shell::document::Node;
use crate::shell::programs::interpreters::run_code;
use crate::shell::programs::{Call, owned};
use crate::shell::{File, Origin, Shell, State};
use crate::value;

const FILES: &str = "pyproject.toml poe_tasks.toml poe_tasks.yaml poe_tasks.json";

/// The project's file and those that it includes, each with the folder of its tasks. Earlier ones win.
struct Poe(Vec<(Rc<File>, String)>);

pub(super) fn follow(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let (options, rest) = Arguments::leading(call.words, "-C --directory --root -e --executor");
    let (name, arguments) = rest.split_first().filter(|_| !options.has("-d --dry-run -h --help --version"))?;
    let start = call.state.child(&[]).in_folders(options.values("-C --directory --root"));
    let root = shell.nearest_file(FILES, &start)?.folder.clone();
    let mut state = start.in_folder(&root);
    let file = FILES.split(' ').filter_map(|name| shell.file(name, &state)).find(|file| settings(file).is_set())?;
    state.set("POE_ROOT", vec![root.clone()], true);
    state.set("POE_PWD", vec![call.state.folder.clone()], true);
    let mut files = vec![(Rc::clone(&file), root)];
    for include in settings(&file)["include"].items() {
        let included = expanded(shell, include.short_for("path").text().unwrap_or_default(), &state);
        let included = shell.file(&included, &state);
        files.extend(included.map(|file| (file, state.path(include["cwd"].text().unwrap_or(".")))));
    }
    for (file, _) in &files {
        state.set("POE_CONF_DIR", vec![file.folder.clone()], true);
        set_variables(shell, settings(file), &mut state);
    }
    Poe(files).run_named(shell, name, arguments, &state);
    Some(())
}

/// `poetry poe …`
pub(super) fn as_plugin(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let (_, words) = call.words.split_first().filter(|(first, _)| *first == "poe")?;
    follow(shell, Call { words, ..call })
}

fn settings(file: &File) -> &Node {
    let document = file.document();
    if file.path.ends_with("pyproject.toml") { &document["tool"]["poe"] } else { document["tool"]["poe"].or(document) }
}

impl Poe {
    /// Returns nothing if the task is certain to fail.
    fn run_named(&self, shell: &mut Shell<'_>, name: &str, arguments: &[String], state: &State) -> Option<()> {
        let found = self.0.iter().find_map(|(file, folder)| {
            let groups = settings(file)["groups"].entries().map(|(_, group)| group);
            let task = [settings(file)]
                .into_iter()
                .chain(groups)
                .map(|group| &group["tasks"][name])
                .find(|task| task.is_set())?;
            Some((file, folder, task))
        });
        let Some((file, folder, task)) = found else { return Some(()) };
        let kind = settings(file)["default_task_type"].text().unwrap_or("cmd");
        shell.spend(file.text.len()).then_some(())?;
        self.run(shell, file, task, kind, arguments, &state.in_folder(folder))
    }

    /// `kind` is that of a task which is only a string.
    fn run(
        &self,
        shell: &mut Shell<'_>,
        file: &Rc<File>,
        task: &Node,
        kind: &str,
        arguments: &[String],
        outer: &State,
    ) -> Option<()> {
        shell.spend(1024 + 64 * outer.variable_count()).then_some(())?;
        let mut state = outer.clone();
        set_variables(shell, task, &mut state);
        for (name, _) in task["uses"].entries() {
            state.set(name, vec![value::unknown()], true);
        }
        let parameters = parameters_of(&task["args"]);
        let separator = arguments.iter().position(|word| word == "--");
        let (own, passed_on) = if parameters.is_empty() {
            (&[][..], arguments)
        } else {
            arguments.split_at(separator.unwrap_or(arguments.len()))
        };
        let passed_on = quoted(passed_on.iter().skip_while(|word| *word == "--"));
        for (name, text) in bind(&parameters, own) {
            let text = text.map(|text| expanded(shell, &text, &state));
            state.set(&name.replace('-', "_"), text.into_iter().collect(), true);
        }
        state = state.in_folder(&expanded(shell, task["cwd"].text().unwrap_or("."), &state));
        let kind = ["cmd", "shell", "ref", "sequence", "parallel"]
            .into_iter()
            .find(|kind| task[kind].is_set())
            .unwrap_or(kind);
        let content = task.short_for(kind);
        shell.nested(|shell| {
            for needed in task["deps"].texts().chain(task["uses"].entries().filter_map(|(_, called)| called.text())) {
                self.run_reference(shell, needed, &state)?;
            }
            let Some(text) = content.text() else {
                let kind = task["default_item_type"]
                    .or(&settings(file)["default_array_item_task_type"])
                    .text()
                    .unwrap_or("ref");
                let mut run =
                    |item| self.run(shell, file, item, kind, &[], &state).is_some() || task["ignore_fail"].is_set();
                return content.items().iter().all(&mut run).then_some(());
            };
            let (interpreter, code) = match (kind, task["interpreter"].texts().next()) {
                ("ref", _) => return self.run_reference(shell, &format!("{text}{passed_on}"), &state),
                ("cmd", _) => ("sh", as_one_command(text) + &passed_on),
                ("shell", None | Some("posix")) => ("sh", text.into()),
                ("shell", Some(interpreter)) => (interpreter, text.into()),
                _ => return Some(()),
            };
            let ending =
                run_code(shell, Origin::new(file, content.span.clone()), &owned(&[interpreter]), &code, &[], &state);
            (ending.goes_on() || task["ignore_fail"].is_set()).then_some(())
        })?
    }

    /// A task's name, with its arguments.
    fn run_reference(&self, shell: &mut Shell<'_>, line: &str, state: &State) -> Option<()> {
        let line = expanded(shell, line, state);
        let words = Vec::from_iter(line.split_whitespace().map(|word| word.trim_matches(['"', '\'']).to_owned()));
        let (name, arguments) = words.split_first()?;
        self.run_named(shell, name, arguments, state)
    }
}

/// A `cmd` may span lines, and have comments on them.
fn as_one_command(text: &str) -> String {
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    Vec::from_iter(lines.map(|line| line.split(" # ").next().unwrap_or(line).trim_end_matches('\\'))).join(" ")
}

/// Takes in the `envfile` and `env` of a file or a task.
fn set_variables(shell: &mut Shell<'_>, holder: &Node, state: &mut State) {
    let files = &holder["envfile"];
    for path in files.texts().chain(files["expected"].texts()).chain(files["optional"].texts()) {
        let path = expanded(shell, path, state);
        load_variables(shell, &path, state);
    }
    for (name, node) in holder["env"].entries() {
        if shell.spend(256) && (!node.is_table() || state.known(name, shell.environment).is_none()) {
            let text = expanded(shell, node.short_for("default").text().unwrap_or_default(), state);
            state.set(name, vec![text], true);
        }
    }
}

/// The text with each `${NAME}` replaced.
fn expanded(shell: &mut Shell<'_>, text: &str, state: &State) -> String {
    let mut pieces = text.split("${");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for (name, rest) in pieces.map(|piece| piece.split_once('}').unwrap_or((piece, ""))) {
        let found = crate::syntax::is_name(name).then(|| state.text(name, shell.environment));
        result.extend([&found.filter(|text| shell.spend(text.len())).unwrap_or_else(value::unknown), rest]);
    }
    result
}

/// `args` is a list of names or of tables, or a table by name.
fn parameters_of(declared: &Node) -> Vec<Parameter> {
    let listed = declared.items().iter().filter_map(|item| Some((item.short_for("name").text()?, item)));
    let all = if declared.is_table() { Vec::from_iter(declared.entries()) } else { listed.collect() };
    let parameter = |(name, item): (&str, &Node)| Parameter {
        name: name.into(),
        options: match Vec::from_iter(item["options"].texts()).join(" ") {
            _ if item["positional"].text().is_some_and(|text| text != "false") => String::new(),
            options if options.is_empty() => format!("--{}", name.trim_start_matches('_')),
            options => options,
        },
        is_switch: item["type"].text() == Some("boolean"),
        is_repeated: item["multiple"].is_true(),
        default: item["default"].text().filter(|text| *text != "false").map(String::from),
    };
    all.into_iter().take(64).map(parameter).collect()
}

//! Task: the tasks of a `Taskfile.yml`, with their dependencies, variables and includes.

mod finding;
mod template;

use std::collections::BTreeSet;
use std::rc::Rc;

use self::finding::{FILES, Scope};
use self::template::Variables;
use super::{is_filled, is_this_system, quoted};
use crate::arguments::Arguments;
use crate::shell::document::Node;
use crate::shell::programs::Call;
use crate::shell::{Ending, Origin, Shell, State};
use crate::value;

const VALUES: &str = "-d --dir -t --taskfile -o --output -C --concurrency -I --interval --sort";
/// With one of these, no task runs.
const REPORTS: &str =
    "-n --dry -l --list -a --list-all --summary --status -i --init -h --help --version --completion -g --global";

struct Tasks<'a> {
    root: Scope,
    caller: &'a State,
    /// With `--force`, no task is up to date.
    forces: bool,
    /// With `--yes`, a task with a prompt runs without a terminal.
    confirms: bool,
    /// The calls that have been followed, with their variables.
    done: BTreeSet<(String, Variables)>,
}

pub(super) fn follow(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let arguments = Arguments::parse(call.words, VALUES);
    let state = call.state.child(&[]).in_folders(arguments.values("-d --dir"));
    let file = match arguments.value("-t --taskfile") {
        _ if arguments.has(REPORTS) => None,
        Some(path) => shell.file(path, &state).or_else(|| shell.file_among(FILES, &state.path(path), &state)),
        None => shell.nearest_file(FILES, &state),
    }?;
    let state =
        if arguments.has("-d --dir") && arguments.has("-t --taskfile") { state } else { state.in_folder(&file.folder) };
    let (own, passed_on) = arguments.around_separator();
    let given = Variables::from_iter(
        own.iter().filter_map(|word| word.split_once('=')).map(|(name, text)| (name.into(), text.into())),
    );
    let mut variables = given.clone();
    let special = [
        ("CLI_ARGS", as_typed(passed_on)),
        ("ROOT_DIR", state.folder.clone()),
        ("ROOT_TASKFILE", file.path.clone()),
        ("USER_WORKING_DIR", call.state.folder.clone()),
        ("TASK_EXE", "task".into()),
        ("CLI_FORCE", arguments.has("-f --force").to_string()),
    ];
    variables.extend(special.map(|(name, text)| (name.into(), text)));
    let mut root = Scope { file: Rc::clone(&file), prefix: String::new(), variables, state, outputs: Rc::default() };
    root.enter(shell, &file, &given, call.state);
    let mut tasks = Tasks {
        root,
        caller: call.state,
        forces: arguments.has("-f --force"),
        confirms: arguments.has("-y --yes"),
        done: BTreeSet::new(),
    };
    let mut names = Vec::from_iter(own.iter().copied().filter(|word| !word.contains('=')));
    names.extend(names.is_empty().then_some("default"));
    names.iter().all(|name| tasks.run(shell, name, Variables::new()).is_some());
    Some(())
}

/// Words as shell text, in quotes only where they need them, since the text may be compared or put in quotes itself.
fn as_typed(words: &[&str]) -> String {
    let is_plain = |word: &str| word.chars().all(|next| next.is_alphanumeric() || "-_./:=@,".contains(next));
    let words = words.iter().map(|word| if is_plain(word) { format!(" {word}") } else { quoted([word]) });
    words.collect::<String>().trim_start().into()
}

impl Tasks<'_> {
    /// Returns nothing if the task is certain to fail.
    fn run(&mut self, shell: &mut Shell<'_>, name: &str, given: Variables) -> Option<()> {
        if !self.done.insert((name.into(), given.clone())) {
            return Some(());
        }
        let Some((mut scope, key)) = self.root.find(shell, name, self.caller) else { return Some(()) };
        let file = Rc::clone(&scope.file);
        let task = &file.document()["tasks"][&key];
        scope.variables.extend(given.into_iter().chain([("TASK".into(), name.into())]));
        let (start, folder) = (scope.state.clone(), scope.render(shell, &task["dir"]));
        scope.state = start.in_folder(&value::without_unset(&folder));
        scope.variables.insert("TASK_DIR".into(), scope.state.folder.clone());
        scope.set_variables(shell, &task["vars"], &Variables::new());
        scope.state.folder = start.in_folder(&value::without_unset(&scope.render(shell, &task["dir"]))).folder;
        scope.set_environment(shell, task, self.caller);
        for needed in task["requires"]["vars"].items().iter().filter_map(|needed| needed.short_for("name").text()) {
            (is_filled(&scope.render_text(shell, &format!("{{{{.{needed}}}}}"))) != Some(false)).then_some(())?;
        }
        let Some(is_doubtful) = is_doubtful(shell, &scope, task) else { return Some(()) };
        let origin = Origin::new(&file, task.span.clone()).in_doubt(is_doubtful);
        shell.follow(Some(origin), |shell| self.run_task(shell, &scope, task))?.or(is_doubtful.then_some(()))
    }

    fn run_task(&mut self, shell: &mut Shell<'_>, scope: &Scope, task: &Node) -> Option<()> {
        for dependency in task["deps"].items() {
            self.each(shell, scope, dependency, true)?;
        }
        for precondition in task["preconditions"].items() {
            command(shell, scope, precondition.short_for("sh")).goes_on().then_some(())?;
        }
        (self.confirms || !task["prompt"].is_set()).then_some(())?;
        let mut checks = task["status"].items().iter().peekable();
        if !self.forces
            && checks.peek().is_some()
            && checks.all(|check| command(shell, scope, check).succeeded == Some(true))
        {
            return Some(());
        }
        for step in task.short_for("cmds").or(&task["cmd"]).items() {
            let may_fail = task["ignore_error"].is_true() || step["ignore_error"].is_true();
            (self.each(shell, scope, step, false).is_some() || may_fail).then_some(())?;
        }
        Some(())
    }

    /// Runs a step once, or for each item of its `for`.
    fn each(&mut self, shell: &mut Shell<'_>, scope: &Scope, step: &Node, is_dependency: bool) -> Option<()> {
        let over = &step["for"];
        if !over.is_set() {
            return self.step(shell, scope, step, is_dependency);
        }
        let list = match over["var"].text() {
            Some(name) => scope.render_text(shell, &format!("{{{{.{name}}}}}")),
            None if over.text().is_some() => value::unknown(),
            None => scope.value(shell, over),
        };
        let (mut scope, list) =
            (scope.clone(), list.replace(over["split"].text().filter(|text| !text.is_empty()).unwrap_or(" "), " "));
        for item in value::without_unset(&list).split_whitespace() {
            scope.variables.insert(over["as"].text().unwrap_or("ITEM").into(), item.into());
            self.step(shell, &scope, step, is_dependency)?;
        }
        Some(())
    }

    fn step(&mut self, shell: &mut Shell<'_>, scope: &Scope, step: &Node, is_dependency: bool) -> Option<()> {
        shell.spend(1024).then_some(())?;
        let Some(is_doubtful) = is_doubtful(shell, scope, step) else { return Some(()) };
        let step = step["defer"].or(step);
        let called = if is_dependency { step.short_for("task") } else { &step["task"] };
        let goes_on = shell.doubting(is_doubtful, |shell| {
            if !called.is_set() {
                return command(shell, scope, step.short_for("cmd")).goes_on();
            }
            let name = scope.render(shell, called);
            let name = name.strip_prefix(':').map_or_else(|| format!("{}{name}", scope.prefix), String::from);
            let given = step["vars"].entries().map(|(name, node)| (name.into(), scope.value(shell, node))).collect();
            shell.nested(|shell| self.run(shell, &name, given)).flatten().is_some()
        });
        (goes_on || is_doubtful).then_some(())
    }
}

fn command(shell: &mut Shell<'_>, scope: &Scope, text: &Node) -> Ending {
    let mut state = scope.state.clone();
    state.set_options(&["-e".into()]);
    let script = scope.render(shell, text);
    shell.run_from(Origin::new(&scope.file, text.span.clone()), &script, state)
}

/// Whether the `if` of a task or a step is unknown. Returns nothing if that or `platforms` rules it out.
fn is_doubtful(shell: &mut Shell<'_>, scope: &Scope, holder: &Node) -> Option<bool> {
    let is_here = |platform: &str| platform.split('/').next().is_some_and(is_this_system);
    (!holder["platforms"].is_set() || holder["platforms"].texts().any(is_here)).then_some(())?;
    let holds = if holder["if"].is_set() { command(shell, scope, &holder["if"]).succeeded } else { Some(true) };
    (holds != Some(false)).then_some(holds.is_none())
}

//! just: recipes with their parameters and dependencies, variables, imports and modules.

mod expressions;
mod reading;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use self::expressions::Scope;
use self::reading::{Module, Recipe};
use self::tokens::Token::Sign;
use self::tokens::{Token, path_of, value_of};
use super::load_variables;
use crate::arguments::Arguments;
use crate::shell::programs::interpreters::{interpreter_of, run_code};
use crate::shell::programs::{Call, owned};
use crate::shell::{File, Origin, Shell, State};
use crate::value;

const FILES: &str = "justfile Justfile .justfile JUSTFILE";
const VALUES: &str =
    "-f --justfile -d --working-directory -E --dotenv-path --dotenv-filename --shell --shell-arg --color --set";
/// With one of these, no recipe runs.
const REPORTS: &str = "-n --dry-run -l --list -s --show --summary --dump --evaluate --variables --groups --fmt --init \
    -e --edit --choose -c --command -h --help -V --version --completions --man --usage";

struct Just<'a> {
    options: Arguments<'a>,
    state: &'a State,
    file: Rc<File>,
    root: Rc<Module>,
    overrides: BTreeMap<String, String>,
    /// The recipes that have run, with their arguments.
    done: BTreeSet<(String, String, Vec<String>)>,
}

pub(super) fn follow(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    // `--set NAME VALUE` is the one option with two values.
    let (mut words, mut overrides) = (call.words.to_vec(), BTreeMap::new());
    while let Some(position) =
        words.iter().position(|word| word == "--set").filter(|position| position + 2 < words.len())
    {
        let mut option = words.drain(position..position + 3).skip(1);
        overrides.extend(option.next().zip(option.next()));
    }
    let (options, mut rest) = Arguments::leading(&words, VALUES);
    while let Some((name, text)) = rest.first().and_then(|word| word.split_once('=')) {
        overrides.insert(name.into(), text.into());
        rest = &rest[1..];
    }
    // `just folder/recipe` looks for the file in that folder.
    let mut rest = rest.to_vec();
    let folder = rest.first_mut().and_then(|first| Some(first.drain(..=first.rfind('/')?).collect::<String>()));
    rest.retain(|word| folder.is_none() || !word.is_empty());
    let file = match options.value("-f --justfile") {
        _ if options.has(REPORTS) => None,
        Some(path) => shell.file(path, call.state),
        None => shell.nearest_file(FILES, &call.state.in_folders(folder.as_deref().into_iter())),
    }?;
    let mut root = Module::of(shell, &file, call.state);
    if let Some(folder) = options.value("-d --working-directory") {
        root.folder = value::normalised(&call.state.path(folder));
    }
    let mut just = Just { options, state: call.state, file, root: root.into(), overrides, done: BTreeSet::new() };
    let mut rest = &rest[..];
    loop {
        let (module, name) = just.find(shell, Rc::clone(&just.root), &mut rest)?;
        let parameters = &module.recipes.get(&name)?.parameters;
        let most =
            if parameters.iter().any(|parameter| parameter.repeats.is_some()) { rest.len() } else { parameters.len() };
        let arguments;
        (arguments, rest) = rest.split_at(most.min(rest.len()));
        if just.run(shell, &module, &name, arguments).is_none() || rest.is_empty() {
            return Some(());
        }
    }
}

impl Just<'_> {
    /// The module and the recipe that the first of `words` name. Takes those off.
    fn find(
        &self,
        shell: &mut Shell<'_>,
        mut module: Rc<Module>,
        words: &mut &[String],
    ) -> Option<(Rc<Module>, String)> {
        let mut path = Vec::new();
        while shell.spend(1024) {
            if path.is_empty() {
                let word = words.split_off_first().or(module.default.as_ref())?;
                path.extend(module.aliases.get(word).unwrap_or(word).rsplit("::").map(String::from));
            }
            let name = path.pop()?;
            let Some(paths) = module.modules.get(&name) else {
                let name = module.aliases.get(&name).cloned().unwrap_or(name);
                return Some((module, name));
            };
            let file = paths.iter().find_map(|path| shell.file(path, self.state))?;
            module = Module::of(shell, &file, self.state).into();
        }
        None
    }

    /// Returns nothing if the recipe is certain to fail.
    fn run(&mut self, shell: &mut Shell<'_>, module: &Rc<Module>, name: &str, arguments: &[String]) -> Option<()> {
        let recipe = module.recipes.get(name)?;
        if !self.done.insert((recipe.file.path.clone(), name.into(), arguments.to_vec())) {
            return Some(());
        }
        shell.spend(16 * (recipe.body.len() + recipe.header.len()) + 256 * module.variables.len()).then_some(())?;
        (recipe.attribute("confirm").is_none() || self.options.has("--yes") || shell.has_input()).then_some(())?;
        let mut scope = self.scope(shell, module, recipe);
        let positional = bind(&mut scope, recipe, arguments)?;
        let mut parts = recipe.dependencies.splitn(2, |token| *token == Sign("&&"));
        self.run_dependencies(&mut scope, module, parts.next()?)?;
        let is_positional = module.is_set("positional-arguments") || recipe.attribute("positional-arguments").is_some();
        let arguments =
            Vec::from_iter([name.to_owned()].into_iter().chain(positional.into_iter().filter(|_| is_positional)));
        let state = self.state_of_recipe(&mut scope, recipe);
        run_body(&mut scope, recipe, &arguments, &state)?;
        self.run_dependencies(&mut scope, module, parts.next().unwrap_or_default())
    }

    fn run_dependencies(&mut self, scope: &mut Scope<'_, '_>, module: &Rc<Module>, mut rest: &[Token]) -> Option<()> {
        while !rest.is_empty() && !self.options.has("--no-deps") {
            let (path, arguments) = if rest[0] == Sign("(") {
                let [_, inner @ .., _] = value_of(&mut rest) else { return None };
                let mut inner = inner;
                (path_of(&mut inner)?, scope.list(inner))
            } else {
                (path_of(&mut rest)?, Vec::new())
            };
            // One that is not found may be in a file that was not read.
            let found = self.find(scope.shell, Rc::clone(module), &mut &[path][..]);
            if let Some((module, name)) = found.filter(|(module, name)| module.recipes.contains_key(name)) {
                scope.shell.nested(|shell| self.run(shell, &module, &name, &arguments))??;
            }
        }
        Some(())
    }

    fn scope<'a, 'b>(&self, shell: &'a mut Shell<'b>, module: &'a Rc<Module>, recipe: &Recipe) -> Scope<'a, 'b> {
        let mut state =
            self.state.child(&[]).in_folder(&module.folder).in_folders(module.setting("working-directory").into_iter());
        for module in [&self.root, module] {
            let named = ["dotenv-path", "dotenv-filename"].into_iter().find_map(|setting| module.setting(setting));
            let named = self.options.value("-E --dotenv-path --dotenv-filename").or(named);
            if named.is_some() || module.is_set("dotenv-load") || module.is_set("dotenv-required") {
                load_variables(shell, &value::absolute(&module.folder, named.unwrap_or(".env")), &mut state);
            }
        }
        let places = vec![
            ("justfile", self.file.path.clone()),
            ("justfile_dir", self.file.folder.clone()),
            ("invocation_dir", self.state.folder.clone()),
            ("source_file", recipe.file.path.clone()),
            ("source_dir", recipe.file.folder.clone()),
            ("module_dir", module.folder.clone()),
        ];
        let variables = if Rc::ptr_eq(module, &self.root) { self.overrides.clone() } else { BTreeMap::new() };
        let origin = Origin::new(&recipe.file, recipe.header.clone());
        Scope { shell, module, state, origin, places, variables, parameters: BTreeMap::new(), depth: 0 }
    }

    /// The folder and the variables that a recipe's commands get.
    fn state_of_recipe(&self, scope: &mut Scope<'_, '_>, recipe: &Recipe) -> State {
        let module = scope.module;
        let mut state = match recipe.attribute("working-directory") {
            Some(folder) => {
                let folder = scope.evaluate(folder);
                scope.state.in_folder(&folder)
            }
            None if recipe.attribute("no-cd").is_some() || module.is_set("no-cd") => {
                scope.state.in_folder(&self.state.folder)
            }
            None => scope.state.clone(),
        };
        for (name, _) in module.variables.iter().filter(|(_, variable)| variable.is_exported || module.is_set("export"))
        {
            state.set(name, vec![scope.variable(name)], true);
        }
        for parameter in recipe.parameters.iter().filter(|parameter| parameter.is_exported || module.is_set("export")) {
            state.set(&parameter.name, scope.parameters.get(&parameter.name).cloned().into_iter().collect(), true);
        }
        for (_, arguments) in recipe.attributes.iter().filter(|(name, _)| name == "env") {
            if let [name, text] = &scope.list(arguments)[..] {
                state.set(name, vec![text.clone()], true);
            }
        }
        state
    }
}

/// Gives the parameters their values, and returns those as words. Returns nothing if one is missing.
fn bind(scope: &mut Scope<'_, '_>, recipe: &Recipe, mut arguments: &[String]) -> Option<Vec<String>> {
    let mut words = Vec::new();
    for parameter in &recipe.parameters {
        let count = if parameter.repeats.is_some() { arguments.len() } else { arguments.len().min(1) };
        let mut values = arguments.split_off(..count)?.to_vec();
        if recipe.attribute("arg").is_some() {
            // It may be an option, in any place.
            values = vec![value::unknown()];
        } else if values.is_empty() && !parameter.default.is_empty() {
            values.push(scope.evaluate(&parameter.default));
        } else if values.is_empty() && parameter.repeats != Some("*") {
            return None;
        }
        scope.parameters.insert(parameter.name.clone(), values.join(" "));
        words.extend(values);
    }
    Some(words)
}

/// Runs a recipe's text as one script, or each line in a shell of its own.
fn run_body(scope: &mut Scope<'_, '_>, recipe: &Recipe, arguments: &[String], state: &State) -> Option<()> {
    let body = &recipe.file.text[recipe.body.clone()];
    let first = body.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let indentation = &first[..first.len() - first.trim_start().len()];
    let settings = &scope.module.settings;
    let setting = |name: &str, default: &[&str]| settings.get(name).cloned().unwrap_or_else(|| owned(default));
    let script = recipe.attribute("script").map(|command| match scope.list(command) {
        words if words.is_empty() => setting("script-interpreter", &["sh", "-eu"]),
        words => words,
    });
    if let Some(interpreter) = script.or_else(|| interpreter_of(first.trim_start())) {
        let lines = body.split_inclusive('\n').map(|line| line.strip_prefix(indentation).unwrap_or(line));
        let code = scope.interpolated(&lines.collect::<String>());
        let origin = Origin::new(&recipe.file, recipe.body.clone());
        return run_code(scope.shell, origin, &interpreter, &code, arguments, state).goes_on().then_some(());
    }
    let interpreter = setting("shell", &["sh", "-cu"]);
    for (span, line) in super::logical_lines(body) {
        let command = line.trim_start().trim_start_matches(['@', '-']);
        if !command.is_empty() && !command.starts_with('#') {
            let origin = Origin::new(&recipe.file, recipe.body.start + span.start..recipe.body.start + span.end);
            let code = scope.interpolated(&command.replace("\\\n", ""));
            let may_fail = line[..line.len() - command.len()].contains('-');
            (run_code(scope.shell, origin, &interpreter, &code, arguments, state).goes_on() || may_fail)
                .then_some(())?;
        }
    }
    Some(())
}

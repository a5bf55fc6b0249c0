//! Finds a task by its name, through the Taskfiles that include one another, and works out its variables.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::template::{Template, Variables};
use crate::shell::document::Node;
use crate::shell::programs::tasks::load_variables;
use crate::shell::{File, Origin, Shell, State};
use crate::value;

pub(super) const FILES: &str = "Taskfile.yml taskfile.yml Taskfile.yaml taskfile.yaml Taskfile.dist.yml \
    taskfile.dist.yml Taskfile.dist.yaml taskfile.dist.yaml";

/// A Taskfile as one of its tasks sees it.
#[derive(Clone)]
pub(super) struct Scope {
    pub(super) file: Rc<File>,
    /// What the names of its tasks start with, such as `db:`.
    pub(super) prefix: String,
    pub(super) variables: Variables,
    /// The folder and the environment of its commands.
    pub(super) state: State,
    /// What the commands of `sh:` have printed. Each runs once.
    pub(super) outputs: Rc<std::cell::RefCell<BTreeMap<String, String>>>,
}

impl Scope {
    pub(super) fn render(&self, shell: &mut Shell<'_>, node: &Node) -> String {
        self.render_text(shell, node.text().unwrap_or_default())
    }

    pub(super) fn render_text(&self, shell: &mut Shell<'_>, text: &str) -> String {
        Template { shell, variables: &self.variables, state: &self.state }.render(text)
    }

    /// The value of an entry of `vars` or `env`. A list is its items with spaces between them.
    pub(super) fn value(&self, shell: &mut Shell<'_>, node: &Node) -> String {
        if let Some(reference) = node["ref"].text() {
            return self.render_text(shell, &format!("{{{{{reference}}}}}"));
        } else if !node["sh"].is_set() {
            let item = |item: &Node| if item.is_table() { value::unknown() } else { self.render(shell, item) };
            return Vec::from_iter(node.items().iter().map(item)).join(" ");
        }
        let command = self.render(shell, &node["sh"]);
        let key = format!("{} {command}", self.state.folder);
        let run =
            || shell.run_from(Origin::new(&self.file, node["sh"].span.clone()), &command, self.state.clone()).value();
        let known = self.outputs.borrow().get(&key).cloned();
        let output = known.unwrap_or_else(run);
        self.outputs.borrow_mut().insert(key, output.clone());
        output
    }

    /// Takes in a table of `vars`, in which each may use those before it, except those that are `given`.
    pub(super) fn set_variables(&mut self, shell: &mut Shell<'_>, table: &Node, given: &Variables) {
        for (name, node) in table.entries().filter(|(name, _)| !given.contains_key(*name)) {
            let value = self.value(shell, node);
            shell.spend(256 + value.len());
            self.variables.insert(name.into(), value);
        }
    }

    /// Takes in the `dotenv` and `env` of a file or a task. The caller's own variables win.
    pub(super) fn set_environment(&mut self, shell: &mut Shell<'_>, holder: &Node, caller: &State) {
        for path in holder["dotenv"].items() {
            let path = self.render(shell, path);
            load_variables(shell, &path, &mut self.state);
        }
        for (name, node) in holder["env"].entries() {
            if shell.spend(256) && caller.known(name, shell.environment).is_none() {
                let value = self.value(shell, node);
                self.state.set(name, vec![value], true);
            }
        }
    }

    /// The scope of the task that has this name or alias, and the task's key in its file.
    pub(super) fn find(&self, shell: &mut Shell<'_>, name: &str, caller: &State) -> Option<(Self, String)> {
        let document = self.file.document();
        shell
            .spend(self.file.text.len() + self.variables.values().map(|text| 128 + text.len()).sum::<usize>())
            .then_some(())?;
        let is_named = |(key, task): &(&str, &Node)| *key == name || task["aliases"].texts().any(|alias| alias == name);
        if let Some((key, _)) = document["tasks"].entries().find(is_named) {
            return Some((self.clone(), key.into()));
        }
        let wildcard = document["tasks"].entries().find_map(|(key, _)| Some((key, matched(key, name)?)));
        if let Some((key, matched)) = wildcard {
            let mut scope = self.clone();
            scope.variables.insert("MATCH".into(), matched);
            return Some((scope, key.into()));
        }
        document["includes"].entries().find_map(|(namespace, include)| {
            let inner = |namespace: &str| {
                if name == namespace { Some("default") } else { name.strip_prefix(namespace)?.strip_prefix(':') }
            };
            let is_flat = include["flatten"].is_true();
            let name = if is_flat {
                name
            } else {
                [namespace].into_iter().chain(include["aliases"].texts()).find_map(inner)?
            };
            let mut scope = self
                .included(shell, include, caller)
                .filter(|_| !include["excludes"].texts().any(|task| task == name))?;
            scope.prefix.extend([namespace, ":"].into_iter().filter(|_| !is_flat));
            shell.nested(|shell| scope.find(shell, name, caller))?
        })
    }

    fn included(&self, shell: &mut Shell<'_>, include: &Node, caller: &State) -> Option<Self> {
        let here = self.state.in_folder(&self.file.folder);
        let path = here.path(&self.render(shell, include.short_for("taskfile")));
        let file = shell.file(&path, &here).or_else(|| shell.file_among(FILES, &path, &here))?;
        let state =
            if include.is_table() { here.in_folder(&self.render(shell, &include["dir"])) } else { self.state.clone() };
        let mut scope = Self { state, ..self.clone() };
        scope.set_variables(shell, &include["vars"], &Variables::new());
        scope.enter(shell, &file, &Variables::new(), caller);
        Some(scope)
    }

    /// Takes in what a file sets for all its tasks.
    pub(super) fn enter(&mut self, shell: &mut Shell<'_>, file: &Rc<File>, given: &Variables, caller: &State) {
        self.file = Rc::clone(file);
        self.variables.extend([("TASKFILE".into(), file.path.clone()), ("TASKFILE_DIR".into(), file.folder.clone())]);
        // `env` and `vars` may each use the other.
        self.set_environment(shell, file.document(), caller);
        self.set_variables(shell, &file.document()["vars"], given);
        self.set_environment(shell, file.document(), caller);
    }
}

/// What the `*`s of a task's name stand for in `name`, with spaces between them.
fn matched(pattern: &str, name: &str) -> Option<String> {
    let (start, pattern) = pattern.split_once('*')?;
    let (mut rest, mut matches, mut pieces) = (name.strip_prefix(start)?, Vec::new(), pattern.split('*'));
    let end = pieces.next_back()?;
    for piece in pieces {
        let found;
        (found, rest) = rest.split_once(piece)?;
        matches.push(found);
    }
    matches.push(rest.strip_suffix(end)?);
    Some(matches.join(" "))
}

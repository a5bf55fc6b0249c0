//! Collects mise's tasks: those of its settings files, of the files that these include, and scripts in its folders.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::template::render;
use crate::shell::document::Node;
use crate::shell::programs::tasks::load_variables;
use crate::shell::sources::folders_around;
use crate::shell::{File, Shell, State};
use crate::value;

/// Later ones win.
const FILES: &str = ".config/mise/config.toml .config/mise.toml .mise/config.toml mise/config.toml .mise.toml mise.toml \
    .mise.local.toml mise.local.toml";
const TASK_FOLDERS: &str = "mise-tasks .mise-tasks mise/tasks .mise/tasks .config/mise/tasks";

pub(super) struct Task {
    pub(super) file: Rc<File>,
    /// Its table, or its commands alone. That of a script is in its `#MISE` comments.
    pub(super) settings: Node,
    pub(super) is_script: bool,
    pub(super) root: String,
}

pub(super) struct Project {
    pub(super) tasks: BTreeMap<String, Rc<Task>>,
    /// What templates can name.
    pub(super) values: BTreeMap<String, String>,
    pub(super) state: State,
    /// The folder of tasks that name none.
    pub(super) default_folder: Option<String>,
}

impl Project {
    pub(super) fn around(shell: &mut Shell<'_>, state: &State) -> Self {
        let values = BTreeMap::from([("cwd".into(), state.folder.clone())]);
        let mut project = Self { tasks: BTreeMap::new(), values, state: state.child(&[]), default_folder: None };
        project.state.set("MISE_ORIGINAL_CWD", vec![state.folder.clone()], true);
        for root in Vec::from_iter(folders_around(state)).into_iter().rev() {
            let files = Vec::from_iter(
                FILES.split_whitespace().filter_map(|name| shell.file(&format!("{root}/{name}"), state)),
            );
            let includes =
                files.iter().rev().map(|file| &file.document()["task_config"]["includes"]).find(|list| list.is_set());
            for path in includes.map_or(Vec::from_iter(TASK_FOLDERS.split(' ')), |list| list.texts().collect()) {
                project.include(shell, &value::normalised(&value::absolute(root, path)), root);
            }
            for file in &files {
                project.values.insert("config_root".into(), root.into());
                project.add(file, &file.document()["tasks"], root);
                let Self { values, state, .. } = &mut project;
                set_variables(shell, file.document(), root, values, state);
                project.default_folder =
                    file.document()["task_config"]["dir"].text().map(String::from).or(project.default_folder);
            }
        }
        project
    }

    fn add(&mut self, file: &Rc<File>, tasks: &Node, root: &str) {
        for (name, settings) in tasks.entries() {
            let task = Task { file: Rc::clone(file), settings: settings.clone(), is_script: false, root: root.into() };
            self.tasks.insert(name.into(), task.into());
        }
    }

    /// A file of tasks, or a folder of scripts.
    fn include(&mut self, shell: &mut Shell<'_>, path: &str, root: &str) {
        let paths = match path.ends_with(".toml") {
            true => vec![path.to_owned()],
            false if shell.exists(path, &self.state) => shell.matching_paths(&format!("{path}/**/*")),
            false => Vec::new(),
        };
        for inner in paths {
            let Some(file) = shell.file(&inner, &self.state).filter(|file| shell.spend(8 * file.text.len())) else {
                continue;
            };
            if inner.ends_with(".toml") {
                self.add(&file, file.document(), root);
                continue;
            }
            let settings = Node::parse(".toml", &Vec::from_iter(comments(&file.text, "MISE")).join("\n"));
            let name = inner.get(path.len() + 1..).unwrap_or_default().trim_end_matches("/_default");
            let name = name.rsplit_once('.').map_or(name, |(stem, _)| stem).replace('/', ":");
            self.tasks.insert(name, Task { file, settings, is_script: true, root: root.into() }.into());
        }
    }
}

/// Takes in the `vars` and `env` of a file or a task.
pub(super) fn set_variables(
    shell: &mut Shell<'_>,
    holder: &Node,
    root: &str,
    values: &mut BTreeMap<String, String>,
    state: &mut State,
) {
    shell.spend(4096);
    for (name, node) in holder["vars"].entries() {
        let text =
            node.short_for("value").text().map_or_else(value::unknown, |text| render(shell, text, values, state));
        values.insert(format!("vars.{name}"), text);
    }
    for (name, node) in holder["env"].items().iter().flat_map(Node::entries) {
        if name != "_" {
            let text =
                node.short_for("value").text().map_or_else(value::unknown, |text| render(shell, text, values, state));
            state.set(name, vec![if text.contains('$') { value::unknown() } else { text }], true);
            continue;
        }
        state.allow_any_variable(node["source"].is_set());
        for path in node["file"].items().iter().filter_map(|file| file.short_for("path").text()) {
            let path = value::absolute(root, &render(shell, path, values, state));
            load_variables(shell, &path, state);
        }
    }
}

/// What follows `#NAME`, `# NAME` or `# [NAME]` on the lines of a script.
pub(super) fn comments<'a>(script: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    script.lines().filter_map(move |line| {
        let comment = line.strip_prefix('#')?.trim_start_matches([' ', '[']);
        let is_marked = comment.get(..name.len())?.eq_ignore_ascii_case(name);
        comment[name.len()..].trim_start_matches(']').strip_prefix(' ').filter(|_| is_marked)
    })
}

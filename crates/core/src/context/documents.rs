//! Chooses the documents and SPECs that fit a prompt or a file.

use std::path::{Path, PathBuf};

use alfred_base::{Environment, files, secrets, text};
use anyhow::{Context, Result};
use serde::Serialize;

use super::{Rule, Settings, words};
use crate::project::Project;
use crate::spec::{self, Spec};
use crate::tag::{self, Chain, Index, Match};

/// MoAI's workflow: words of a prompt, and the document for them.
const BUILT_IN: [(&[&str], &str); 3] = [
    (&["/alfred:1-plan", "/alfred:1-spec"], ".moai/memory/spec-metadata.md"),
    (&["/alfred:2-run", "/alfred:2-build"], ".moai/memory/development-guide.md"),
    (&["test", "tests"], "tests/"),
];

const MOST_SPECS: usize = 10;
const MOST_PLACES: usize = 5;

/// A path to offer to the model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Document {
    /// From the project's root, as it is spelled on disk.
    pub path: String,
    /// Why it fits.
    pub reason: String,
    /// For a SPEC: its status, and the places of its tests and code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Document {
    /// Its line in the model's context.
    pub fn line(&self) -> String {
        match &self.detail {
            Some(detail) => format!("📎 Context: {} ({detail})", self.path),
            None => format!("📎 Context: {}", self.path),
        }
    }

    /// The text for the model. `documents` is cut to those that fit in `budget` bytes.
    pub fn fit(documents: &mut Vec<Self>, budget: usize) -> Option<String> {
        let heading = |count| format!("{} may help with this:", text::count(count, "project document"));
        let mut left = budget.saturating_sub(heading(documents.len()).len());
        documents.retain(|document| left.checked_sub(document.line().len() + 1).map(|rest| left = rest).is_some());
        let lines = std::iter::once(heading(documents.len())).chain(documents.iter().map(Self::line));
        (!documents.is_empty()).then(|| lines.collect::<Vec<_>>().join("\n"))
    }
}

/// The documents that fit, each once, and what is wrong with the rules that were passed over.
#[derive(Debug, Default)]
pub struct Selection {
    pub documents: Vec<Document>,
    pub errors: Vec<String>,
}

impl Selection {
    /// For a prompt: the SPECs that it names, then the project's rules, then MoAI's.
    pub fn for_prompt(environment: &Environment, project: &Project, settings: &Settings, prompt: &str) -> Self {
        let mut selection = Self::default();
        if let Err(error) = selection.add_specs(environment, project, prompt) {
            selection.errors.push(format!("{error:#}"));
        }
        let lower_case = prompt.to_lowercase();
        let says = |word: &str| format!("the prompt says `{word}`");
        selection.apply(project, settings, |rule| {
            if let Some(word) = rule.words.iter().find(|word| words::has(&lower_case, word)) {
                return Ok(Some(says(word)));
            }
            if let Some(pattern) = &rule.pattern
                && regex_lite::RegexBuilder::new(pattern)
                    .case_insensitive(true)
                    .build()
                    .context("pattern")?
                    .is_match(prompt)
            {
                return Ok(Some(format!("the prompt matches `{pattern}`")));
            }
            let paths = prompt.split(|character: char| character.is_whitespace() || "`'\"(),:@".contains(character));
            let paths =
                paths.map(|path| path.trim_end_matches(['.', '?', '!'])).filter(|path| path.contains(['/', '.']));
            matching_file(rule, paths.map(|path| project.relative(Path::new(path.trim_start_matches("./")))))
        });
        for (triggers, path) in BUILT_IN {
            if let Some(word) = triggers.iter().find(|word| words::has(&lower_case, word)) {
                selection.add(project, path, &says(word));
            }
        }
        selection
    }

    /// For the files, from the project's root, that a tool read or changed.
    pub fn for_files(project: &Project, settings: &Settings, files: &[&Path]) -> Self {
        let mut selection = Self::default();
        selection.apply(project, settings, |rule| matching_file(rule, files.iter().copied()));
        selection.documents.retain(|document| !files.contains(&Path::new(&document.path)));
        selection
    }

    fn apply(&mut self, project: &Project, settings: &Settings, reason: impl Fn(&Rule) -> Result<Option<String>>) {
        for (position, rule) in settings.rules.iter().enumerate() {
            match reason(rule) {
                Ok(Some(reason)) => rule.documents.iter().for_each(|path| self.add(project, path, &reason)),
                Ok(None) => {}
                Err(error) => self.errors.push(format!("context.rules.{position}: {error:#}")),
            }
        }
    }

    fn add(&mut self, project: &Project, path: &str, reason: &str) {
        let is_new = |path: &String| self.documents.iter().all(|document| document.path != *path);
        if let Some(path) = locate(project, path).filter(is_new) {
            self.documents.push(Document { path, reason: reason.to_owned(), detail: None });
        }
    }

    fn add_specs(&mut self, environment: &Environment, project: &Project, prompt: &str) -> Result<()> {
        let ids = tag::ids_named_in(prompt);
        if ids.is_empty() || !project.root.join(spec::FOLDER).is_dir() {
            return Ok(());
        }
        let mut chains =
            Index::refresh(environment, project)?.chains(project, &ids.iter().map(String::as_str).collect());
        let described = ids.iter().filter_map(|id| {
            let chain = chains.iter().position(|chain| chain.id == *id).map(|position| chains.swap_remove(position));
            describe(project, id, chain.as_ref())
        });
        self.documents.extend(described.take(MOST_SPECS));
        Ok(())
    }
}

fn describe(project: &Project, id: &str, chain: Option<&Chain>) -> Option<Document> {
    let [definitions, tests, code] = chain.map_or([&[][..]; 3], |chain| [&chain.spec[..], &chain.test, &chain.code]);
    // A folder may have more in its name than the id, as in `SPEC-AUTH-001-login`.
    let in_other_folder = || Spec::find(project, definitions.first()?.file.split('/').nth(2)?.strip_prefix("SPEC-")?);
    let spec = Spec::find(project, id).or_else(in_other_folder);
    let places = |matches: &[Match]| {
        if matches.is_empty() { "none".to_owned() } else { Match::places(matches, MOST_PLACES) }
    };
    let (path, state) = match spec {
        Some(spec) => {
            let title = spec.title.map(|title| format!(" \"{}\"", secrets::redact(&title))).unwrap_or_default();
            (spec.path, format!("SPEC {id}{title}, status {}", spec.status.as_deref().unwrap_or("unknown")))
        }
        None if definitions.is_empty() => (code.first().or(tests.first())?.file.clone(), format!("{id} has no SPEC")),
        None => (definitions[0].file.clone(), format!("SPEC {id}, status unknown")),
    };
    let detail = format!("{state}; tests: {}; code: {}", places(tests), places(code));
    Some(Document { path, reason: format!("the prompt names {id}"), detail: Some(detail) })
}

/// As in `.gitignore`, a glob without `/` matches at any depth, and one for a folder matches its content.
fn matching_file<'a>(rule: &Rule, files: impl Iterator<Item = &'a Path>) -> Result<Option<String>> {
    let mut files = files.filter(|file| file.is_relative()).peekable();
    if rule.files.is_empty() || files.peek().is_none() {
        return Ok(None);
    }
    let mut globs = ignore::gitignore::GitignoreBuilder::new(".");
    for glob in &rule.files {
        globs.add_line(None, glob.trim_start_matches("./")).context("files")?;
    }
    let globs = globs.build().context("files")?;
    Ok(files.find_map(|file| {
        let glob = globs.matched_path_or_any_parents(file, false);
        Some(format!("{} matches `{}`", file.display(), glob.inner().filter(|_| glob.is_ignore())?.original()))
    }))
}

/// `path` as it is spelled on disk, in whatever letter case, if it exists within the project.
fn locate(project: &Project, path: &str) -> Option<String> {
    let mut found = project.root.clone();
    for part in project.relative(Path::new(path)).components() {
        let exact = found.join(part);
        found = if exact.exists() { exact } else { in_any_case(&found, part.as_os_str())? };
    }
    // Settings apply before a project is trusted, so they cannot point the model outside it.
    let is_inside = files::resolve(&found).starts_with(&project.root) && found != project.root;
    let is_folder = found.metadata().ok()?.is_dir();
    (is_inside && (is_folder || !path.ends_with('/')))
        .then(|| format!("{}{}", project.relative(&found).display(), if is_folder { "/" } else { "" }))
}

fn in_any_case(folder: &Path, name: &std::ffi::OsStr) -> Option<PathBuf> {
    let names = std::fs::read_dir(folder).ok()?.flatten().map(|entry| entry.file_name());
    Some(folder.join(names.filter(|found| found.eq_ignore_ascii_case(name)).min()?))
}

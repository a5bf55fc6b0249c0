//! Whether a path is ignored, wherever in the project it lies.

use std::io;
use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};

use alfred_base::{Environment, files, sys};
use bstr::ByteSlice;
use foldhash::HashMap;

use super::patterns::Patterns;
use super::rules::Rules;
use crate::project::{GitFolders, Project};

/// The ignored paths of a project and of the repositories inside it. Making one costs nothing, and it
/// reads each file of rules once.
pub struct Ignored<'a> {
    rules: Arc<Rules<'a>>,
    /// By their paths from the project's root.
    folders: RwLock<HashMap<Vec<u8>, Arc<Folder<'a>>>>,
}

/// What decides about the paths directly in one folder.
#[derive(Clone)]
struct Folder<'a> {
    /// Of the innermost repository.
    rules: Arc<Rules<'a>>,
    /// Where, in a path from the project's root, the path within that repository starts.
    start: usize,
    /// Its `.gitignore` files down to here, each with the length of its folder's path.
    patterns: Vec<(usize, Arc<Patterns>)>,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Open,
    /// No rule can take that back for what lies in it: only the index can.
    MatchesRule,
    /// It is, or lies in, a repository that the one around it ignores.
    Hidden,
}

impl<'a> Ignored<'a> {
    pub fn new(environment: &'a Environment, project: &Project) -> Self {
        Self::of(Rules::new(environment, project.root.clone(), project.git.clone()))
    }

    /// For the folder `root`, by git's rules alone, without those that we add for our logs and installed packages.
    pub(crate) fn without_defaults(environment: &'a Environment, root: &Path, git: Option<GitFolders>) -> Self {
        let mut rules = Rules::new(environment, root.to_owned(), git);
        rules.has_defaults = false;
        Self::of(rules)
    }

    fn of(rules: Rules<'a>) -> Self {
        Self { rules: Arc::new(rules), folders: RwLock::default() }
    }

    /// Whether `path`, which starts at the project's root and need not exist, is ignored now.
    ///
    /// Inside a nested repository its own rules and index decide, unless the outer one ignores it whole.
    pub fn contains(&self, path: &Path, is_folder: bool) -> io::Result<bool> {
        let path = sys::bytes(path);
        if path.is_empty() {
            return Ok(false);
        }
        if path.split(|byte| *byte == b'/').any(|name| matches!(name, b"" | b"." | b"..")) {
            return Err(io::Error::other(format!("{} is not a plain path within the project", path.as_bstr())));
        }
        let folder = self.folder(parent(path))?;
        Ok(folder.matches(path, is_folder)?
            && (folder.state == State::Hidden || !folder.rules.is_tracked(&path[folder.start..], is_folder)?))
    }

    fn folder(&self, path: &[u8]) -> io::Result<Arc<Folder<'a>>> {
        if let Some(known) = self.folders.read().unwrap_or_else(PoisonError::into_inner).get(path) {
            return Ok(Arc::clone(known));
        }
        let mut folder = match path {
            [] => Folder::root(Arc::clone(&self.rules), 0),
            _ => self.folder(parent(path))?.enter(path)?,
        };
        if folder.state == State::Open {
            let within = path.get(folder.start..).unwrap_or_default();
            let patterns = folder.rules.patterns_in(within)?;
            folder.patterns.extend((!patterns.is_empty()).then(|| (within.len(), Arc::new(patterns))));
        }
        let mut folders = self.folders.write().unwrap_or_else(PoisonError::into_inner);
        Ok(Arc::clone(folders.entry(path.to_owned()).or_insert(Arc::new(folder))))
    }
}

impl<'a> Folder<'a> {
    fn root(rules: Arc<Rules<'a>>, start: usize) -> Self {
        Self { rules, start, patterns: Vec::new(), state: State::Open }
    }

    fn matches(&self, path: &[u8], is_folder: bool) -> io::Result<bool> {
        let nearest_first = self.patterns.iter().rev().map(|(folder, patterns)| (*folder, &**patterns));
        Ok(self.state != State::Open || self.rules.decide(nearest_first, &path[self.start..], is_folder)?)
    }

    /// The folder at `path`, which lies directly in this one, less its own `.gitignore`.
    fn enter(&self, path: &[u8]) -> io::Result<Self> {
        if self.state == State::Hidden {
            return Ok(self.clone());
        }
        let (within, matches) = (&path[self.start..], self.matches(path, true)?);
        let root = self.rules.root.join(sys::path(within));
        let state = match repository_at(&root)? {
            // Git goes on into a folder whose files it tracks, even if that has become a repository.
            Some(git) if !self.rules.tracks_content_of(within)? => {
                if !matches || self.rules.is_tracked(within, true)? {
                    let mut rules = Rules::new(self.rules.environment, root, Some(git));
                    rules.has_defaults = self.rules.has_defaults;
                    return Ok(Self::root(Arc::new(rules), path.len() + 1));
                }
                State::Hidden
            }
            _ if matches => State::MatchesRule,
            _ => State::Open,
        };
        Ok(Self { state, ..self.clone() })
    }
}

/// A `.git` that leads to no HEAD makes no repository.
fn repository_at(root: &Path) -> io::Result<Option<GitFolders>> {
    let Some(git) = GitFolders::at(root) else {
        return Ok(None);
    };
    Ok(files::if_present(git.private.join("HEAD").symlink_metadata())?.map(|_| git))
}

fn parent(path: &[u8]) -> &[u8] {
    &path[..path.rfind_byte(b'/').unwrap_or(0)]
}

//! Git's ignore rules and its list of tracked paths, each loaded only if a walk comes to need it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustix::fs::CWD;

use crate::project::GitFolders;
use crate::stamp::Stamp;
use crate::{Environment, process};

/// Never the user's work, so left out even where no rule says so: outside git, and within an ignored
/// folder that is saved.
pub(crate) const INSTALLED: [&str; 3] = ["node_modules", ".venv", "__pycache__"];

/// Chains write here between and during steps.
const OWN_LOGS: &str = "/.claude/logs/";

/// The rules that hold for one working tree, and end at the edge of a repository inside it.
pub(crate) struct Rules<'a> {
    environment: &'a Environment,
    root: PathBuf,
    git: Option<GitFolders>,
    excludes: OnceLock<Gitignore>,
    /// The output of `git ls-files -z`, and where each path in it starts.
    tracked: OnceLock<(Vec<u8>, Vec<usize>)>,
}

/// Stamps of what decides a working tree's verdicts, its `.gitignore` files aside.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Basis {
    pub(crate) rules: Stamp,
    pub(crate) index: Stamp,
}

/// The `.gitignore` files from one folder up to the root.
pub(crate) struct FolderRules<'a> {
    parent: Option<&'a FolderRules<'a>>,
    /// From the working tree's root.
    folder: &'a [u8],
    matcher: OnceLock<Gitignore>,
}

impl<'a> Rules<'a> {
    pub(crate) fn new(environment: &'a Environment, root: PathBuf, git: Option<GitFolders>) -> Self {
        Self { environment, root, git, excludes: OnceLock::new(), tracked: OnceLock::new() }
    }

    pub(crate) fn basis(&self, now: SystemTime) -> Basis {
        let Some(git) = &self.git else {
            return Basis { rules: Stamp::MISSING, index: Stamp::MISSING };
        };
        let sources = [git.common.join("info/exclude"), self.environment.home.join(".config/git/ignore")];
        let stamps = sources.map(|source| Stamp::at(CWD, source, now));
        Basis {
            rules: if stamps.contains(&Stamp::UNSETTLED) { Stamp::UNSETTLED } else { Stamp::of_value(stamps) },
            index: Stamp::at(CWD, git.private.join("index"), now),
        }
    }

    /// Whether the nearest rule that speaks of `path` ignores it.
    pub(crate) fn matches(&self, folders: Option<&FolderRules<'_>>, path: &[u8], is_folder: bool) -> bool {
        let root = &self.root;
        let nearest_first = std::iter::successors(folders, |rules| rules.parent).map(|rules| {
            let file = || root.join(OsStr::from_bytes(rules.folder)).join(".gitignore");
            (rules.matcher.get_or_init(|| matcher([file()], &[])), &path[rules.folder.len()..])
        });
        let excludes = std::iter::once_with(|| (self.excludes.get_or_init(|| self.load_excludes()), path));
        nearest_first
            .chain(excludes)
            .map(|(matcher, path)| matcher.matched(OsStr::from_bytes(path.trim_start_with(|c| c == '/')), is_folder))
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }

    /// Whether git ignores the file at `path` now, for use outside a walk.
    pub(crate) fn ignores(&self, path: &Path) -> bool {
        let path = path.as_os_str().as_bytes();
        self.ignores_from(None, path, 0) && !self.is_tracked(path, false)
    }

    fn ignores_from(&self, parent: Option<&FolderRules<'_>>, path: &[u8], start: usize) -> bool {
        let rules = FolderRules::new(parent, &path[..start.saturating_sub(1)]);
        match path[start..].find_byte(b'/').map(|length| start + length) {
            None => self.matches(Some(&rules), path, false),
            Some(end) => {
                self.matches(Some(&rules), &path[..end], true) || self.ignores_from(Some(&rules), path, end + 1)
            }
        }
    }

    /// Whether the index has `path`, or for a folder anything beneath it.
    pub(crate) fn is_tracked(&self, path: &[u8], is_folder: bool) -> bool {
        let (paths, starts) = self.tracked.get_or_init(|| self.load_tracked());
        let has_prefix = |end: &[u8]| {
            let prefix = [path, end].concat();
            let first = starts.partition_point(|start| paths[*start..] < prefix[..]);
            starts.get(first).is_some_and(|start| paths[*start..].starts_with(&prefix))
        };
        has_prefix(b"\0") || is_folder && has_prefix(b"/")
    }

    fn load_excludes(&self) -> Gitignore {
        match &self.git {
            Some(git) => {
                let global = ignore::gitignore::gitconfig_excludes_path();
                matcher(global.into_iter().chain([git.common.join("info/exclude")]), &[OWN_LOGS])
            }
            None => matcher([], &[&INSTALLED[..], &[OWN_LOGS]].concat()),
        }
    }

    /// Git reads a large index faster than libgit2 does, and a split or sparse one at all.
    fn load_tracked(&self) -> (Vec<u8>, Vec<usize>) {
        let list = |_| process::git(&self.root).args(["-c", "safe.directory=*", "ls-files", "-z"]).output().ok();
        let paths = self.git.as_ref().and_then(list).map(|output| output.stdout).unwrap_or_default();
        let starts = std::iter::once(0).chain(memchr::memchr_iter(0, &paths).map(|end| end + 1));
        let starts = starts.filter(|start| *start < paths.len()).collect();
        (paths, starts)
    }
}

impl<'a> FolderRules<'a> {
    pub(crate) fn new(parent: Option<&'a FolderRules<'a>>, folder: &'a [u8]) -> Self {
        Self { parent, folder, matcher: OnceLock::new() }
    }
}

/// Rules that cannot be read ignore nothing, so more is saved and never less.
fn matcher(files: impl IntoIterator<Item = PathBuf>, lines: &[&str]) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for file in files.into_iter().filter(|file| file.is_file()) {
        builder.add(file);
    }
    for line in lines {
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

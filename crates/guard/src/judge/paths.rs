//! Turns a path with wildcards, unknown parts and symlinks into the real paths that it stands for.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use alfred_base::files::resolve;
use alfred_core::rebuildable::{is_tool_name, is_usual_name};

use crate::limits::MAX_ENTRIES;
use crate::search::{Evaluation, Search};
use crate::value::{self, FOUND, NAME, STAR, STAR_WITH_HIDDEN, UNTRACKED};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Target {
    pub(super) path: PathBuf,
    pub(super) extent: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    Whole,
    /// Some things beneath the path, not known by name.
    Some,
    /// Possibly everything beneath the path, except a repository's history.
    Contents,
}

pub(super) struct Resolver<'a> {
    searches: &'a [Search],
    /// Searches are followed only here. Anywhere else the verdict is the same for every match.
    project: &'a Path,
    /// The symlinks that the command has made so far, and where they lead.
    pub(super) links: Vec<(PathBuf, PathBuf)>,
    /// Whether a folder that a search matches stands for everything in it.
    pub(super) takes_trees: bool,
    entries_left: usize,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(searches: &'a [Search], project: &'a Path) -> Self {
        Self { searches, project, links: Vec::new(), takes_trees: true, entries_left: MAX_ENTRIES }
    }

    /// Whether one more folder entry may be read.
    pub(super) fn may_read(&mut self) -> bool {
        self.entries_left = self.entries_left.saturating_sub(1);
        self.entries_left > 0
    }

    /// Whether `path` ends in a search that matches only names which are `wanted`.
    pub(super) fn finds_only(&self, path: &str, wanted: fn(&str) -> bool) -> bool {
        self.search_named(value::base_name(path)).is_some_and(|search| search.test.matches_only(wanted))
    }

    fn search_named(&self, name: &str) -> Option<&'a Search> {
        self.searches.get(name.strip_prefix(FOUND)?.strip_suffix(FOUND)?.parse::<usize>().ok()?)
    }

    /// The targets of an absolute `path`, in which an unset variable counts as empty.
    pub(super) fn targets(&mut self, path: &str, follows_last: bool) -> Vec<Target> {
        let path = value::without_unset(path);
        let mut names = path.split('/').skip(1).peekable();
        let (mut found, mut current) = (Vec::new(), vec![PathBuf::from("/")]);
        while let Some(name) = names.next() {
            let is_last = names.peek().is_none();
            let follows = follows_last || !is_last;
            let mut next = Vec::new();
            for folder in current {
                if value::is_known(name) {
                    next.push(self.descend(folder, name.as_ref(), follows));
                    continue;
                }
                let (entries, rest) = self.entries(&folder, name, is_last);
                next.extend(entries.iter().map(|entry| self.descend(folder.clone(), entry.as_os_str(), follows)));
                found.extend(rest.map(|extent| Target { path: folder, extent }));
            }
            current = next;
        }
        found.extend(current.into_iter().map(|path| Target { path, extent: Extent::Whole }));
        found
    }

    fn descend(&self, mut path: PathBuf, name: &OsStr, follows: bool) -> PathBuf {
        match name.as_encoded_bytes() {
            b"" | b"." => return path,
            b".." => {
                path.pop();
                return path;
            }
            _ => path.push(name),
        }
        match self.links.iter().rfind(|(link, _)| *link == path) {
            Some((_, target)) if follows => target.clone(),
            _ if follows && path.is_symlink() => resolve(&path),
            _ => path,
        }
    }

    /// What a name with marks stands for in `folder`: paths beneath it, and what cannot be listed.
    fn entries(&mut self, folder: &Path, name: &str, is_last: bool) -> (Vec<PathBuf>, Option<Extent>) {
        let listed = match self.search_named(name) {
            Some(search) if folder.starts_with(self.project) => self.search(folder, search),
            None if name.chars().eq([UNTRACKED]) => None,
            None if name.chars().count() > 1 && name.chars().all(|mark| matches!(mark, STAR | STAR_WITH_HIDDEN)) => {
                self.at_any_depth(folder, name.starts_with(STAR_WITH_HIDDEN), is_last)
            }
            None if !name.contains(FOUND) && (!is_last || !name.chars().eq([NAME])) => self.matching(folder, name),
            _ => Some(Vec::new()),
        };
        match listed {
            Some(entries) if entries.is_empty() => (entries, Some(Extent::Some)),
            Some(entries) => (entries, None),
            None => (Vec::new(), Some(Extent::Contents)),
        }
    }

    fn matching(&mut self, folder: &Path, name: &str) -> Option<Vec<PathBuf>> {
        let pattern = value::pattern(name)?;
        let matches_hidden = name.starts_with(['.', STAR_WITH_HIDDEN]);
        let mut matches = Vec::new();
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            self.may_read().then_some(())?;
            let entry = entry.file_name();
            let text = entry.to_string_lossy();
            if (matches_hidden || !text.starts_with('.')) && pattern.matches(&text) {
                matches.push(entry.into());
            }
        }
        matches.sort();
        Some(matches)
    }

    /// `**`, as zsh and bash's `globstar` read it: `folder` and all folders in it or, at the end, all that it holds.
    fn at_any_depth(&mut self, folder: &Path, matches_hidden: bool, is_last: bool) -> Option<Vec<PathBuf>> {
        let mut matches = Vec::from_iter((!is_last).then(PathBuf::new));
        let mut walk = walkdir::WalkDir::new(folder).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            self.may_read().then_some(())?;
            let Ok(entry) = entry else { continue };
            let name = entry.file_name().to_string_lossy();
            let is_seen = matches_hidden || !name.starts_with('.');
            if is_seen && (is_last || (!entry.file_type().is_file() && entry.path().is_dir())) {
                matches.push(entry.path().strip_prefix(folder).ok()?.to_owned());
            }
            if entry.file_type().is_dir() && (!is_seen || is_cache(&name) || (is_last && self.takes_trees)) {
                walk.skip_current_dir();
            }
        }
        Some(matches)
    }

    fn search(&mut self, folder: &Path, search: &Search) -> Option<Vec<PathBuf>> {
        let mut matches = Vec::new();
        let mut walk = walkdir::WalkDir::new(folder).max_depth(search.max_depth).into_iter();
        while let Some(entry) = walk.next() {
            self.may_read().then_some(())?;
            let Ok(entry) = entry else { continue };
            let relative = entry.path().strip_prefix(folder).ok()?;
            let Evaluation { matched, pruned, .. } = search.evaluate(&entry, relative);
            // History counts as matched only if it certainly is. `rm` refuses `.`, but not what is in it.
            let is_history = relative.iter().any(|name| name == ".git");
            let is_taken = matched.is_some_and(|certain| certain || !is_history)
                && (entry.depth() > 0 || entry.file_type().is_file());
            if is_taken {
                matches.push(relative.to_owned());
            }
            let is_skipped = entry.depth() > 0 && is_cache(&entry.file_name().to_string_lossy());
            if entry.file_type().is_dir()
                && (pruned || is_skipped || (is_taken && self.takes_trees && matched == Some(true)))
            {
                walk.skip_current_dir();
            }
        }
        Some(matches)
    }
}

/// Whether only a tool gives a folder this name. People keep their own files in `out` and `build` too.
pub(super) fn is_cache(name: &str) -> bool {
    is_tool_name(name.as_bytes()) || is_usual_name(name.as_bytes()) && name.starts_with(['.', '_'])
}

//! Decides which paths a walk saves.

use std::io;
use std::path::PathBuf;

use alfred_base::sys;
use anyhow::{Context, Result};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::visit::Inherited;
use crate::checkpoint::entry::Entry;
use crate::checkpoint::store::Census;
use crate::checkpoint::{Gap, Settings};
use crate::{log_file, rebuildable};

/// The temporary file of a restore, which a kill may leave behind.
pub(crate) const RESTORE_TEMPORARY: &str = ".alfred-restore.tmp";

/// Other working trees and submodules have git folders of their own, which are saved as such.
const NOT_GIT_STATE: [&[u8]; 3] = [b"modules", b"worktrees", b"fsmonitor--daemon"];
/// Where git's extensions keep file contents.
const CONTENT_STORES: [&[u8]; 2] = [b"lfs", b"annex"];

#[derive(Clone, Copy)]
pub(crate) enum Policy<'a> {
    /// All of the project but its rebuildable folders.
    WorkingTree(&'a Choices<'a>),
    GitFolder,
    /// A path that a call names, in the project or not.
    Named,
}

/// What the settings and the last census say of the project's paths.
pub(crate) struct Choices<'a> {
    settings: &'a Settings,
    include: Gitignore,
    exclude: Gitignore,
    pub(super) census: &'a Census,
    /// Our state folder, if it is in the project.
    own_state: Option<PathBuf>,
}

/// A path up for decision.
pub(super) struct Candidate<'a> {
    pub(super) path: &'a [u8],
    pub(super) name: &'a [u8],
    pub(super) is_folder: bool,
}

impl<'a> Choices<'a> {
    pub(crate) fn new(settings: &'a Settings, census: &'a Census, own_state: Option<PathBuf>) -> Result<Self> {
        let matcher = |patterns: &[String], key: &str| {
            let mut builder = GitignoreBuilder::new(".");
            let added = patterns.iter().try_for_each(|pattern| builder.add_line(None, plain(pattern)).map(drop));
            added.and_then(|()| builder.build()).with_context(|| format!("correct the pattern in checkpoints.{key}"))
        };
        let (include, exclude) = (matcher(&settings.include, "include")?, matcher(&settings.exclude, "exclude")?);
        Ok(Self { settings, include, exclude, census, own_state })
    }

    /// Changes with whatever would change a verdict that is cached.
    pub(super) fn salt(&self) -> impl std::hash::Hash {
        (&self.settings.include, &self.settings.exclude, &self.own_state)
    }
}

/// People write `./data` for what `.gitignore` spells `/data`.
fn plain(pattern: &str) -> &str {
    pattern.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(pattern)
}

impl Policy<'_> {
    /// Whether `name` in `folder` is left out without a trace.
    pub(super) fn omits(self, folder: &[u8], name: &[u8]) -> bool {
        name == RESTORE_TEMPORARY.as_bytes()
            || match (self, folder) {
                (Self::WorkingTree(_), b"") => name == b".git",
                // Objects are linked. Only the file that names another repository's is saved.
                (Self::GitFolder, b"objects") => name != b"info",
                (Self::GitFolder, b"objects/info") => name != b"alternates",
                (Self::GitFolder, _) => name.ends_with(b".lock") || folder.is_empty() && NOT_GIT_STATE.contains(&name),
                _ => false,
            }
    }

    /// Why the path is not saved, as far as that can be told without looking into it.
    pub(super) fn gap(self, candidate: &Candidate<'_>, flags: u8, inherited: &Inherited<'_>) -> Option<Gap> {
        let Candidate { path, name, is_folder } = *candidate;
        let as_path = sys::path(path);
        let choices = match self {
            Self::GitFolder => return CONTENT_STORES.contains(&path).then_some(Gap::ContentStore),
            _ if is_folder && name == b".git" => return Some(Gap::Repository),
            Self::Named => return (is_folder && rebuildable::is_tool_name(name)).then_some(Gap::Rebuildable),
            Self::WorkingTree(choices) => choices,
        };
        let beside = inherited.siblings.iter().map(|(name, _)| *name).chain((path == name).then_some(&b".git"[..]));
        if path == log_file::FOLDER.as_bytes() || choices.own_state.as_deref() == Some(as_path) {
            Some(Gap::Special)
        } else if is_folder && choices.census.crowded.iter().any(|crowded| **crowded == *as_path) {
            Some(Gap::Crowded)
        } else if self.includes(path, is_folder) {
            None
        } else if is_folder && flags & Entry::IGNORED != 0 && rebuildable::is_so_named(name, beside) {
            Some(Gap::Rebuildable)
        } else if choices.exclude.matched(as_path, is_folder).is_ignore() {
            Some(Gap::Excluded)
        } else {
            inherited.left_out
        }
    }

    pub(super) fn includes(self, path: &[u8], is_folder: bool) -> bool {
        matches!(self, Self::WorkingTree(choices) if choices.include.matched(sys::path(path), is_folder).is_ignore())
    }

    /// Whether the settings include something that they spell as beneath `folder`.
    pub(super) fn includes_beneath(self, folder: &[u8]) -> bool {
        let is_beneath = |pattern: &String| {
            let rest = plain(pattern).trim_matches('/').as_bytes().strip_prefix(folder);
            rest.is_some_and(|rest| rest.starts_with(b"/"))
        };
        matches!(self, Self::WorkingTree(choices) if choices.settings.include.iter().any(is_beneath))
    }
}

impl Inherited<'_> {
    /// The flags that say how git sees the path. `matches_rule` is given if it is already known.
    pub(super) fn standing(&self, candidate: &Candidate<'_>, matches_rule: Option<bool>) -> io::Result<u8> {
        let Some((rules, start)) = self.repository.filter(|_| self.standing & Entry::IGNORED == 0) else {
            return Ok(self.standing);
        };
        let (path, is_folder) = (&candidate.path[start..], candidate.is_folder);
        let matches = self.standing & Entry::MATCHES_RULE != 0
            || matches_rule.unwrap_or_else(|| rules.matches(self.rules, path, is_folder));
        let is_ignored = matches && !rules.is_tracked(path, is_folder)?;
        Ok(self.standing | if matches { Entry::MATCHES_RULE } else { 0 } | if is_ignored { Entry::IGNORED } else { 0 })
    }
}

//! A repository's refs and stash, and reading them from a saved git folder.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use git2::{ErrorCode, RepositoryOpenFlags};

use super::{Repository, SavedGit};
use crate::checkpoint::entry::Kind;
use crate::checkpoint::snapshot::Difference;

const REF_FILES: [&str; 5] = ["HEAD", "packed-refs", "refs", "reftable", "logs/refs/stash"];
/// The refs of an operation in progress. They are files, or lie in the reftable.
pub(super) const PROGRESS_REFS: [&str; 8] = [
    "BISECT_EXPECTED_REV",
    "BISECT_HEAD",
    "CHERRY_PICK_HEAD",
    "MERGE_AUTOSTASH",
    "NOTES_MERGE_PARTIAL",
    "NOTES_MERGE_REF",
    "REBASE_HEAD",
    "REVERT_HEAD",
];

/// Beneath `refs/`, what each worktree has for itself.
const PRIVATE_REFS: [&str; 3] = ["refs/bisect/", "refs/rewritten/", "refs/worktree/"];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Refs {
    /// HEAD, branches and tags, each an object id or `ref: NAME`.
    pub(super) targets: BTreeMap<String, String>,
    /// Each entry's commit and message, oldest first.
    pub(super) stash: Vec<(String, String)>,
    /// The refs that a guest sees, and that its host answers for.
    hosts: BTreeMap<String, String>,
    /// The folder of each remote's tracking refs.
    remotes: BTreeSet<String>,
}

impl Refs {
    pub(crate) fn head_commit(&self) -> Option<&str> {
        let head = self.targets.get("HEAD")?;
        let tip = |branch| self.targets.get(branch).or(self.hosts.get(branch));
        Some(head.strip_prefix("ref: ").map_or(Some(head), tip)?)
    }

    /// These refs, less the changes since `earlier` that are somebody else's or that no undo takes back.
    ///
    /// A tracking ref mirrors a remote, so it only comes back if deleted, and goes if its remote does.
    /// Jujutsu's refs keep the commits that it knows from being collected.
    pub(super) fn changed_by_call(mut self, earlier: &Self, repository: &Repository) -> Self {
        let is_of_new_remote = |name: &str| self.remotes.difference(&earlier.remotes).any(|new| name.starts_with(new));
        self.targets.retain(|name, target| {
            let is_upkeep =
                name.starts_with("refs/jj/") || name.starts_with("refs/remotes/") && !is_of_new_remote(name);
            match earlier.targets.get(name) {
                Some(old) if is_upkeep => target.clone_from(old),
                _ => return !is_upkeep,
            }
            true
        });
        self.targets.retain(|name, _| !repository.leaves_ref(name));
        let foreign = earlier.targets.iter().filter(|(name, _)| repository.leaves_ref(name));
        self.targets.extend(foreign.map(|(name, target)| (name.clone(), target.clone())));
        if repository.leaves_ref("refs/stash") {
            self.stash.clone_from(&earlier.stash);
        }
        self
    }

    /// What happens to each ref on the way to `other`, in words.
    pub(super) fn differences(&self, other: &Self) -> Vec<String> {
        let names = self.targets.keys().chain(other.targets.keys().filter(|name| !self.targets.contains_key(*name)));
        let moved = names.filter(|name| self.targets.get(*name) != other.targets.get(*name));
        let verb = |name: &String| match (self.targets.contains_key(name), other.targets.contains_key(name)) {
            (false, _) => "created",
            (_, false) => "deleted",
            _ => "moved",
        };
        let stash = (self.stash != other.stash)
            .then(|| format!("stash (from {} entries to {})", self.stash.len(), other.stash.len()));
        moved.map(|name| format!("{} {}", describe_ref(name), verb(name))).chain(stash).collect()
    }
}

/// The change in words, if `file` is HEAD or a branch that has a file of its own before and after. After a commit
/// that is so, and it spares laying all refs out.
pub(super) fn moved_ref(file: &Difference) -> Option<String> {
    let (before, after) = file.before.zip(file.after)?;
    let is_ref = file.path == Path::new("HEAD") || file.path.starts_with("refs/heads");
    let has_moved = is_ref && (before.kind, after.kind) == (Kind::File, Kind::File) && before.id != after.id;
    Some(format!("{} moved", describe_ref(file.path.to_str().filter(|_| has_moved)?)))
}

pub(super) fn describe_ref(name: &str) -> String {
    name.replacen("refs/heads/", "branch ", 1).replacen("refs/tags/", "tag ", 1)
}

impl SavedGit<'_> {
    pub(crate) fn refs(&self) -> Result<Refs> {
        let folder = self.lay_out(is_ref_file)?;
        let settings = folder.path().join(if self.snapshot.common.is_some() { "common" } else { "private" });
        let mut refs = Refs { remotes: prepare_settings(&settings.join("config"))?, ..Refs::default() };
        // `open_bare` never takes a folder for a worktree's, and so would miss that one's own reftable.
        let flags = RepositoryOpenFlags::BARE | RepositoryOpenFlags::NO_SEARCH | RepositoryOpenFlags::NO_DOTGIT;
        let repository = git2::Repository::open_ext(folder.path().join("private"), flags, [] as [&OsStr; 0])
            .context("cannot read the saved refs")?;
        let in_progress = PROGRESS_REFS.iter().map(|name| repository.find_reference(name));
        let in_progress =
            in_progress.filter(|found| !matches!(found, Err(error) if error.code() == ErrorCode::NotFound));
        for reference in repository.references()?.chain([repository.find_reference("HEAD")]).chain(in_progress) {
            let reference = reference.context("cannot read a saved ref")?;
            let name = reference.name_bytes().to_str_lossy().into_owned();
            let target = match (reference.target(), reference.symbolic_target_bytes()) {
                (_, Some(branch)) => format!("ref: {}", branch.to_str_lossy()),
                (target, None) => target.map(|id| id.to_string()).unwrap_or_default(),
            };
            let is_private = name == "HEAD"
                || PROGRESS_REFS.contains(&name.as_str())
                || PRIVATE_REFS.iter().any(|folder| name.starts_with(folder));
            if self.repository.is_guest && !is_private {
                refs.hosts.insert(name, target);
            } else if name == "refs/stash" {
                for entry in repository.reflog(&name)?.iter().rev() {
                    let (commit, message) = (entry.id_new().to_string(), entry.message_bytes().unwrap_or_default());
                    refs.stash.push((commit, message.to_str_lossy().into_owned()));
                }
            } else if is_private || name.starts_with("refs/") && !name.starts_with("refs/prefetch/") {
                refs.targets.insert(name, target);
            }
        }
        Ok(refs)
    }
}

pub(super) fn is_ref_file(path: &Path) -> bool {
    REF_FILES.iter().chain(&PROGRESS_REFS).any(|file| path.starts_with(file)) && !path.starts_with("refs/prefetch")
}

/// Returns the folders of the remotes' tracking refs, and takes the extensions that have no bearing on
/// refs out of the settings `file`, since libgit2 refuses those that it does not know.
fn prepare_settings(file: &Path) -> Result<BTreeSet<String>> {
    let mut settings = git2::Config::open(file)?;
    let mut names = Vec::new();
    settings.entries(None)?.for_each(|entry| names.push(entry.name_bytes().to_str_lossy().into_owned()))?;
    names.sort();
    names.dedup();
    for name in &names {
        if name.strip_prefix("extensions.").is_some_and(|name| !["objectformat", "refstorage"].contains(&name)) {
            settings.remove_multivar(name, ".*")?;
        }
    }
    let remotes = names.iter().filter_map(|name| name.strip_prefix("remote.")?.strip_suffix(".url"));
    Ok(remotes.map(|remote| format!("refs/remotes/{remote}/")).collect())
}

//! The entries of git's index, and reading them from a saved git folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use alfred_base::cache_file;
use anyhow::{Context, Result};
use bstr::ByteSlice;
use twox_hash::XxHash3_64;

use super::{Repository, SavedGit};
use crate::checkpoint::snapshot::Snapshot;
use crate::checkpoint::store::ObjectId;
use crate::git_info::ask;
use crate::git_info::index::Index;
use crate::project::GitFolders;

/// The mode of a submodule's commit.
pub(crate) const GITLINK: i32 = 0o160_000;
/// Pairs of numbers, oldest first: a digest of the ids of index files, and what was found out about them.
const CACHE: &str = "index-digests.1";
const MOST_CACHED: usize = 4096;

/// Stands for the digest of an index that only git can read.
const UNKNOWN: u64 = 0;
const UNREADABLE: &str = "cannot read the saved index";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct IndexEntry {
    pub(crate) mode: i32,
    /// In hexadecimal, by the repository's hash function.
    pub(crate) id: String,
    /// Which side of a conflict it is, or zero.
    pub(crate) stage: u8,
    pub(crate) skip_worktree: bool,
    pub(crate) assume_unchanged: bool,
    /// `git add -N` has made it.
    pub(crate) intent_to_add: bool,
}

/// Each path has one entry, or one for each side of its conflict.
pub(super) type IndexEntries = BTreeMap<Vec<u8>, Vec<IndexEntry>>;

impl IndexEntry {
    /// A line of `git ls-files -v --stage -z`, with its path.
    fn parse(line: &[u8]) -> Option<(&[u8], Self)> {
        let (facts, path) = line.split_once_str("\t")?;
        let [tag, mode, id, stage] = facts.to_str().ok()?.split(' ').collect::<Vec<_>>().try_into().ok()?;
        let (mode, id, stage) = (i32::from_str_radix(mode, 8).ok()?, id.to_owned(), stage.parse().ok()?);
        let (skip_worktree, assume_unchanged) = (tag.eq_ignore_ascii_case("s"), tag.starts_with(char::is_lowercase));
        Some((path, Self { mode, id, stage, skip_worktree, assume_unchanged, intent_to_add: false }))
    }

    /// A line for `git update-index -z --index-info`, which takes none of the flags.
    pub(crate) fn line(&self, path: &[u8]) -> Vec<u8> {
        [format!("{:o} {} {}\t", self.mode, self.id, self.stage).as_bytes(), path, b"\0"].concat()
    }
}

impl SavedGit<'_> {
    pub(crate) fn index(&self) -> Result<IndexEntries> {
        let folder = self.lay_out(is_index_file)?;
        let (Repository { folders, histories, .. }, private) = (&self.repository, folder.path().join("private"));
        let objects = [folders.common.join("objects"), histories[0].clone()].into_iter().find(|folder| folder.exists());
        let objects = objects.unwrap_or_else(|| private.join("objects"));
        let git = |arguments: &[&str]| {
            let mut git =
                ask::command(folder.path(), &GitFolders { private: private.clone(), common: private.clone() });
            ask::output(git.env("GIT_OBJECT_DIRECTORY", &objects).args(arguments), b"").context(UNREADABLE)
        };
        let mut entries = IndexEntries::new();
        for line in git(&["ls-files", "-v", "--stage", "-z"])?.split_str("\0").filter(|line| !line.is_empty()) {
            let (path, entry) = IndexEntry::parse(line).context(UNREADABLE)?;
            entries.entry(path.to_vec()).or_default().push(entry);
        }
        // What `git add -N` has made is listed as an empty file, and only a diff can leave it out.
        let empty_id = git(&["hash-object", "--stdin"])?;
        let is_empty = |entry: &IndexEntry| entry.stage == 0 && entry.id.as_bytes() == empty_id.trim();
        if entries.values().any(|sides| is_empty(&sides[0])) {
            let nothing = git(&["hash-object", "-t", "tree", "--stdin"])?;
            let diff = ["diff-index", "--cached", "--ita-invisible-in-index", "--name-only", "-z"];
            let staged = git(&[&diff[..], &[nothing.trim().to_str()?]].concat())?;
            let staged: BTreeSet<&[u8]> = staged.split_str("\0").collect();
            for (path, sides) in &mut entries {
                sides[0].intent_to_add = is_empty(&sides[0]) && !staged.contains(&path[..]);
            }
        }
        Ok(entries)
    }

    /// Git rewrites the index whenever it looks at the working tree, so most that differ in their bytes do.
    pub(super) fn stages_the_same_as(&self, other: &Self) -> Result<bool> {
        let ask_git = || Ok(self.index()? == other.index()?);
        let (Some(ours), Some(theirs)) = (self.index_file()?, other.index_file()?) else {
            return ask_git();
        };
        let digest =
            |id| self.remembered(&[id], || Ok(Index::digest(self.reader.objects.read(id)?).unwrap_or(UNKNOWN)));
        match [digest(ours)?, digest(theirs)?] {
            [UNKNOWN, _] | [_, UNKNOWN] => Ok(self.remembered(&[ours, theirs], || ask_git().map(u64::from))? == 1),
            [ours, theirs] => Ok(ours == theirs),
        }
    }

    fn index_file(&self) -> Result<Option<ObjectId>> {
        let file = self.reader.find(&Snapshot::of_tree(self.snapshot.private), Path::new("index"))?;
        Ok(file.filter(|file| file.gap().is_none()).map(|file| file.id))
    }

    fn remembered(&self, ids: &[ObjectId], work_out: impl FnOnce() -> Result<u64>) -> Result<u64> {
        let key = XxHash3_64::oneshot(&ids.iter().flat_map(|id| id.0).collect::<Vec<u8>>());
        let path = self.reader.objects.folder.join(CACHE);
        let mut known = cache_file::read_numbers(&path);
        if let Some([_, value]) = known.as_chunks().0.iter().find(|[known, _]| *known == key) {
            return Ok(*value);
        }
        let value = work_out()?;
        known.extend([key, value]);
        cache_file::write_numbers(&path, &known[known.len().saturating_sub(2 * MOST_CACHED)..]);
        Ok(value)
    }
}

pub(super) fn is_index_file(path: &Path) -> bool {
    path == Path::new("index") || path.to_string_lossy().starts_with("sharedindex.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_gives_the_flags() {
        for (tag, flags) in [("H", [false, false]), ("h", [false, true]), ("S", [true, false]), ("s", [true, true])] {
            let entry = IndexEntry::parse(format!("{tag} 100644 ab 0\tfile").as_bytes()).unwrap().1;
            assert_eq!([entry.skip_worktree, entry.assume_unchanged], flags, "{tag}");
        }
    }

    #[test]
    fn an_entry_goes_back_to_git_as_it_was_listed() {
        let (path, entry) = IndexEntry::parse(b"M 160000 ab 2\ta b\t\xff").unwrap();
        assert_eq!((entry.mode, entry.stage), (GITLINK, 2));
        assert_eq!(entry.line(path), b"160000 ab 2\ta b\t\xff\0");
    }

    #[test]
    fn a_line_of_another_shape_is_refused() {
        for line in ["H 100644 ab 0", "100644 ab 0\ta", "H 100644 ab 0 0\ta", "H 100698 ab 0\ta", "H 100644 ab x\ta"] {
            assert_eq!(IndexEntry::parse(line.as_bytes()), None, "{line}");
        }
    }
}

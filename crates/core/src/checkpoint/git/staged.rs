//! Tells whether two saved indexes stage the same. Git rewrites the index whenever it looks at the
//! working tree, so most that differ in their bytes do.

use std::path::Path;

use alfred_base::cache_file;
use anyhow::Result;
use twox_hash::XxHash3_64;

use super::saved::SavedGit;
use crate::checkpoint::snapshot::Snapshot;
use crate::checkpoint::store::ObjectId;
use crate::git_info::index::Index;

/// Pairs of numbers, oldest first: a digest of the ids of index files, and what was found out about them.
const CACHE: &str = "index-digests.1";
const MOST_CACHED: usize = 4096;

/// Stands for the digest of an index that only git can read.
const UNKNOWN: u64 = 0;

impl SavedGit<'_> {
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
        let path = self.checkpoints.folder.join(CACHE);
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

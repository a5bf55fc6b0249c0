//! Finds what an undo takes out of files that the user has since staged, and would still commit.

use alfred_base::{process, sys};
use anyhow::Result;
use bstr::ByteSlice;
use jiff::Timestamp;

use super::Skipped;
use crate::checkpoint::Checkpoints;
use crate::checkpoint::snapshot::Difference;

impl Checkpoints<'_> {
    /// Whether the index was written after `time`.
    pub(super) fn has_staged_since(&self, time: Timestamp) -> bool {
        self.project.git.as_ref().is_some_and(|git| self.changed_at(&git.private.join("index")).0 > time)
    }

    /// Names the files of which the index holds the content that has just been `replaced`, and HEAD does not.
    pub(super) fn still_staged(&self, replaced: &[Difference]) -> Result<Vec<Skipped>> {
        let arguments = ["diff", "--cached", "--raw", "--no-abbrev", "--no-renames", "--relative", "-z"];
        let listed = process::git(&self.project.root).args(arguments).output()?.stdout;
        let fields: Vec<&[u8]> = listed.split_str("\0").collect();
        let staged = fields.chunks_exact(2).filter_map(|record| {
            let path = sys::path(record[1]);
            let file = &replaced[replaced.binary_search_by(|file| file.path.as_path().cmp(path)).ok()?];
            let id = file.before.map(|old| old.id.to_string());
            let is_staged =
                id.map_or(record[0].ends_with(b" D"), |id| record[0].fields().nth(3) == Some(id.as_bytes()));
            let reason = "the agent's version has been staged since, and stays so until you `git add` the file again";
            is_staged.then(|| Skipped::beyond_reach(path, reason.to_owned()))
        });
        Ok(staged.collect())
    }
}

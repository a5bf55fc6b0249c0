//! Takes back Jujutsu's `.jj` whole or not at all.
//!
//! Each of its operations builds on the one before, so none can be taken from the middle. Left as it
//! is, `.jj` stays sound, and jj takes in the restored files and git's refs on its next run.

use std::path::Path;

use anyhow::Result;

use super::Skipped;
use super::job::Plan;
use super::select::Selected;
use crate::checkpoint::entry::Entry;
use crate::checkpoint::snapshot::Difference;

/// Holds an empty file that is named after the latest operation.
const HEADS: &str = ".jj/repo/op_heads/heads";

impl Plan<'_> {
    /// Takes each `.jj` out of the call's changes, and plans it. `all` is what differs between its snapshots.
    pub(super) fn keep_jujutsu_whole(&mut self, selected: &mut Selected, all: &[Difference]) -> Result<()> {
        let Self { files: plan, left, .. } = self;
        let is_head = |file: &&Difference| file.path.parent().is_some_and(|folder| folder.ends_with(HEADS));
        let heads: Vec<&Difference> = all.iter().filter(is_head).filter(|_| selected.is_a_call).collect();
        for head in heads.iter().filter(|head| head.before.is_none()) {
            let folder = head.path.ancestors().nth(Path::new(HEADS).iter().count()).unwrap_or(&head.path);
            let is_inside = |file: &Difference| file.path.starts_with(folder);
            if selected.work.files.extract_if(.., |file| is_inside(file)).count() == 0 {
                continue;
            }
            left.retain(|note| !note.path.starts_with(folder) || note.path == folder);
            // An undo that was killed may have put the earlier head back already.
            let mut has_moved_on = true;
            for head in heads.iter().filter(|head| is_inside(head)) {
                has_moved_on &= plan.planned(&head.path)?.is_none();
            }
            let mut is_held = true;
            for file in all.iter().filter(|file| is_inside(file)) {
                is_held &=
                    [file.before, plan.planned(&file.path)?].into_iter().flatten().find_map(Entry::gap).is_none();
            }
            if has_moved_on || !is_held {
                let reason = "jj's own history stays; `jj op log` shows the step's operations, for `jj op revert`";
                left.push(Skipped::beyond_reach(folder, reason));
            } else {
                all.iter().filter(|file| is_inside(file)).for_each(|file| plan.overwrite(&file.path, file.before));
            }
        }
        Ok(())
    }
}

//! Finds where a step moved what no checkpoint holds, so that undo moves it back and does not delete
//! the only copy.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Left;
use super::select::{Selected, is_among};
use crate::checkpoint::entry::{Entry, Identity};
use crate::checkpoint::snapshot::{Difference, Reader};

/// Something unsaved that is at `now`, and was at `origin` before the step.
pub(super) struct Move {
    pub(super) now: PathBuf,
    pub(super) origin: PathBuf,
}

/// What a step did to paths that no checkpoint holds.
#[derive(Default)]
pub(super) struct Displaced {
    pub(super) moves: Vec<Move>,
    /// One that is gone without a trace.
    pub(super) lost: Option<PathBuf>,
}

impl Selected {
    /// Takes the moves out of the step's changes. `limits` are the paths that count.
    pub(super) fn take_displaced(
        &mut self,
        reader: &Reader<'_>,
        root: &Path,
        limits: &[PathBuf],
        left: &mut Vec<Left>,
    ) -> Result<Displaced> {
        let Some(after) = self.step.after() else {
            return Ok(Displaced::default());
        };
        let all = reader.compare(&self.step.open.before, after)?;
        let mut vanished: Vec<&Difference> =
            all.iter().filter(|file| file.before.and_then(Entry::gap).is_some()).collect();
        vanished
            .retain(|file| file.after.is_none_or(|after| after.identity() != file.before.and_then(Entry::identity)));
        let exists = |path: &Path| root.join(path).symlink_metadata().is_ok();
        let mut moves = Vec::new();
        for created in all.iter().filter(|file| file.before.is_none()) {
            let Some(identity) = vanished.first().and_then(|_| Identity::at(&root.join(&created.path))) else {
                continue;
            };
            let Some(position) = vanished.iter().position(|old| old.before.and_then(Entry::identity) == Some(identity))
            else {
                continue;
            };
            let (now, origin) = (created.path.clone(), vanished.remove(position).path.clone());
            self.files.retain(|file| !file.path.starts_with(&now) && file.path != origin);
            if !is_among(&origin, limits) && !is_among(&now, limits) {
                continue;
            }
            if exists(&origin) {
                left.push(Left::conflict(now, format!("it was {}, and that name is taken again", origin.display())));
            } else {
                moves.push(Move { now, origin });
            }
        }
        let lost = vanished.into_iter().find(|file| file.is_real() && !exists(&file.path));
        Ok(Displaced { moves, lost: lost.map(|file| file.path.clone()) })
    }

    /// What the step made may be an archive or a copy of `lost`, and so stays.
    pub(super) fn spare_new_files(&mut self, lost: &Path, left: &mut Vec<Left>) {
        let reason = format!("it may hold the only copy of {}", lost.display());
        for made in self.files.extract_if(.., |file| file.before.is_none()) {
            if left.last().is_none_or(|last| !made.path.starts_with(&last.path)) {
                left.push(Left::conflict(made.path, &reason));
            }
        }
    }
}

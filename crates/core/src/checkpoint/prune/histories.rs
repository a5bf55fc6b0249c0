//! Prunes the objects that the project's repositories have dropped, and that only the store still holds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use alfred_base::files;
use alfred_base::sys::Stat;
use anyhow::Result;
use foldhash::HashSet;
use jiff::Timestamp;

use super::DAY;
use super::keeper::{Budget, Keeper};
use crate::checkpoint::journal::{Journal, RecordedCall};
use crate::checkpoint::store::{self, HISTORIES, RETIRED};
use crate::checkpoint::{Checkpoints, git};

impl Checkpoints<'_> {
    /// Removes the history that repositories have dropped, if no checkpoint can need it or no room is left.
    pub(super) fn prune_histories(&self, calls: &[RecordedCall], keeper: &Keeper, budget: &Budget<'_>) -> Result<()> {
        let oldest = calls.iter().map(|call| call.open.checkpoint.time).min().unwrap_or(Timestamp::MAX);
        let nested = calls.iter().flat_map(RecordedCall::ends).flat_map(|snapshot| &snapshot.repositories);
        let folders: BTreeSet<_> = nested.map(|(key, nested)| nested.common.as_ref().unwrap_or(key)).collect();
        let named: HashSet<String> =
            folders.into_iter().map(|folder| git::history_of(self, &self.project.root.join(&**folder))).collect();
        let mut room = budget.ceiling.saturating_sub(keeper.bytes());
        // Keeps what the oldest checkpoint may need of `dropped` if that fits, or else what one from `otherwise` may.
        let mut trim = |history: &Path, dropped: Vec<PathBuf>, otherwise: Timestamp| -> io::Result<()> {
            let stats = dropped.iter().map(|name| Stat::of(&history.join(name))).collect::<io::Result<Vec<_>>>()?;
            // A checkpoint can only need what was dropped after it.
            let is_needed = |file: &Stat, at: Timestamp| file.changed.seconds >= at.as_second() - git::SLACK;
            let needed: u64 = stats.iter().filter(|file| is_needed(file, oldest)).map(|file| file.size).sum();
            let (from, taken) = if needed <= room { (oldest, needed) } else { (otherwise.max(oldest), 0) };
            room -= taken;
            let mut others = dropped.iter().zip(&stats).rev().filter(|(_, file)| !is_needed(file, from));
            others.try_for_each(|(name, _)| files::if_present(fs::remove_file(history.join(name))).map(drop))
        };
        let spared_from = if budget.spares(Timestamp::now()) { Timestamp::now() - DAY } else { Timestamp::MAX };
        for name in files::names_in(&self.folder.join(HISTORIES))? {
            let key = format!("{HISTORIES}/{}", name.display());
            let history = self.folder.join(&key);
            if named.contains(&key) {
                trim(&history, git::dropped_files(&history)?, spared_from)?;
                continue;
            }
            let (trash, store) = (store::scratch_folder(&self.folder)?, self.lock()?);
            // A call that began meanwhile may have removed a repository that no earlier one knew.
            let is_new = Journal::open(&self.folder)?.calls().next().is_some_and(|call| {
                calls.first().is_none_or(|known| known.open.checkpoint.id != call.open.checkpoint.id)
            });
            if !is_new && !store.head.links.keys().any(|linked| linked.starts_with(&key)) {
                fs::rename(history, trash.path().join(name))?;
            }
            drop(store);
        }
        // Checkpoints may rely on these for their files, unless the new pack has all that they need.
        if keeper.is_repacking() {
            let retired = self.folder.join(RETIRED);
            let has_repository = self.project.root.join(git::OWN_GIT).exists();
            trim(&retired, git::object_files(&retired)?, if has_repository { Timestamp::MAX } else { spared_from })?;
        }
        Ok(())
    }
}

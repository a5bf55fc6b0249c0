//! Finds where a call moved what no checkpoint holds, so that undo moves it back and does not delete
//! the only copy.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::Duration;

use alfred_base::sys::Stat;

use super::Skipped;
use super::job::Plan;
use super::select::{Selected, is_among};
use crate::checkpoint::Gap;
use crate::checkpoint::entry::{Entry, Identity, Kind};
use crate::checkpoint::journal::Open;
use crate::checkpoint::ownership::Work;
use crate::checkpoint::snapshot::Difference;
use crate::checkpoint::times::system_time;

/// Something unsaved that is at `now`, and was at `origin` before the call.
pub(crate) struct Move {
    pub(super) now: PathBuf,
    pub(crate) origin: PathBuf,
}

/// The moves of unsaved paths among `all` that differs between a call's snapshots.
pub(crate) fn moves_between(root: &Path, all: &[Difference]) -> Vec<Move> {
    let is_vacated =
        |file: &&Difference| file.after.is_none_or(|after| after.identity() != file.before.and_then(Entry::identity));
    let vacated = all.iter().filter(is_vacated).filter_map(|file| Some((file.before?.identity()?.0, &file.path)));
    let mut vacated: foldhash::HashMap<[u8; 8], &PathBuf> = vacated.collect();
    let mut moves = Vec::new();
    for created in all.iter().filter(|file| file.before.is_none()) {
        let identities = (!vacated.is_empty()).then(|| Identity::all_at(&root.join(&created.path))).flatten();
        let origin = identities.into_iter().flatten().find_map(|identity| vacated.remove(&identity.0));
        moves.extend(origin.map(|origin| Move { now: created.path.clone(), origin: origin.clone() }));
    }
    moves
}

/// A file that a call moves into place was written a moment before. One that is older came from elsewhere.
const FRESH: Duration = Duration::from_secs(1);

impl Plan<'_> {
    /// Takes the moves out of a call's `work`, and plans them. `all` is what differs between its snapshots, and
    /// `limits` are the paths that count.
    pub(super) fn take_moves(&mut self, work: &mut Work, all: &mut Vec<Difference>, limits: &[PathBuf]) {
        let (root, left) = (self.root, &mut self.left);
        let mut moves = moves_between(root, all);
        moves.retain(|Move { now, origin }| {
            for files in [&mut work.files, all] {
                files.retain(|file| !file.path.starts_with(now) && file.path != *origin);
            }
            work.repositories.retain(|repository| !repository.label.starts_with(now));
            let (is_wanted, is_taken) =
                (is_among(origin, limits) || is_among(now, limits), root.join(origin).symlink_metadata().is_ok());
            if is_wanted && is_taken {
                left.push(Skipped::conflict(now, format!("it was {}, and that name is taken again", origin.display())));
            }
            is_wanted && !is_taken
        });
        self.moves.extend(moves);
    }

    /// Leaves what the call made if it may be the only copy of something: an archive of a path that
    /// is lost, or a file that came from elsewhere. Returns whether it does.
    pub(super) fn spare_only_copies(&mut self, selected: &mut Selected, all: &[Difference]) -> bool {
        let (Self { root, left, .. }, Open { checkpoint, before, .. }) = (self, &selected.call.open);
        let now = |file: &Difference| root.join(&file.path).symlink_metadata().ok();
        let is_lost = |file: &&Difference| {
            let is_unheld = file.before.and_then(Entry::gap).is_some_and(Gap::is_risk);
            is_unheld && file.after.is_none() && !file.is_rebuildable_or_history(before) && now(file).is_none()
        };
        let lost = all.iter().find(is_lost).map(|file| &file.path);
        let is_old = |now: &Metadata| {
            now.is_file() && now.created().is_ok_and(|born| born + FRESH < system_time(checkpoint.time))
        };
        // If a file left its place, an old file in a new one may have come from there.
        let has_left = |file: &Difference| {
            file.before.is_some_and(|old| old.kind == Kind::File)
                && !(file.after.is_some() && now(file).is_some_and(|now| is_old(&now)))
        };
        let may_have_imports = checkpoint.operation.is_agents() && !all.iter().any(has_left);
        let is_import = |file: &Difference| {
            let own_links = u64::from(file.after.is_some_and(|new| new.pin().is_some()));
            let is_only_name = || Stat::of_link(&root.join(&file.path)).is_ok_and(|now| now.links <= 1 + own_links);
            may_have_imports && now(file).is_some_and(|now| is_old(&now)) && is_only_name()
        };
        let reason = match lost {
            Some(lost) => format!("it may hold the only copy of {}", lost.display()),
            None => "it is older than the step, which may have moved its only copy here".to_owned(),
        };
        let mut is_sparing = lost.is_some();
        let is_spared = |file: &mut Difference| file.before.is_none() && (lost.is_some() || is_import(file));
        for made in selected.work.files.extract_if(.., is_spared) {
            if left.last().is_none_or(|last| !made.path.starts_with(&last.path)) {
                left.push(Skipped::conflict(made.path, &reason));
            }
            is_sparing = true;
        }
        is_sparing
    }
}

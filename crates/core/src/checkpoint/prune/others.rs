//! The stores of other projects: removing those that are out of use, and keeping all within one budget.

use std::path::PathBuf;
use std::time::Duration;

use alfred_base::files;
use anyhow::Result;

use super::{DAY, Retention};
use crate::Project;
use crate::checkpoint::store::{self, Head};
use crate::checkpoint::{Checkpoints, FOLDER, journal};
use crate::project::known_projects;

/// The store of a project that still exists goes after so many times its `keep_days` without use.
const IDLE_FACTOR: u32 = 6;

struct Other {
    project: Project,
    folder: PathBuf,
    head: Head,
    idle: Duration,
}

impl Other {
    fn bytes(&self) -> u64 {
        self.head.sizes.total.unwrap_or_else(|| store::bytes_without_pins(&self.folder).unwrap_or(0))
    }
}

impl Checkpoints<'_> {
    /// How large this store may be beside the others, if that is less than its own limit.
    pub(in crate::checkpoint) fn allowance(&self) -> Result<Option<u64>> {
        let share = fair_share(self.others().iter().map(Other::bytes).collect(), self.settings.total_limit());
        Ok((share < self.settings.store_limit()).then_some(share))
    }

    /// Returns how many stores went whole.
    pub(super) fn prune_other_stores(&self, dry_run: bool) -> Result<usize> {
        let mut others = self.others();
        let is_removed = |other: &mut Other| {
            let is_gone = other.project.root.try_exists().is_ok_and(|exists| !exists);
            let limit =
                DAY * other.head.keep_days.unwrap_or(self.settings.keep_days) * if is_gone { 1 } else { IDLE_FACTOR };
            other.idle > limit && (dry_run || store::remove(&other.folder).is_ok())
        };
        let removed = others.extract_if(.., is_removed).count();

        let sizes: Vec<u64> = others.iter().map(Other::bytes).collect();
        let own = Head::peek(&self.folder).and_then(|head| head.sizes.total).unwrap_or(0);
        let mut excess = (own + sizes.iter().sum::<u64>()).saturating_sub(self.settings.total_limit());
        let share = fair_share(sizes.clone(), self.settings.total_limit());
        for (other, size) in others.iter().zip(sizes).filter(|(other, size)| {
            *size > share && other.head.open.iter().all(|call| call.is_provisional || call.is_overdue())
        }) {
            let checkpoints = Checkpoints::new(self.environment, &other.project, self.settings);
            // One that is busy, damaged or of a newer format is left to its own project.
            if excess > 0 && !dry_run && checkpoints.shrink_to(share).is_ok() {
                excess = excess.saturating_sub(size - share);
            }
        }
        Ok(removed)
    }

    fn shrink_to(&self, share: u64) -> Result<()> {
        let _maintenance = self.lock_maintenance(false)?.ok_or_else(|| anyhow::anyhow!("it is being maintained"))?;
        self.update_head(|head| head.sizes.allowance = Some(share))?;
        let retention = Retention { max_age: Duration::MAX, max_bytes: share, ..Retention::of(self.settings) };
        self.prune_locked(retention, super::Occasion::Typed)?;
        self.note_size()
    }

    /// The longest unused first.
    fn others(&self) -> Vec<Other> {
        let projects = known_projects(self.environment).into_iter().filter(|(_, state)| *state != self.project.state);
        let other = |(root, state): (PathBuf, PathBuf)| {
            let folder = state.join(FOLDER);
            let idle = files::age(&folder.join(journal::FILE)).or_else(|_| files::age(&folder)).ok()?;
            let project = Project { root, state, git: None, ..self.project.clone() };
            Some(Other { project, head: Head::peek(&folder).unwrap_or_default(), folder, idle })
        };
        let mut others: Vec<Other> = projects.filter_map(other).collect();
        others.sort_by_key(|other| std::cmp::Reverse(other.idle));
        others
    }
}

/// What one more store can have of `total`, if none of the others keeps more than that.
fn fair_share(mut sizes: Vec<u64>, mut total: u64) -> u64 {
    sizes.sort_unstable();
    let mut sharers = sizes.len() as u64 + 1;
    for size in sizes {
        if size > total / sharers {
            break;
        }
        (total, sharers) = (total - size, sharers - 1);
    }
    total / sharers
}

#[cfg(test)]
mod tests {
    use super::fair_share;

    #[test]
    fn small_stores_leave_their_share_to_large_ones() {
        assert_eq!(fair_share(vec![], 100), 100);
        assert_eq!(fair_share(vec![1, 2, 7], 100), 90);
        assert_eq!(fair_share(vec![90, 10, 80], 100), 30);
    }
}

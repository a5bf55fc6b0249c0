//! Sorts what checkpoints need into what they cannot do without, and what goes first when room is short.

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use crate::checkpoint::entry::{Entry, Kind};
use crate::checkpoint::journal::RecordedCall;
use crate::checkpoint::reach::{Need, Reach};
use crate::checkpoint::store::{ObjectId, Objects, SMALL_FILE};

/// The content of a large or an ignored file, which a checkpoint can lose and still be of use.
pub(super) struct Version {
    pub(super) entry: Entry,
    pub(super) size: u64,
    /// How many newer versions of its file there are.
    pub(super) rank: u32,
    /// The position of the newest call that needs it, counted from the end, and that call's time.
    pub(super) call: usize,
    pub(super) time: Timestamp,
}

#[derive(Default)]
pub(super) struct Inventory {
    /// The files that are held in chunks.
    pub(super) large: HashSet<ObjectId>,
    /// What the next walk takes to be in the store.
    pub(super) live: Vec<Entry>,
    /// Has been through all that is live.
    pub(super) live_reach: Reach,
    /// For each call, newest first, the listings, small files and git folders that no newer one needs.
    pub(super) essential: Vec<Vec<Entry>>,
    /// The most wanted first.
    pub(super) versions: Vec<Version>,
    /// What an earlier pruning has dropped, and a checkpoint still names.
    pub(super) pruned: HashSet<ObjectId>,
}

impl Inventory {
    /// Fails if anything cannot be read, since what lies beneath it would look unneeded. With
    /// `drops_live`, the versions that the project has now are the first to go.
    pub(super) fn take(objects: &Objects, live: &[Need], calls: &[RecordedCall], drops_live: bool) -> Result<Self> {
        let mut inventory = Self { large: objects.large.ids()?.into_iter().collect(), ..Self::default() };
        let (mut reach, mut ranks) = (Reach::default(), HashMap::<u64, u32>::default());
        let sources = calls.iter().enumerate().map(|(at, call)| (Some(at), call.needs().collect()));
        for (call, needs) in std::iter::once((None, live.to_vec())).chain(sources) {
            let mut essential = Vec::new();
            let mut sort = |Need { entry, place, in_git_folder }| {
                let is_loose = entry.pin().is_some() || inventory.large.contains(&entry.id);
                let was_pruned = objects.pruned()?.contains(&entry.id) && objects.size(entry)?.is_none();
                if was_pruned {
                    inventory.pruned.insert(entry.id);
                    return Ok(());
                }
                if entry.kind != Kind::File || in_git_folder || !(is_loose || entry.has(Entry::DATA)) {
                    essential.push(entry);
                    return Ok(());
                }
                let rank = *ranks.entry(place).and_modify(|newer| *newer += 1).or_default();
                if call.is_none() && !drops_live {
                    essential.push(entry);
                } else if let Some(size) = objects.size(entry)? {
                    let time = call.map_or(Timestamp::MIN, |at| calls[at].open.checkpoint.time);
                    let rank = if call.is_some() { rank } else { u32::MAX };
                    inventory.versions.push(Version { entry, size, rank, call: call.unwrap_or(0), time });
                } else {
                    ensure!(
                        entry.pin().is_some(),
                        "the checkpoint store has lost object {}, or cannot read it",
                        entry.id
                    );
                }
                Ok(())
            };
            needs.into_iter().try_for_each(|need| reach.visit(objects, need, &mut sort))?;
            if call.is_some() {
                inventory.essential.push(essential);
            } else {
                inventory.live = essential;
                inventory.live_reach = if drops_live { Reach::default() } else { reach.clone() };
            }
        }
        inventory
            .versions
            .sort_by_key(|version| (version.rank == u32::MAX, version.size > SMALL_FILE, version.rank, version.call));
        Ok(inventory)
    }
}

//! Decides what a pruning has room to keep, gathers that, and measures it.

use std::path::Path;

use alfred_base::files;
use alfred_base::sys::{self, Stat};
use anyhow::Result;
use foldhash::HashSet;
use git2::Odb;
use jiff::Timestamp;

use super::inventory::{Inventory, Version};
use super::{DAY, Retention, age};
use crate::checkpoint::entry::Entry;
use crate::checkpoint::store::{Chunk, LINKED, ObjectId, Objects, PackWriter, SMALL_FILE, has, open_odb};

#[derive(Default)]
pub(super) struct Keeper {
    pub(super) ids: HashSet<ObjectId>,
    pub(super) chunks: HashSet<Chunk>,
    pub(super) chunk_bytes: u64,
    /// Of the pins whose files are gone or have changed.
    pub(super) pin_bytes: u64,
    /// If the packs are being rewritten: the new one, and the objects that need no copy.
    repack: Option<(PackWriter, Odb<'static>)>,
    finished_bytes: u64,
    pub(super) new_packs: Vec<String>,
}

impl Keeper {
    /// From now on, what is kept of the packs is copied into a new one.
    pub(super) fn start_repacking(store: &Path) -> Result<Self> {
        Ok(Self { repack: Some((PackWriter::new(store)?, open_odb(store, &[LINKED])?)), ..Self::default() })
    }

    pub(super) fn is_repacking(&self) -> bool {
        self.repack.is_some()
    }

    pub(super) fn packed_bytes(&self) -> u64 {
        self.finished_bytes + self.repack.as_ref().map_or(0, |(pack, _)| pack.size)
    }

    pub(super) fn bytes(&self) -> u64 {
        self.packed_bytes() + self.chunk_bytes + self.pin_bytes
    }

    /// About what keeping a version of `size` bytes would add, or `None` if it cannot go now anyway.
    pub(super) fn cost(&self, objects: &Objects, entry: Entry, size: u64) -> Result<Option<u64>> {
        Ok(if self.ids.contains(&entry.id) {
            None
        } else if let Some(pin) = entry.pin() {
            let links = files::if_present(Stat::of_link(&objects.pins.path(pin)))?.map_or(0, |file| file.links);
            Some(if links == 1 { size } else { 0 })
        } else if let Some(chunks) = objects.large.chunks(entry.id)? {
            let new: HashSet<Chunk> = chunks.into_iter().filter(|chunk| !self.chunks.contains(chunk)).collect();
            Some(new.iter().map(|chunk| u64::from(chunk.length)).sum())
        } else {
            self.is_repacking().then_some(size)
        })
    }

    /// `large` are the files that may be held in chunks, or `None` if any may.
    pub(super) fn keep(&mut self, objects: &Objects, entry: Entry, large: Option<&HashSet<ObjectId>>) -> Result<()> {
        if !self.ids.insert(entry.id) || entry.pin().is_some() {
            return Ok(());
        }
        let may_be_large = large.is_none_or(|large| large.contains(&entry.id));
        if let Some(chunks) = may_be_large.then(|| objects.large.chunks(entry.id)).transpose()?.flatten() {
            let new = chunks.into_iter().filter(|chunk| self.chunks.insert(*chunk));
            self.chunk_bytes += new.map(|chunk| u64::from(chunk.length)).sum::<u64>();
        } else if let Some((pack, _)) = self.repack.as_mut().filter(|(_, linked)| !has(linked, entry.id)) {
            pack.add(&objects.read(entry.id)?)?;
        }
        Ok(())
    }

    /// Puts what has been copied so far on disk for good.
    pub(super) fn finish_pack(&mut self, store: &Path) -> Result<()> {
        if let Some((pack, _)) = &mut self.repack {
            self.finished_bytes += pack.size;
            self.new_packs.extend(std::mem::replace(pack, PackWriter::new(store)?).finish()?);
        }
        Ok(())
    }
}

/// Gives out the room that a pruning has.
pub(super) struct Budget<'a> {
    objects: &'a Objects,
    inventory: &'a Inventory,
    retention: Retention,
    /// The size that the keeper may reach.
    pub(super) ceiling: u64,
    is_disk_short: bool,
}

impl<'a> Budget<'a> {
    /// Keeps what is live. That never takes the last quarter of the limit from history.
    pub(super) fn new(
        retention: Retention,
        keeper: &mut Keeper,
        objects: &'a Objects,
        inventory: &'a Inventory,
    ) -> Result<Self> {
        let (free, total) = sys::free_space(&objects.folder)?;
        let budget =
            Self { objects, inventory, retention, ceiling: 0, is_disk_short: free < (total / 20).min(2 << 30) };
        budget.keep(keeper, &inventory.live)?;
        Ok(Self { ceiling: retention.max_bytes.max(keeper.bytes() + retention.max_bytes / 4), ..budget })
    }

    pub(super) fn keep<'e>(&self, keeper: &mut Keeper, entries: impl IntoIterator<Item = &'e Entry>) -> Result<()> {
        entries.into_iter().try_for_each(|entry| keeper.keep(self.objects, *entry, Some(&self.inventory.large)))
    }

    /// Returns how many of the newest calls stay.
    pub(super) fn keep_calls(&self, keeper: &mut Keeper) -> Result<usize> {
        for (kept, essential) in self.inventory.essential.iter().enumerate() {
            if kept >= self.retention.at_least && keeper.bytes() > self.ceiling {
                return Ok(kept);
            }
            self.keep(keeper, essential)?;
        }
        Ok(self.inventory.essential.len())
    }

    /// Returns the versions that the newest `kept` calls have to do without.
    pub(super) fn keep_versions(&self, keeper: &mut Keeper, kept: usize) -> Result<HashSet<ObjectId>> {
        let mut pruned = HashSet::default();
        for Version { entry, size, rank, call, time } in
            self.inventory.versions.iter().filter(|version| version.call < kept)
        {
            let cost = keeper.cost(self.objects, *entry, *size)?;
            // The version just before the present one, or the last of a file that is gone.
            let is_spared =
                *rank <= 1 && self.spares(*time) && (*call < self.retention.at_least || entry.pin().is_some());
            // A second name for a file that lives on elsewhere only gets in its tools' way.
            let is_idle_link = entry.pin().is_some() && cost == Some(0) && age(*time) > DAY;
            // Kept now, it would look like the last copy of a deleted file to the next pruning.
            let is_dropped_live = *rank == u32::MAX && cost.is_some_and(|cost| cost > 0 && *size > SMALL_FILE);
            if is_idle_link
                || is_dropped_live
                || !is_spared && cost.is_some_and(|cost| cost > 0 && keeper.bytes() + cost > self.ceiling)
            {
                pruned.insert(entry.id);
            } else {
                keeper.pin_bytes += cost.filter(|_| entry.pin().is_some()).unwrap_or(0);
                self.keep(keeper, [entry])?;
            }
        }
        Ok(pruned)
    }

    /// Whether what was lost at `time` stays although it is over the limit.
    pub(super) fn spares(&self, time: Timestamp) -> bool {
        self.retention.at_least > 0 && !self.is_disk_short && age(time) < DAY
    }
}

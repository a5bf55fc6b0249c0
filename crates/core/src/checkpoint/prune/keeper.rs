//! Gathers what a pruning keeps, and measures it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use alfred_base::files;
use anyhow::Result;
use foldhash::HashSet;
use git2::Odb;

use crate::checkpoint::entry::Entry;
use crate::checkpoint::store::{Chunk, LINKED, ObjectId, Objects, PackWriter, has, open_odb};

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
            let links = files::if_present(objects.pins.path(pin).symlink_metadata())?.map_or(0, |file| file.nlink());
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

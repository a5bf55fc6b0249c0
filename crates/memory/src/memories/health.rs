//! The state of a workspace's memory, for `doctor` and `stats`.

use std::path::PathBuf;

use alfred_base::files;
use alfred_core::Project;
use anyhow::Result;
use serde::Serialize;

use super::{Memories, TIMEOUT};
use crate::folder::Folder;
use crate::store::{Store, is_damage, repair};

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Usage {
    pub memories: u64,
    pub bytes: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Health {
    pub store: PathBuf,
    pub usage: Usage,
    /// Why the store cannot be used, if it cannot.
    pub fault: Option<String>,
    /// Whether [`Memories::repair`] cures the fault.
    pub is_damaged: bool,
    /// Turns that wait for [`Memories::settle`].
    pub queued: usize,
    /// Damaged stores that were set aside.
    pub set_aside: Vec<PathBuf>,
    /// The folder of the sentence model, if `memory embed` has been run.
    pub model: Option<PathBuf>,
    /// Why that model cannot be used, if it cannot.
    pub model_fault: Option<String>,
}

/// How much is stored. It reads one row, and creates nothing.
pub fn usage(project: &Project) -> Result<Usage> {
    let folder = Folder::of(project);
    let totals = Store::read(&folder.store(), TIMEOUT)?.map(|store| store.totals()).transpose()?;
    Ok(Usage { memories: totals.map_or(0, |totals| totals.memories.into()), bytes: files::disk_use(&folder.0) })
}

impl Memories<'_> {
    /// What to tell the user while a damaged store lies set aside.
    pub fn damage_notice(&self) -> Option<String> {
        Some(format!(
            "The memory store was damaged, and is rebuilt from what could be read. If you miss a memory, \
             `strings` shows the text that is left in {}; delete that file to end this notice",
            self.set_aside().last()?.display()
        ))
    }

    fn set_aside(&self) -> Vec<PathBuf> {
        self.with_user().flat_map(|memories| repair::set_aside(&memories.folder.0)).collect()
    }

    /// Reads the whole store, and changes nothing.
    pub fn health(&self) -> Health {
        let usage = self.with_user().try_for_each(|memories| memories.verify()).and_then(|()| usage(self.project));
        let model = self.model();
        Health {
            store: self.folder.store(),
            fault: usage.as_ref().err().map(|error| format!("{error:#}")),
            is_damaged: usage.as_ref().is_err_and(is_damage),
            usage: usage.unwrap_or_else(|_| Usage { memories: 0, bytes: files::disk_use(&self.folder.0) }),
            queued: self.folder.queued().len(),
            set_aside: self.set_aside(),
            model_fault: model.as_deref().and_then(crate::model::fault),
            model,
        }
    }
}

//! Puts back where a shallow clone's history ends, as far as the commits behind that are there.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use alfred_base::files;
use anyhow::Result;
use bstr::ByteSlice;

use super::plan::{GitPlan, Goal};
use super::saved::{SHALLOW, SavedGit};
use crate::checkpoint::snapshot::Snapshot;
use crate::checkpoint::store::scratch_folder;
use crate::checkpoint::undo::Skipped;

/// The commits whose parents git does not look for.
pub(super) type Boundary = BTreeSet<String>;

impl SavedGit<'_> {
    pub(super) fn boundary(&self) -> Result<Boundary> {
        let folder = Snapshot::of_tree(self.snapshot.common.unwrap_or(self.snapshot.private));
        let file = self.reader.find(&folder, Path::new(SHALLOW))?;
        let bytes = file.map(|file| self.reader.objects.read(file.id)).transpose()?.unwrap_or_default();
        Ok(bytes.to_str()?.lines().map(str::to_owned).collect())
    }
}

impl GitPlan<'_> {
    /// A commit that the call fetched without its parents stays on the boundary, or git would find it broken.
    pub(super) fn apply_boundary(&self, Goal { now, wanted }: &Goal<Boundary>) -> Result<Option<Skipped>> {
        let text = |commits: &Boundary| commits.iter().map(|commit| format!("{commit}\n")).collect::<String>();
        let scratch = scratch_folder(&self.checkpoints.folder)?;
        let trial = scratch.path().join(SHALLOW);
        fs::write(&trial, text(wanted))?;
        let check = ["--shallow-file", &trial.to_string_lossy(), "rev-list", "--quiet", "--stdin"];
        let are_whole = |commits: &Boundary| commits.is_empty() || self.git(&check, text(commits).as_bytes()).is_ok();
        let mut cut: Boundary = now - wanted;
        let are_all_whole = are_whole(&cut);
        cut.retain(|commit| !are_all_whole && !are_whole(&[commit.clone()].into()));
        let (file, boundary) = (self.repository.folders.common.join(SHALLOW), wanted | &cut);
        if boundary.is_empty() {
            files::if_present(fs::remove_file(file))?;
        } else {
            files::replace(&file, text(&boundary).as_bytes(), 0o644)?;
        }
        let reason = "what the step fetched has no history behind it; `git fetch --unshallow` gets that";
        Ok((!cut.is_empty()).then(|| Skipped::beyond_reach(&self.repository.label, reason)))
    }
}

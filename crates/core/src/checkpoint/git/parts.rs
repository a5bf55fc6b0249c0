//! The files of a git folder as the parts of a repository's state, which different people may have changed.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Repository;
use crate::checkpoint::Checkpoints;
use crate::checkpoint::snapshot::{Reader, Snapshot};

impl Repository {
    /// The files that differ between two states, each from its git folder and from the project's root.
    /// A repository that is in only one of them is one part.
    pub(crate) fn differing_parts(
        &self,
        checkpoints: &Checkpoints<'_>,
        reader: &Reader<'_>,
        ends: [&Snapshot; 2],
    ) -> Result<Vec<(PathBuf, PathBuf)>> {
        let relative = |path: &Path| checkpoints.project.relative(path).to_owned();
        let [Some(before), Some(after)] = ends.map(|end| Some(self.saved(checkpoints, reader, self.in_snapshot(end)?)))
        else {
            return Ok(vec![(PathBuf::new(), relative(&self.folders.private))]);
        };
        let mut parts = Vec::new();
        for (pair, folder) in
            before.folders().into_iter().zip(after.folders()).zip([&self.folders.private, &self.folders.common])
        {
            if let (Some(before), Some(after)) = pair {
                let files = reader.compare(&before, &after)?.into_iter();
                parts.extend(files.map(|file| (file.path.clone(), relative(&folder.join(file.path)))));
            }
        }
        Ok(parts)
    }

    /// Gives `target` its state in `source`.
    pub(crate) fn copy_state(&self, source: &Snapshot, target: &mut Snapshot) {
        match &self.key {
            None => target.git = source.git,
            Some(key) => {
                target.repositories.extend(source.repositories.get(key).map(|nested| (key.clone(), nested.clone())))
            }
        }
    }

    /// Whether somebody else changed this file of its git folder during the step.
    pub(super) fn leaves(&self, file: &Path) -> bool {
        self.foreign.iter().any(|foreign| foreign == file)
    }

    /// As [`Self::leaves`], for a ref however it is stored.
    pub(super) fn leaves_ref(&self, name: &str) -> bool {
        let holds_all = |file: &PathBuf| file.starts_with("reftable") || file == Path::new("packed-refs");
        self.leaves(Path::new(name))
            || name == "refs/stash" && self.leaves(Path::new("logs/refs/stash"))
            || self.foreign.iter().any(holds_all)
    }
}

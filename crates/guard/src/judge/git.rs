//! What git destroys, which depends on whose repository it runs in.

use std::path::Path;

use super::paths::{Extent, Target};
use super::places::Place;
use super::protection::lowers_protection;
use super::{Judge, repository};
use crate::effects::{Change, Hazard, Sweep};
use crate::value;

impl Judge<'_> {
    pub(super) fn discard(&mut self, folder: &str) {
        self.lose_unnamed();
        if value::starts_unknown(folder) {
            let does = "discards work in a repository that is not known before it runs";
            return self.object(&Hazard::new("unknown-target", does, "Write the folder out."));
        }
        for Target { path, .. } in self.targets(folder, true) {
            if !matches!(self.places.of(&path, true), Place::Project | Place::History | Place::Scratch)
                && !self.is_own_repository(&path)
            {
                let does =
                    format!("discards work in {}, a repository that has no checkpoint", self.places.shown(&path));
                let instead = "Keep the work with `git stash -u` or a branch instead.";
                self.object(&Hazard::new("other-repository", does, instead));
            }
        }
    }

    /// Whether the conversation made the repository around `folder`, outside the project.
    fn is_own_repository(&mut self, folder: &Path) -> bool {
        let is_outside = self.places.of(folder, true) == Place::Outside;
        match repository::root_of(folder) {
            None => is_outside && self.is_created(folder),
            Some(root) if is_outside && self.is_throwaway(root) => {
                self.save_outside(root);
                self.expends(root, Change::Clean)
            }
            Some(_) => false,
        }
    }

    /// Git can take our hooks' registration away, and nothing is protected after that.
    pub(super) fn sweep(&mut self, sweep: &Sweep) {
        let targets = Vec::from_iter(sweep.paths.iter().flat_map(|path| self.targets(path, true)));
        let protected = self.context.protected;
        for file in protected.files_in_project() {
            if targets.iter().any(|target| target.extent == Extent::Whole && file.starts_with(&target.path))
                && let Some(after) = repository::after_sweep(sweep, &file)
                && protected.is_lowered(&file, Some(&after), "")
            {
                let file = self.places.shown(&file);
                let instead = match sweep.revision {
                    None => format!("Spare it with `-e {}`.", file.split('/').next().unwrap_or_default()),
                    Some(_) => "Name the paths that should change, or ask the user.".into(),
                };
                self.object(&lowers_protection(&file, &instead));
            }
        }
    }

    /// A clone in a scratch folder has no history to lose, but a worktree there shares another's.
    pub(super) fn lose_history(&mut self, folder: &str, hazard: &Hazard) {
        let targets = self.targets(folder, true);
        let mut is_disposable = |Target { path, .. }: &Target| {
            (self.places.of(path, true) == Place::Scratch || self.is_own_repository(path))
                && !path.ancestors().any(|folder| folder.join(".git").is_file())
        };
        if value::starts_unknown(folder) || !targets.iter().all(&mut is_disposable) {
            self.object(hazard);
        }
    }
}

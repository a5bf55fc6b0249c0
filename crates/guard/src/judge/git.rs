//! What git destroys, which depends on whose repository it runs in.

use super::paths::{Extent, Target};
use super::places::Place;
use super::{Judge, exists};
use crate::effects::Stop;
use crate::value;

impl Judge<'_> {
    pub(super) fn discard(&mut self, folder: &str, in_refs: bool) {
        self.lose_unnamed();
        if value::starts_unknown(folder) {
            let does = "discards work in a repository that is not known before it runs";
            return self.object(&Stop::new("unknown-target", does, "Write the folder out."));
        }
        for Target { path, extent } in self.targets(folder, true) {
            // A checkpoint holds the files of a nested repository, but not its refs.
            let is_nested = || {
                path.ancestors()
                    .take_while(|folder| *folder != self.places.project)
                    .any(|folder| exists(&folder.join(".git")))
            };
            let is_held = match self.places.of(&path, true) {
                Place::Project | Place::History => !in_refs || (extent == Extent::Whole && !is_nested()),
                place => place == Place::Scratch,
            };
            if !is_held {
                let does =
                    format!("discards work in {}, a repository that has no checkpoint", self.places.shown(&path));
                self.object(&Stop::new(
                    "other-repository",
                    does,
                    "Keep the work with `git stash -u` or a branch instead.",
                ));
            }
        }
    }

    pub(super) fn clean_untracked(&mut self, path: &str) {
        for Target { path, .. } in self.targets(path, true) {
            if self.places.of(&path, true) == Place::Project {
                self.analysis.cleans.push(path);
            }
        }
    }

    pub(super) fn stash_ignored(&mut self, path: &str) {
        for Target { path, .. } in self.targets(path, true) {
            if self.places.of(&path, true) == Place::Project {
                self.lose_unnamed();
                self.analysis.destroys.push(path);
            }
        }
    }

    /// A clone in a scratch folder has no history to lose, but a worktree there shares another's.
    pub(super) fn lose_history(&mut self, folder: &str, stop: &Stop) {
        let targets = self.targets(folder, true);
        let is_disposable = |Target { path, .. }: &Target| {
            self.places.of(path, true) == Place::Scratch
                && !path.ancestors().any(|folder| folder.join(".git").is_file())
        };
        if value::starts_unknown(folder) || !targets.iter().all(is_disposable) {
            self.object(stop);
        }
    }
}

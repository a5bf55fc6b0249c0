//! What git destroys, which depends on whose repository it runs in.

use super::Judge;
use super::paths::Target;
use super::places::Place;
use crate::effects::Hazard;
use crate::value;

impl Judge<'_> {
    pub(super) fn discard(&mut self, folder: &str) {
        self.lose_unnamed();
        if value::starts_unknown(folder) {
            let does = "discards work in a repository that is not known before it runs";
            return self.object(&Hazard::new("unknown-target", does, "Write the folder out."));
        }
        for Target { path, .. } in self.targets(folder, true) {
            if !matches!(self.places.of(&path, true), Place::Project | Place::History | Place::Scratch) {
                let does =
                    format!("discards work in {}, a repository that has no checkpoint", self.places.shown(&path));
                let instead = "Keep the work with `git stash -u` or a branch instead.";
                self.object(&Hazard::new("other-repository", does, instead));
            }
        }
    }

    /// A clone in a scratch folder has no history to lose, but a worktree there shares another's.
    pub(super) fn lose_history(&mut self, folder: &str, hazard: &Hazard) {
        let targets = self.targets(folder, true);
        let is_disposable = |Target { path, .. }: &Target| {
            self.places.of(path, true) == Place::Scratch
                && !path.ancestors().any(|folder| folder.join(".git").is_file())
        };
        if value::starts_unknown(folder) || !targets.iter().all(is_disposable) {
            self.object(hazard);
        }
    }
}

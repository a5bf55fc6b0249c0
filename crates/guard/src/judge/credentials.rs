//! Printing, copying and sending credentials.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use alfred_base::files::resolve;
use alfred_base::text;

use super::paths::Extent;
use super::places::Place;
use super::{Judge, repository};
use crate::credentials::{Credential, PRIVATE_KEY};
use crate::effects::Hazard;
use crate::rules::hazard_of;
use crate::value;

/// How much of a file is searched for a credential.
const MAX_SEARCHED_BYTES: u64 = 256 << 10;

impl Judge<'_> {
    pub(super) fn reveal(&mut self, path: &str) {
        if self.resolver.finds_only(path, |name| name.ends_with(".pub")) {
            return;
        }
        let targets = if value::is_known(path) { Vec::new() } else { self.resolver.targets(path, false) };
        let whole = targets.into_iter().filter(|target| target.extent == Extent::Whole);
        let mut files = Vec::from_iter(whole.map(|target| target.path));
        // `~/.*rc` stands for what it matches, and `~/.ssh/*` for keys in any case.
        if files.is_empty() && (value::is_known(path) || !value::base_name(path).starts_with('.')) {
            files.push(PathBuf::from(path));
        }
        if let Some(file) = files.iter().find(|file| self.is_credential(file))
            && let Some(hazard) = hazard_of("credentials")
        {
            let does = format!("prints, copies or sends {}, which holds credentials", self.places.shown(file));
            self.object(&Hazard { does: value::shown(&does), ..hazard });
        }
    }

    fn is_credential(&self, file: &Path) -> bool {
        let place = self.places.of(&resolve(file), false);
        let is_at_home = file.starts_with(&self.context.environment.home) && !file.starts_with(self.places.project);
        let is_key =
            || place != Place::Scratch && holds(file, PRIVATE_KEY) == Some(true) && !repository::is_committed(file);
        match Credential::at(&file.to_string_lossy(), self.context.settings) {
            Some(Credential::Store(texts)) if is_at_home || !matches!(place, Place::Project | Place::Scratch) => {
                texts.is_empty() || holds(file, texts) != Some(false)
            }
            Some(Credential::Store(_) | Credential::MaybeKey) => is_key(),
            Some(Credential::EnvFile) => true,
            None => false,
        }
    }
}

/// Whether the file has one of the texts, unless it cannot be read.
fn holds(file: &Path, texts: &str) -> Option<bool> {
    let mut bytes = Vec::new();
    file.is_file().then(|| File::open(file).ok())??.take(MAX_SEARCHED_BYTES).read_to_end(&mut bytes).ok()?;
    let contents = text::decode(&bytes);
    Some(texts.split('|').any(|text| contents.contains(text)))
}

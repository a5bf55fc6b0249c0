//! Printing, copying and sending credentials.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use alfred_base::files::resolve;
use alfred_base::{secrets, text};

use super::paths::Extent;
use super::places::Place;
use super::{Judge, repository};
use crate::credentials::{Credential, PRIVATE_KEY, stores_beneath};
use crate::effects::Hazard;
use crate::grep::Grep;
use crate::rules::hazard_of;
use crate::value;

/// How much of a file is searched for a credential.
const MAX_SEARCHED_BYTES: u64 = 256 << 10;
/// How many files of a store that is a folder are searched.
const MAX_STORE_ENTRIES: usize = 200;

impl Judge<'_> {
    pub(super) fn reveal(&mut self, path: &str) {
        if let Some(file) = self.files_at(path).iter().find(|file| self.is_credential(file)) {
            self.object_to_revealing(file);
        }
    }

    /// A search reveals a credential only if it would print a line that holds one.
    pub(super) fn grep(&mut self, path: &str, grep: &Grep) {
        let mut files = self.files_at(path);
        files.retain(|file| !file.is_dir());
        let stores = stores_beneath(path, &self.context.environment.home);
        let named = Credential::at(path, self.context.settings).map(|_| (path.into(), path.into()));
        for (folder, store) in stores.into_iter().chain(named).filter(|_| grep.is_recursive) {
            let entries = walkdir::WalkDir::new(store).into_iter().take(MAX_STORE_ENTRIES).flatten();
            let is_read =
                |file: &PathBuf| file.is_file() && file.strip_prefix(&folder).is_ok_and(|inner| grep.reads(inner));
            files.extend(entries.map(walkdir::DirEntry::into_path).filter(is_read));
        }
        if let Some(file) = files.iter().find(|file| self.is_credential(file) && self.prints_secret(file, grep)) {
            self.object_to_revealing(file);
        }
    }

    fn prints_secret(&self, file: &Path, grep: &Grep) -> bool {
        let Some((contents, expression)) = start_of(file).zip(grep.expression()) else { return true };
        let is_secret = |line: &str| match Credential::at(&file.to_string_lossy(), self.context.settings) {
            Some(Credential::Store(texts)) if !texts.is_empty() && texts != PRIVATE_KEY => {
                texts.split('|').any(|text| line.contains(text)) || secrets::redact(line) != line
            }
            // The heading of a profile.
            _ => !(line.starts_with('[') && line.ends_with(']') && !line.contains('"')),
        };
        contents.lines().any(|line| expression.is_match(line) && (grep.has_context || is_secret(line)))
    }

    fn files_at(&mut self, path: &str) -> Vec<PathBuf> {
        if self.resolver.finds_only(path, |name| name.ends_with(".pub")) {
            return Vec::new();
        }
        let targets = if value::is_known(path) { Vec::new() } else { self.resolver.targets(path, false) };
        let whole = targets.into_iter().filter(|target| target.extent == Extent::Whole);
        let mut files = Vec::from_iter(whole.map(|target| target.path));
        // `~/.*rc` stands for what it matches, and `~/.ssh/*` for keys in any case.
        if files.is_empty() && (value::is_known(path) || !value::base_name(path).starts_with('.')) {
            files.push(PathBuf::from(path));
        }
        files
    }

    fn object_to_revealing(&mut self, file: &Path) {
        if let Some(hazard) = hazard_of("credentials") {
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
    start_of(file).map(|contents| texts.split('|').any(|text| contents.contains(text)))
}

fn start_of(file: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    file.is_file().then(|| File::open(file).ok())??.take(MAX_SEARCHED_BYTES).read_to_end(&mut bytes).ok()?;
    Some(text::decode(&bytes).into_owned())
}

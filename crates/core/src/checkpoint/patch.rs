//! Turns differences into patches, without the content of files that are not the project's to show.

use std::io;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::entry::{Entry, Kind};
use super::snapshot::{Difference, Reader};
use super::unified::{Binaries, Patch};
use super::{Checkpoints, changes};
use crate::git_info::ask;
use crate::ignored::Ignored;

const LARGEST_SHOWN: u64 = 64 << 20;

impl Checkpoints<'_> {
    pub(super) fn patches(
        &self,
        reader: &Reader<'_>,
        differences: &[Difference],
        binaries: Binaries,
    ) -> Result<Vec<Patch>> {
        self.patches_at(Path::new(""), reader, differences, binaries)
    }

    /// With paths that start at `place`.
    pub(super) fn patches_at(
        &self,
        place: &Path,
        reader: &Reader<'_>,
        differences: &[Difference],
        binaries: Binaries,
    ) -> Result<Vec<Patch>> {
        let ignored = Ignored::new(self.environment, self.project);
        let files: Vec<&Difference> = changes::without_implied_folders(differences).collect();
        let mut notes = files.iter().map(|file| why_not_shown(reader, &ignored, file)).collect::<Result<Vec<_>>>()?;
        let (paths, open): (Vec<&Path>, Vec<_>) = (files.iter().zip(&mut notes))
            .filter(|(file, note)| note.is_none() && !file.ends().all(Entry::is_folder))
            .map(|(file, note)| (file.path.as_path(), note))
            .unzip();
        let reasons = self
            .concealing_filters(&paths)
            .unwrap_or_else(|error| vec![Some(format!("cannot tell whether git filters it ({error})")); paths.len()]);
        for (note, reason) in open.into_iter().zip(reasons) {
            *note = reason.map(withheld);
        }
        let patch = |(file, note): (&Difference, Option<String>)| {
            let file = &Difference { path: place.join(&file.path), ..*file };
            note.map_or_else(|| Patch::of(reader, file, binaries), |note| Ok(Patch::note(file, &note)))
        };
        files.into_iter().zip(notes).map(patch).collect()
    }

    /// Whether the present content of `path` has to stay out of what is shown.
    pub(super) fn is_private_now(&self, path: &Path) -> io::Result<bool> {
        let file = Entry { kind: Kind::File, flags: 0, mode: 0, id: Default::default() };
        is_private(&Ignored::new(self.environment, self.project), path, file)
    }

    /// For each path, the reason if `git diff` would not show its own text: it shows what a clean filter
    /// makes of a file, such as ciphertext or a pointer, unless a `textconv` turns that back.
    ///
    /// No filter is run for this, since looking at a project must not run the programs that it names.
    fn concealing_filters(&self, paths: &[&Path]) -> io::Result<Vec<Option<String>>> {
        let Some(folders) = self.project.git.as_ref().filter(|_| !paths.is_empty()) else {
            return Ok(vec![None; paths.len()]);
        };
        let git = || ask::command(&self.project.root, folders);
        // Asking for attributes reads the whole index, and without a filter's command git stores the text itself.
        let settings = ask::settings(git(), &[], b"")?;
        let has_filters = settings.keys().any(|name| name.starts_with(b"filter."));
        let filters = if has_filters { ask::drivers(git(), "filter", paths)? } else { Vec::new() };
        if filters.iter().all(Option::is_none) {
            return Ok(vec![None; paths.len()]);
        }
        let reason = |(filter, diff): (Option<Vec<u8>>, Option<Vec<u8>>)| {
            let is_converted =
                diff.is_some_and(|diff| settings.contains_key(&[b"diff.", &diff[..], b".textconv"].concat()));
            Some(format!("git stores it through the filter {}", filter.filter(|_| !is_converted)?.as_bstr()))
        };
        Ok(filters.into_iter().zip(ask::drivers(git(), "diff", paths)?).map(reason).collect())
    }
}

/// Whether the content at `path` has to stay out of diffs and branches: it was ignored when it was
/// saved as `entry`, or is now.
pub(super) fn is_private(ignored: &Ignored<'_>, path: &Path, entry: Entry) -> io::Result<bool> {
    Ok(path.is_absolute()
        || path.iter().any(|name| name.eq_ignore_ascii_case(".git"))
        || entry.has(Entry::DATA)
        || ignored.contains(path, entry.is_folder())?)
}

fn why_not_shown(reader: &Reader<'_>, ignored: &Ignored<'_>, file: &Difference) -> Result<Option<String>> {
    for entry in file.ends() {
        if let Some(gap) = reader.objects.gap(entry)? {
            return Ok(Some(format!("not saved: {gap}")));
        }
    }
    let reason = file.ends().find_map(|entry| match is_private(ignored, &file.path, entry) {
        Ok(false) => None,
        Ok(true) if file.path.is_absolute() => Some("outside the project".to_owned()),
        Ok(true) => Some("ignored by git".to_owned()),
        Err(error) => Some(format!("cannot tell whether git ignores it ({error})")),
    });
    for entry in file.ends().filter(|entry| reason.is_none() && !entry.is_folder()) {
        if let Some(size @ LARGEST_SHOWN..) = reader.objects.size(entry)? {
            return Ok(Some(withheld(alfred_base::text::bytes(size))));
        }
    }
    Ok(reason.map(withheld))
}

fn withheld(reason: String) -> String {
    reason + ", so its content is not shown"
}

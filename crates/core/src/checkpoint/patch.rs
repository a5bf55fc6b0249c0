//! Turns differences into unified diffs, without the content of files that are not the project's to show.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::entry::{Entry, Kind};
use super::snapshot::{Difference, Reader};
use super::{Checkpoints, FileChange, changes};
use crate::ignored::Rules;

/// One file's change as a unified diff.
#[derive(Clone, Debug, Serialize)]
pub struct Patch {
    #[serde(flatten)]
    pub file: FileChange,
    /// For a file that git ignores or that lies outside the project, only a line that says so.
    pub text: String,
}

impl Checkpoints<'_> {
    pub(super) fn patches(&self, reader: &Reader<'_>, differences: &[Difference]) -> Result<Vec<Patch>> {
        let rules = Rules::new(self.environment, self.project.root.clone(), self.project.git.clone());
        let patch = |file: &Difference| -> Result<Patch> {
            let ends = [file.before, file.after];
            let note = match ends.into_iter().flatten().find_map(Entry::gap) {
                Some(gap) => Some(format!("not saved: {gap}")),
                None if file.path.is_absolute() => Some("outside the project, so its content is not shown".to_owned()),
                None if ends.iter().any(|entry| self.is_private(&rules, &file.path, *entry)) => {
                    Some("ignored by git, so its content is not shown".to_owned())
                }
                None => None,
            };
            let text = match note {
                Some(note) => format!("{} {}: {note}\n", file.to_change().change.letter(), file.path.display()),
                None => unified_diff(reader, file)?,
            };
            Ok(Patch { file: file.to_change(), text })
        };
        changes::without_implied_folders(differences).map(patch).collect()
    }

    /// Whether the content at `path` has to stay out of diffs and branches.
    pub(super) fn is_private(&self, rules: &Rules<'_>, path: &Path, entry: Option<Entry>) -> bool {
        path.is_absolute()
            || path.starts_with(".git")
            || entry.is_some_and(|entry| entry.has(Entry::IGNORED))
            || rules.ignores(path)
    }
}

fn unified_diff(reader: &Reader<'_>, file: &Difference) -> Result<String> {
    let path = file.path.display();
    let mode = |entry: Entry| match entry.kind {
        Kind::Link => 0o120_000,
        Kind::Folder => 0o040_000 | u32::from(entry.mode),
        _ => 0o100_000 | u32::from(entry.mode),
    };
    let mut text = format!("diff --git a/{path} b/{path}\n");
    text += &match (file.before.map(mode), file.after.map(mode)) {
        (None, Some(new)) => format!("new file mode {new:06o}\n"),
        (Some(old), None) => format!("deleted file mode {old:06o}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old:06o}\nnew mode {new:06o}\n"),
        _ => String::new(),
    };
    let content = |entry: Option<Entry>| {
        entry.filter(|entry| !entry.is_folder()).map(|entry| reader.objects.read(entry.id)).transpose()
    };
    let (old, new) = (content(file.before)?.unwrap_or_default(), content(file.after)?.unwrap_or_default());
    let [from, to] = [("a", file.before), ("b", file.after)]
        .map(|(side, entry)| entry.map_or("/dev/null".to_owned(), |_| format!("{side}/{path}")));
    let patch = git2::Patch::from_buffers(&old, None, &new, None, None)?.to_buf()?;
    let patch = String::from_utf8_lossy(&patch);
    match patch.find("\n@@") {
        Some(start) => text += &format!("--- {from}\n+++ {to}{}", &patch[start..]),
        None if old != new => text += &format!("Binary files {from} and {to} differ\n"),
        None => {}
    }
    Ok(text)
}

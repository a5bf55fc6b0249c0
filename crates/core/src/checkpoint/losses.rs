//! Finds, when a call ends, what it destroyed of all that its checkpoint does not hold.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use alfred_base::files;
use alfred_base::sys::{self, Stat};
use anyhow::Result;
use jiff::Timestamp;

use super::entry::{Entry, Version};
use super::journal::{Close, Open, StoredPath};
use super::snapshot::Reader;
use super::times::{system_time, timestamp};
use super::undo::moves_between;
use super::walk::breadth_first;
use super::{Gap, Unheld};

/// How long the folders that the checkpoint had no time to list are looked through.
const SEARCH_TIME: Duration = Duration::from_millis(60);

/// More are not recorded. A removal shows without a record.
const MOST_RECORDED: usize = 1000;

struct Search<'a> {
    reader: &'a Reader<'a>,
    root: &'a Path,
    began: Timestamp,
    lost: Vec<Unheld>,
    unlisted: Vec<PathBuf>,
}

/// Fills in `close` for the call that began with `open`.
pub(super) fn record(reader: &Reader<'_>, root: &Path, open: &Open, close: &mut Close) -> Result<()> {
    let (before, began) = (&open.before, open.checkpoint.time);
    let Some(after) = &close.after else {
        return Ok(());
    };
    let mut search = Search { reader, root, began, lost: Vec::new(), unlisted: Vec::new() };
    for path in before.overrides.keys().map(|path| &**path).chain(before.tree.map(|_| Path::new(""))) {
        if let Some(entry) = reader.find(before, path)? {
            search.visit(path, entry, reader.find(after, path)?)?;
        }
    }
    let is_gone = |path: &Path| root.join(path).try_exists().is_ok_and(|exists| !exists);
    let histories = before.repositories.iter().filter(|(folder, nested)| !nested.has_history && is_gone(folder));
    search.lost.extend(histories.map(|(folder, _)| Unheld { path: folder.to_path_buf(), reason: Gap::Repository }));
    if search.lost.iter().any(|lost| is_gone(&lost.path)) {
        let moves = moves_between(root, &reader.compare(before, after)?);
        search.lost.retain(|lost| !moves.iter().any(|moved| moved.origin == lost.path));
    }
    let unchecked = search.look_through_unlisted();
    close.unchecked = unchecked.into_iter().take(MOST_RECORDED).map(StoredPath).collect();
    search.lost.sort();
    search.lost.truncate(MOST_RECORDED);
    close.lost = search.lost;
    Ok(())
}

impl Search<'_> {
    fn visit(&mut self, path: &Path, before: Entry, after: Option<Entry>) -> Result<()> {
        let is_unchanged = after == Some(before);
        let reason = match (before.gap(), before.pin()) {
            _ if !before.has(Entry::HAS_RISK | Entry::HAS_PIN) => return Ok(()),
            _ if before.is_folder() => {
                if is_unchanged && !before.has(Entry::HAS_RISK) {
                    return Ok(());
                }
                let now = self.reader.children(after)?;
                for (name, child) in self.reader.children(Some(before))?.iter() {
                    if child.has(Entry::HAS_RISK | Entry::HAS_PIN) {
                        self.visit(&path.join(sys::path(name)), *child, now.get(name).copied())?;
                    }
                }
                return Ok(());
            }
            (Some(Gap::NoTime), _) if before.is_any_folder() => {
                self.unlisted.push(path.to_owned());
                return Ok(());
            }
            _ if is_unchanged => return Ok(()),
            (Some(gap), _) if gap.is_risk() && self.has_changed(path, before, after)? => gap,
            (_, Some(pin)) if after.is_some() && !pin.has_only_grown(&self.root.join(path)) => {
                let Some(gap) = self.reader.objects.gap(before)? else { return Ok(()) };
                gap
            }
            _ => return Ok(()),
        };
        self.lost.push(Unheld { path: path.to_owned(), reason });
        Ok(())
    }

    /// A file that has grown is taken for a log.
    fn has_changed(&self, path: &Path, before: Entry, after: Option<Entry>) -> Result<bool> {
        Ok(match files::if_present(Stat::of_link(&self.root.join(path))) {
            Ok(None) => true,
            Ok(Some(now)) if now.kind == sys::Kind::Folder => match after.filter(|after| after.kind == before.kind) {
                Some(after) => after.version() != before.version(),
                None => timestamp(now.modified) > self.began,
            },
            Ok(Some(now)) => {
                let is_same_file =
                    before.identity().is_none_or(|old| after.and_then(Entry::identity).is_none_or(|new| old == new));
                Version::of(&now) != before.version() && !(is_same_file && now.size > before.version().size())
            }
            Err(_) => false,
        })
    }

    /// Returns those that there was no time for.
    fn look_through_unlisted(&mut self) -> Vec<PathBuf> {
        let (deadline, mut unchecked) = (Instant::now() + SEARCH_TIME, Vec::new());
        for path in std::mem::take(&mut self.unlisted) {
            let folder = self.root.join(&path);
            let mut all = std::iter::once(folder.symlink_metadata()).chain(breadth_first(folder, Vec::new()));
            let verdict = all.find_map(|found| match found.and_then(|found| found.modified()) {
                Ok(time) if time <= system_time(self.began) => (Instant::now() > deadline).then_some(false),
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => Some(false),
                _ => Some(true),
            });
            match verdict {
                Some(true) => self.lost.push(Unheld { path, reason: Gap::NoTime }),
                Some(false) => unchecked.push(path),
                None => {}
            }
        }
        unchecked
    }
}

//! Puts back what a checkpoint holds, whoever has changed it since.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::job::Job;
use super::select::Selected;
use super::{Reversal, RevertOptions, Skipped, is_among};
use crate::checkpoint::entry::Entry;
use crate::checkpoint::journal::{Close, Journal, RecordedCall};
use crate::checkpoint::ownership::Work;
use crate::checkpoint::recall::Recalled;
use crate::checkpoint::snapshot::{Reader, Snapshot};
use crate::checkpoint::{Checkpoints, Operation, servers};

impl Checkpoints<'_> {
    /// Puts back what the checkpoint `name` holds. Ignored files that exist stay unless they are named.
    pub fn restore(&self, name: &str, with_git: bool, options: &RevertOptions) -> Result<Reversal> {
        let mut store = self.lock()?;
        self.close_unclosed(&mut store, None)?;
        let journal = Journal::open(&self.folder)?;
        let mut call = self.find(&journal, name)?;
        let recalled = Recalled::at(&journal, &call);
        call.open.before = recalled.state.clone();
        let target = self.target_like([&call.open.before]);
        let current = self.capture(&mut store, &target)?.snapshot;
        let paths = self.relative_paths(&options.paths);
        let (reader, then) = (Reader::new(&store.objects), &call.open.before);
        paths.iter().try_for_each(|path| check_path(&reader, [then, &current], name, path))?;

        let (mut work, mut left) = (Work::default(), Vec::<Skipped>::new());
        let data_folders = servers::data_folders(&reader, &[then], paths.iter().map(PathBuf::as_path))?;
        let paths = [paths, data_folders].concat();
        for file in recalled.changes_until(self, &reader, &current)? {
            if !file.is_real() || !is_among(&file.path, &paths) || file.is_rebuildable_or_history(then) {
                continue;
            }
            match self.unnamed_data(&reader, &call, &current, &paths, &file.path)?.filter(|_| file.after.is_some()) {
                None => work.files.push(file),
                Some(top) if file.before.is_some() && left.last().is_none_or(|last| last.path != top) => {
                    left.push(Skipped::beyond_reach(top, "git ignores it; name it to restore it"));
                }
                Some(_) => {}
            }
        }
        for repository in self.differing_repositories(&reader, [then, &current])?.into_iter().filter(|_| with_git) {
            let is_there = reader.find(&current, &repository.label)?.is_some();
            let is_data = self.unnamed_data(&reader, &call, &current, &paths, &repository.label)?.is_some();
            if !repository.is_among(&paths) || is_there && is_data {
                continue;
            } else if recalled.knows_git || repository.in_snapshot(&current).is_none() {
                work.repositories.push(repository);
            } else if !repository.describe_changes(&reader, [then, &current], true)?.is_empty() {
                let reason = "the checkpoint was taken for one edit, and git's state at that time is not known";
                left.push(Skipped::beyond_reach(&repository.label, reason));
            }
        }
        work.git_ends = [then.clone(), current.clone()];
        let caveat = recalled.caveat(&reader, &current, &work.files)?;
        left.extend(caveat.map(|caveat| Skipped::beyond_reach(recalled.checkpoint.id.as_ref(), caveat)));
        call.close = Some(Close { after: Some(current.clone()), ..Close::default() });
        let selected = vec![Selected { call, work, is_a_call: false }];
        self.carry_out(&mut store, Job { operation: Operation::Restore, selected, target, current, options, left })
    }

    /// The outermost ignored path around `path`, unless the user or the call has named `path`
    /// or an ignored folder that it lies in.
    fn unnamed_data<'p>(
        &self,
        reader: &Reader<'_>,
        call: &RecordedCall,
        current: &Snapshot,
        named: &[PathBuf],
        path: &'p Path,
    ) -> Result<Option<&'p Path>> {
        let mut outermost = None;
        for around in path.ancestors() {
            let entry = reader.find(&call.open.before, around)?.or(reader.find(current, around)?);
            if call.open.named.iter().any(|named| **named == *around) {
                return Ok(None);
            } else if entry.is_some_and(|entry| entry.has(Entry::DATA)) && around.is_relative() {
                if named.iter().any(|named| named == around) {
                    return Ok(None);
                }
                outermost = Some(around);
            } else if around == path {
                return Ok(None);
            }
        }
        Ok(outermost)
    }
}

fn check_path(reader: &Reader<'_>, [then, now]: [&Snapshot; 2], name: &str, path: &Path) -> Result<()> {
    let saved = reader.find(then, path)?;
    let has_overrides_beneath = then.overrides.keys().any(|overridden| overridden.starts_with(path));
    if let Some(gap) = saved.and_then(Entry::gap).filter(|_| !has_overrides_beneath) {
        bail!(
            "{name} does not hold {} ({gap}); `alfred-hooks checkpoint show {name}` tells what it holds",
            path.display()
        );
    }
    if let Some(gap) = reader.find(now, path)?.and_then(Entry::gap).filter(|_| saved.is_some()) {
        bail!("{} cannot be saved first ({gap}); move it away, and try again", path.display());
    }
    ensure!(
        saved.is_some() || reader.find(now, path)?.is_some(),
        "{} is neither in {name} nor in the project",
        path.display()
    );
    Ok(())
}

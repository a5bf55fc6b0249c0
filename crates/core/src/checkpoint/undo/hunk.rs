//! Narrows an undo to one hunk of the diff that its calls are shown with.

use std::path::PathBuf;

use anyhow::{Result, bail};
use bstr::ByteSlice;

use super::select::Selected;
use crate::checkpoint::entry::{Entry, Kind};
use crate::checkpoint::merge::Replacement;
use crate::checkpoint::ownership::{Judge, Work};
use crate::checkpoint::snapshot::Difference;
use crate::checkpoint::turns::Net;
use crate::checkpoint::{Binaries, Patch, Selection};

impl Judge<'_> {
    /// Makes it seem that all that the `selected` calls did was the hunk `id`. Call with the store locked.
    pub(super) fn limit_to_hunk(
        &self,
        selected: &mut [Selected],
        selection: &Selection,
        paths: &[PathBuf],
        id: &str,
    ) -> Result<()> {
        let mut net = Net::default();
        for heading in self.journal.select(selection) {
            self.read(heading)?.iter().for_each(|(_, work)| net.add(work, |file| paths.contains(&file.path)));
        }
        for file in net.sum(self.reader)? {
            let patch = Patch::of(self.reader, &file, Binaries::Named)?;
            let Some(hunk) = patch.hunks.iter().find(|hunk| hunk.id == id) else { continue };
            let only = self.change_of_hunk(file, &hunk.lines)?;
            selected.iter_mut().for_each(|selected| selected.work = Work::default());
            selected[0].work.files.push(only);
            return Ok(());
        }
        bail!("nothing was undone, because the agent has changed that hunk since it was shown")
    }

    /// From the file as it would be without these `lines`' change, to the file as it became.
    fn change_of_hunk(&self, file: Difference, lines: &Replacement) -> Result<Difference> {
        let ends = file.before.zip(file.after).filter(|(old, new)| (old.kind, new.kind) == (Kind::File, Kind::File));
        // A file that was made or deleted is one hunk.
        let Some((before, after)) = ends else { return Ok(file) };
        let (old, new) = (self.reader.content(before.id)?, self.reader.content(after.id)?);
        let [old_lines, mut without] = [&old, &new].map(|text| Vec::from_iter(text.lines_with_terminator()));
        without.splice(lines.new.clone(), old_lines[lines.old.clone()].iter().copied());
        let stored = |text: &[u8]| -> Result<Option<Entry>> {
            Ok(Some(Entry { id: self.reader.objects.store(text)?, flags: after.flags & Entry::STANDING, ..after }))
        };
        Ok(Difference { path: file.path, before: stored(&without.concat())?, after: stored(&new)? })
    }
}

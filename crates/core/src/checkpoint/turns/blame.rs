//! Finds the call that wrote each line of a file, by following the lines back through its changes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use foldhash::HashSet;
use jiff::Timestamp;

use super::touched::Touched;
use crate::checkpoint::entry::{Entry, Kind};
use crate::checkpoint::merge::{Replacement, replacements};
use crate::checkpoint::ownership::{Judge, Work};
use crate::checkpoint::snapshot::{Difference, TEXT_LIMIT, is_text};
use crate::checkpoint::{Checkpoint, Checkpoints};

/// So many of a call's deleted files are compared with one that it made.
const RENAMES_TRIED: usize = 50;

/// A file as it is now, with the author of each line.
#[derive(Clone, Debug)]
pub struct Blame {
    pub lines: Vec<BlamedLine>,
    /// The calls that changed the file, each with whether the change may as well have been somebody else's.
    pub calls: Vec<(Checkpoint, bool)>,
}

#[derive(Clone, Debug)]
pub struct BlamedLine {
    /// Empty if git ignores the file.
    pub text: Vec<u8>,
    /// Its position in [`Blame::calls`]. Without one, the line is the user's or older than all checkpoints.
    pub call: Option<usize>,
}

/// What a call did to the file.
struct Rewrite {
    checkpoint: Checkpoint,
    time: Timestamp,
    ends: [Option<Entry>; 2],
    is_doubtful: bool,
    /// It is an undo or a git command, and so its new lines may be old ones.
    may_restore: bool,
}

/// A line of some earlier text, and the line of the present file that it is.
#[derive(Clone, Copy)]
struct Trail {
    at: usize,
    line: usize,
}

/// The lines that a call put into `text`, perhaps from where an earlier one had taken them out.
struct Restored {
    text: Vec<u8>,
    trails: Vec<Trail>,
}

impl Checkpoints<'_> {
    /// `path` is absolute.
    pub fn blame(&self, path: &Path) -> Result<Blame> {
        let relative = self.project.relative(path);
        let facts = path.metadata().with_context(|| format!("cannot read {}", relative.display()))?;
        ensure!(
            facts.is_file(),
            "{0} is not a file; `alfred-hooks history {0}` lists the turns that changed it",
            relative.display()
        );
        ensure!(facts.len() <= TEXT_LIMIT, "{} is over {}", relative.display(), alfred_base::text::bytes(TEXT_LIMIT));
        let present = std::fs::read(path).with_context(|| format!("cannot read {}", relative.display()))?;
        ensure!(
            is_text(&present),
            "{0} is not text; `alfred-hooks history {0}` lists the turns that changed it",
            relative.display()
        );
        let is_shown = !self.is_private_now(relative)?;
        let line = |text: &[u8]| BlamedLine { text: if is_shown { text.to_vec() } else { Vec::new() }, call: None };
        let mut lines: Vec<BlamedLine> = present.lines().map(line).collect();
        let calls = self.judging(|judge| {
            let rewrites = judge.rewrites_of(relative)?;
            judge.follow(&rewrites, present, &mut lines)?;
            Ok(Vec::from_iter(rewrites.into_iter().map(|rewrite| (rewrite.checkpoint, rewrite.is_doubtful))))
        })?;
        Ok(Blame { lines, calls })
    }
}

impl Judge<'_> {
    /// Newest first, and through renames.
    fn rewrites_of(&self, path: &Path) -> Result<Vec<Rewrite>> {
        let (mut touched, mut name, mut rewrites) = (Touched::open(self), [path.to_owned()], Vec::new());
        for heading in self.journal.headings() {
            let is_candidate = touched.may_have_changed(heading, &name)?;
            let Some((call, work)) = is_candidate.then(|| self.read(heading)).transpose()?.flatten() else { continue };
            let (time, own) = (work.time_of(&name[0]), work.files.iter().find(|file| file.path == name[0]));
            let ends = match (own, call.after()) {
                (Some(file), _) => {
                    let source = self.renamed_from(&work, file)?.unwrap_or(file);
                    name = [PathBuf::clone(&source.path)];
                    [source.before, file.after]
                }
                (None, Some(after)) if work.doubtful.iter().any(|(file, _)| file.path == name[0]) => {
                    [self.reader.find(&call.open.before, &name[0])?, self.reader.find(after, &name[0])?]
                }
                _ => continue,
            };
            let may_restore = !heading.operation.is_agents() || call.open.facts.runs_git;
            rewrites.push(Rewrite {
                checkpoint: call.open.checkpoint,
                time,
                ends,
                is_doubtful: own.is_none(),
                may_restore,
            });
            self.reader.forget_listings_if_many();
        }
        rewrites.sort_by_key(|rewrite| std::cmp::Reverse(rewrite.time));
        Ok(rewrites)
    }

    /// The file that the call deleted in making `file`: one with its content, or else the one that has most of its
    /// lines, if that is half of them. Namesakes come first.
    fn renamed_from<'w>(&self, work: &'w Work, file: &Difference) -> Result<Option<&'w Difference>> {
        let Some(made) = file.after.filter(|_| file.before.is_none()) else { return Ok(None) };
        let deleted = work.files.iter().filter(|other| other.after.is_none());
        let mut deleted = Vec::from_iter(
            deleted.filter_map(|other| Some((other, other.before.filter(|old| old.kind == Kind::File)?))),
        );
        deleted.sort_by_key(|(other, old)| (old.id != made.id, other.path.file_name() != file.path.file_name()));
        let Some(text) = self.reader.text(made)?.filter(|_| !deleted.is_empty()) else { return Ok(None) };
        let (mut source, mut fewest_new) = (None, text.lines().count() / 2 + 1);
        for (other, old) in deleted.into_iter().take(RENAMES_TRIED) {
            let Some(old) = self.reader.text(old)? else { continue };
            let new = replacements(&old, &text)?.iter().map(|lines| lines.new.len()).sum();
            if new < fewest_new {
                (source, fewest_new) = (Some(other), new);
            }
        }
        Ok(source)
    }

    /// Gives each of `lines`, which are those of `text`, to the rewrite that brought it in.
    fn follow(&self, rewrites: &[Rewrite], mut text: Vec<u8>, lines: &mut [BlamedLine]) -> Result<()> {
        let mut trails: Vec<Trail> = (0..lines.len()).map(|line| Trail { at: line, line }).collect();
        let (mut id, mut restored) = (None, Vec::<Restored>::new());
        let read = |end: Option<Entry>| {
            end.filter(|entry| entry.kind == Kind::File).map_or(Ok(Some(Vec::new())), |file| self.reader.text(file))
        };
        for (position, rewrite) in rewrites.iter().enumerate() {
            if trails.is_empty() && restored.is_empty() {
                break;
            }
            let [before, after] = rewrite.ends;
            if id.is_none() || id != after.map(|entry| entry.id) {
                // What differs was changed between calls, and so by the user.
                let Some(after) = read(after)? else { continue };
                trails = trace(&replacements(&after, &text)?, trails).0;
                (text, id) = (after, None);
            }
            let Some(old) = read(before)? else { continue };
            let replaced = replacements(&old, &text)?;
            let written;
            (trails, written) = trace(&replaced, trails);
            let author = rewrite.checkpoint.operation.is_agents().then_some(position);
            written.iter().for_each(|trail| lines[trail.line].call = author);
            for found in find_again(&mut restored, &old, &replaced)? {
                lines[found.line].call = None;
                trails.push(found);
            }
            if rewrite.may_restore && !written.is_empty() {
                restored.push(Restored { text, trails: written });
            }
            (text, id) = (old, before.map(|entry| entry.id));
        }
        Ok(())
    }
}

/// Follows `trails` from the new text to the old. Returns those that reach it, and those that end in the new one.
fn trace(replaced: &[Replacement], trails: Vec<Trail>) -> (Vec<Trail>, Vec<Trail>) {
    let (mut older, mut ended) = (Vec::with_capacity(trails.len()), Vec::new());
    for trail in trails {
        match replaced[..replaced.partition_point(|lines| lines.new.start <= trail.at)].last() {
            Some(lines) if lines.new.contains(&trail.at) => ended.push(trail),
            Some(lines) => older.push(Trail { at: trail.at - lines.new.end + lines.old.end, ..trail }),
            None => older.push(trail),
        }
    }
    (older, ended)
}

/// Takes those lines out of `restored` that are among the ones which were `replaced` in `old`, and points them there.
fn find_again(restored: &mut Vec<Restored>, old: &[u8], replaced: &[Replacement]) -> Result<Vec<Trail>> {
    if restored.is_empty() {
        return Ok(Vec::new());
    }
    let removed: HashSet<usize> = replaced.iter().flat_map(|lines| lines.old.clone()).collect();
    let texts: HashSet<&[u8]> =
        old.lines().enumerate().filter(|(at, _)| removed.contains(at)).map(|(_, line)| line).collect();
    let mut found = Vec::new();
    for Restored { text, trails } in restored.iter_mut() {
        let lines: Vec<&[u8]> = text.lines().collect();
        if trails.iter().any(|trail| texts.contains(lines[trail.at])) {
            let mut older = trace(&replacements(old, text)?, trails.clone()).0;
            older.retain(|trail| removed.contains(&trail.at));
            let taken: HashSet<usize> = older.iter().map(|trail| trail.line).collect();
            trails.retain(|trail| !taken.contains(&trail.line));
            found.extend(older);
        }
    }
    restored.retain(|left| !left.trails.is_empty());
    Ok(found)
}

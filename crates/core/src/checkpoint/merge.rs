//! Compares texts by the line, and merges two sets of changes to one.
//!
//! Git's own merge calls changes on neighbouring lines a conflict, so only its diff is used.

use std::ops::Range;

use anyhow::Result;
use bstr::ByteSlice;
use git2::{DiffOptions, Patch};

use super::entry::{Entry, Kind};
use super::snapshot::Reader;
use super::store::ObjectId;

/// Lines of one text, counted from zero, and those of another that take their place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Replacement {
    pub(super) old: Range<usize>,
    pub(super) new: Range<usize>,
}

impl Replacement {
    pub(super) fn of(hunk: &git2::DiffHunk<'_>) -> Self {
        // Git counts from one, and its empty range names the line before it.
        let range = |start: u32, count: u32| {
            let start = (start - u32::from(count > 0)) as usize;
            start..start + count as usize
        };
        Self { old: range(hunk.old_start(), hunk.old_lines()), new: range(hunk.new_start(), hunk.new_lines()) }
    }
}

/// What makes `new` of `old`, in order.
pub(super) fn replacements(old: &[u8], new: &[u8]) -> Result<Vec<Replacement>> {
    // Git would split and hash all lines, although most edits touch few.
    let start = common_length(old.chunks(64), new.chunks(64));
    let start = old[..start].rfind_byte(b'\n').map_or(0, |newline| newline + 1);
    let skipped = memchr::memchr_iter(b'\n', &old[..start]).count();
    let (old, new) = (&old[start..], &new[start..]);
    let end = common_length(old.rchunks(64), new.rchunks(64));
    let end = old[old.len() - end..].find_byte(b'\n').map_or(0, |newline| end - newline - 1);
    let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
    let patch = Patch::from_buffers(old, None, new, None, Some(DiffOptions::new().context_lines(0).force_text(true)))?;
    let moved = |lines: Range<usize>| lines.start + skipped..lines.end + skipped;
    let hunks = (0..patch.num_hunks()).map(|position| Ok(Replacement::of(&patch.hunk(position)?.0)));
    hunks
        .map(|lines: Result<Replacement>| {
            lines.map(|Replacement { old, new }| Replacement { old: moved(old), new: moved(new) })
        })
        .collect()
}

fn common_length<'a>(first: impl Iterator<Item = &'a [u8]>, second: impl Iterator<Item = &'a [u8]>) -> usize {
    first.zip(second).take_while(|(first, second)| first == second).map(|(part, _)| part.len()).sum()
}

/// What becomes of a file's own changes where others that are carried onto it overlap them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Overlap {
    Refused,
    Overwritten,
}

/// The file `onto`, changed as `from` was to become `to`. `keep` is given the content if it is new.
pub(super) fn carry(
    reader: &Reader<'_>,
    [from, to]: [Entry; 2],
    onto: Entry,
    overlap: Overlap,
    keep: impl FnOnce(Vec<u8>) -> Result<ObjectId>,
) -> Result<Option<Entry>> {
    if [from, to, onto].iter().any(|entry| entry.kind != Kind::File) {
        return Ok(None);
    }
    let mode = if onto.mode == from.mode { to.mode } else { onto.mode };
    if to.id == from.id || to.id == onto.id || from.id == onto.id {
        return Ok(Some(Entry { mode, ..if onto.id == from.id { to } else { onto } }));
    }
    let [Some(base), Some(ours), Some(theirs)] = [reader.text(from)?, reader.text(to)?, reader.text(onto)?] else {
        return Ok(None);
    };
    let merged = merge(&base, [&ours, &theirs], overlap)?.map(keep).transpose()?;
    Ok(merged.map(|id| Entry { mode, id, flags: onto.flags & Entry::STANDING, ..onto }))
}

/// Lines of the base, and what takes their place.
#[derive(Clone, PartialEq)]
struct Edit<'a> {
    lines: Range<usize>,
    text: Vec<&'a [u8]>,
}

impl Edit<'_> {
    /// Two insertions at one place clash too, since they have no order.
    fn clashes_with(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.lines, &other.lines);
        self != other && (ours == theirs || ours.start < theirs.end && theirs.start < ours.end)
    }

    /// `others` are in order.
    fn clashes_with_any(&self, others: &[Self]) -> bool {
        let near = &others[others.partition_point(|other| other.lines.end < self.lines.start)..];
        near.iter().take_while(|other| other.lines.start <= self.lines.end).any(|other| other.clashes_with(self))
    }

    /// New lines that end as the lines before them do could as well have been put before those, as with a function
    /// and a blank line. If an insertion can get out of `range` in that way, or downwards, it does.
    fn slide_out_of(&mut self, range: &Range<usize>, base: &[&[u8]]) {
        let (at, length) = (self.lines.start, self.text.len());
        if (range.start..at).rev().zip(self.text.iter().rev().cycle()).all(|(line, text)| base[line] == *text) {
            self.text.rotate_right((at - range.start) % length);
            self.lines = range.start..range.start;
        } else if (at..range.end).zip(self.text.iter().cycle()).all(|(line, text)| base[line] == *text) {
            self.text.rotate_left((range.end - at) % length);
            self.lines = range.end..range.end;
        }
    }
}

/// `base` with the changes that lead to each of `sides`, or `None` if they cannot be joined. It is the second side's
/// that may be overwritten.
fn merge(base: &[u8], sides: [&[u8]; 2], overlap: Overlap) -> Result<Option<Vec<u8>>> {
    let lines: Vec<&[u8]> = base.lines_with_terminator().collect();
    let [ours, mut all] = edits_of_both(base, &lines, sides)?;
    all.retain(|edit| overlap == Overlap::Refused || !edit.clashes_with_any(&ours));
    all.extend(ours);
    all.sort_by_key(|edit| (edit.lines.start, edit.lines.end));
    all.dedup();
    if all.windows(2).any(|pair| pair[0].clashes_with(&pair[1])) {
        return Ok(None);
    }
    let (mut merged, mut done) = (Vec::new(), 0);
    for edit in &all {
        merged.extend(lines[done..edit.lines.start].iter().chain(&edit.text));
        done = edit.lines.end;
    }
    merged.extend(&lines[done..]);
    // A last line without an end would run into what the other side has added after it.
    let are_apart = merged.iter().rev().skip(1).all(|line: &&[u8]| line.ends_with(b"\n"));
    Ok(are_apart.then(|| merged.concat()))
}

/// The changes from `base` to `theirs` that stand in the way of those to `ours`: the lines, and their new text.
pub(super) fn clashes(base: &[u8], [ours, theirs]: [&[u8]; 2]) -> Result<Vec<(Range<usize>, Vec<u8>)>> {
    let lines: Vec<&[u8]> = base.lines_with_terminator().collect();
    let [ours, theirs] = edits_of_both(base, &lines, [ours, theirs])?;
    let in_the_way = theirs.into_iter().filter(|edit| edit.clashes_with_any(&ours));
    Ok(in_the_way.map(|edit| (edit.lines, edit.text.concat())).collect())
}

fn edits_of_both<'a>(base: &[u8], lines: &[&[u8]], sides: [&'a [u8]; 2]) -> Result<[Vec<Edit<'a>>; 2]> {
    let (mut first, mut second) = (edits(base, lines, sides[0])?, edits(base, lines, sides[1])?);
    let make_way = |own: &mut [Edit<'a>], others: &[Edit<'a>]| {
        for position in 0..own.len() {
            let at = own[position].lines.start;
            let around = others.get(others.partition_point(|other| other.lines.end <= at));
            let Some(Edit { lines: range, .. }) = around.filter(|other| other.lines.start < at) else { continue };
            let is_alone = (position == 0 || own[position - 1].lines.end < range.start)
                && own.get(position + 1).is_none_or(|next| next.lines.start > range.end);
            if own[position].lines.is_empty() && is_alone {
                own[position].slide_out_of(range, lines);
            }
        }
    };
    make_way(&mut first, &second);
    make_way(&mut second, &first);
    Ok([first, second])
}

fn edits<'a>(base: &[u8], lines: &[&[u8]], side: &'a [u8]) -> Result<Vec<Edit<'a>>> {
    let side_lines: Vec<&[u8]> = side.lines_with_terminator().collect();
    let mut found = Vec::new();
    for Replacement { old, new } in replacements(base, side)? {
        let text = &side_lines[new];
        // Lines that were only indented anew are still the same lines, so others can go between them.
        if lines[old.clone()].iter().map(|line| line.trim_ascii()).eq(text.iter().map(|line| line.trim_ascii())) {
            found.extend(old.zip(text).map(|(at, line)| Edit { lines: at..at + 1, text: vec![line] }));
        } else {
            found.push(Edit { lines: old, text: text.to_vec() });
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn replacements_make_the_new_text_of_the_old(parts in proptest::array::uniform4("[ab\n]{0,150}")) {
            let [start, ours, theirs, end] = parts;
            let (old, new) = (format!("{start}{ours}{end}"), format!("{start}{theirs}{end}"));
            let [mut lines, new_lines] = [&old, &new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
            for replaced in replacements(old.as_bytes(), new.as_bytes()).unwrap().into_iter().rev() {
                lines.splice(replaced.old, new_lines[replaced.new].iter().copied());
            }
            proptest::prop_assert_eq!(&lines.concat(), &new);
        }
    }

    #[test]
    fn changes_merge_unless_they_share_a_line_or_have_no_order() {
        for (base, ours, theirs, expected) in [
            ("a\nb\n", "A\nb\n", "a\nB\n", Some("A\nB\n")),
            ("a\nb\n", "a\n", "a\nb\nc\n", Some("a\nc\n")),
            ("a\nb\n", "new\na\nb\n", "A\nb\n", Some("new\nA\nb\n")),
            ("a\nb\nc\n", "A\nb\nc\n", "A\nb\nC\n", Some("A\nb\nC\n")),
            (" a\n b\n", "a\nb\n", " a\nnew\n b\n", Some("a\nnew\nb\n")),
            ("x\n\na {\n}\n", "x\n", "x\n\nb {\n}\n\na {\n}\n", Some("x\n\nb {\n}\n")),
            ("a\nb\n", "A\nb\n", "x\nb\n", None),
            ("a\nb\n", "x\ny\n", "a\nnew\nb\n", None),
            ("a\n", "a\nx\n", "a\ny\n", None),
            ("a\n", "A", "a\nb\n", None),
            ("", "x\n", "y\n", None),
        ] {
            for sides in [[ours, theirs], [theirs, ours]] {
                let merged = merge(base.as_bytes(), sides.map(str::as_bytes), Overlap::Refused).unwrap();
                assert_eq!(merged.as_deref(), expected.map(str::as_bytes), "{base:?} {sides:?}");
            }
        }
    }
}

//! Merges two sets of changes to one text.
//!
//! Git's own merge calls changes on neighbouring lines a conflict, so only its diff is used.

use std::ops::Range;

use anyhow::Result;
use bstr::ByteSlice;
use git2::{DiffOptions, Patch};

/// Lines of the base, and what takes their place.
#[derive(PartialEq)]
struct Edit<'a> {
    lines: Range<usize>,
    text: Vec<&'a [u8]>,
}

/// `base` with the changes that lead to each of `sides`, or `None` if they overlap.
pub(super) fn merge(base: &[u8], sides: [&[u8]; 2]) -> Result<Option<Vec<u8>>> {
    let lines: Vec<&[u8]> = base.lines_with_terminator().collect();
    let mut all = edits(base, &lines, sides[0])?;
    all.extend(edits(base, &lines, sides[1])?);
    all.sort_by_key(|edit| (edit.lines.start, edit.lines.end));
    all.dedup();
    // Two insertions at one place have no order.
    if all.windows(2).any(|pair| pair[0].lines.end > pair[1].lines.start || pair[0].lines == pair[1].lines) {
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

fn edits<'a>(base: &[u8], old: &[&[u8]], side: &'a [u8]) -> Result<Vec<Edit<'a>>> {
    let new: Vec<&[u8]> = side.lines_with_terminator().collect();
    let patch =
        Patch::from_buffers(base, None, side, None, Some(DiffOptions::new().context_lines(0).force_text(true)))?;
    // Lines count from one, and an empty range names the line before it.
    let range = |start: u32, count: u32| {
        let start = (start - u32::from(count > 0)) as usize;
        start..start + count as usize
    };
    let mut found = Vec::new();
    for position in 0..patch.num_hunks() {
        let (hunk, _) = patch.hunk(position)?;
        let (lines, text) =
            (range(hunk.old_start(), hunk.old_lines()), &new[range(hunk.new_start(), hunk.new_lines())]);
        // Lines that were only indented anew are still the same lines, so others can go between them.
        if old[lines.clone()].iter().map(|line| line.trim_ascii()).eq(text.iter().map(|line| line.trim_ascii())) {
            found.extend(lines.zip(text).map(|(at, line)| Edit { lines: at..at + 1, text: vec![line] }));
        } else {
            found.push(Edit { lines, text: text.to_vec() });
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_merge_unless_they_share_a_line_or_have_no_order() {
        for (base, ours, theirs, expected) in [
            ("a\nb\n", "A\nb\n", "a\nB\n", Some("A\nB\n")),
            ("a\nb\n", "a\n", "a\nb\nc\n", Some("a\nc\n")),
            ("a\nb\n", "new\na\nb\n", "A\nb\n", Some("new\nA\nb\n")),
            ("a\nb\nc\n", "A\nb\nc\n", "A\nb\nC\n", Some("A\nb\nC\n")),
            (" a\n b\n", "a\nb\n", " a\nnew\n b\n", Some("a\nnew\nb\n")),
            ("a\nb\n", "A\nb\n", "x\nb\n", None),
            ("a\nb\n", "x\ny\n", "a\nnew\nb\n", None),
            ("a\n", "a\nx\n", "a\ny\n", None),
            ("a\n", "A", "a\nb\n", None),
            ("", "x\n", "y\n", None),
        ] {
            for sides in [[ours, theirs], [theirs, ours]] {
                let merged = merge(base.as_bytes(), sides.map(str::as_bytes)).unwrap();
                assert_eq!(merged.as_deref(), expected.map(str::as_bytes), "{base:?} {sides:?}");
            }
        }
    }
}

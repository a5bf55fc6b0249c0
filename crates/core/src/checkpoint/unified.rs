//! One file's change as a unified diff, in the form that `git apply` takes.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use alfred_base::{sys, text};
use anyhow::Result;
use bstr::ByteSlice;
use git2::DiffOptions;
use serde::{Serialize, Serializer};
use twox_hash::XxHash3_64;

use super::FileChange;
use super::entry::{Entry, Kind};
use super::merge::Replacement;
use super::snapshot::{Difference, Reader};
use super::store::ObjectId;

/// What a patch says of a file that is not text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binaries {
    Named,
    /// All that is needed to apply it.
    Encoded,
}

#[derive(Clone, Debug, Serialize)]
pub struct Patch {
    #[serde(flatten)]
    pub file: FileChange,
    /// For a file that git ignores or filters, or that lies outside the project, only a line that says so.
    #[serde(rename = "text", serialize_with = "serialize_text")]
    pub bytes: Vec<u8>,
    /// `None` if no text is shown.
    #[serde(flatten)]
    pub lines: Option<LineCounts>,
    #[serde(skip)]
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct LineCounts {
    pub added: usize,
    pub removed: usize,
}

#[derive(Clone, Debug)]
pub struct Hunk {
    /// A digest of its file's name and its text.
    pub id: String,
    /// Where it lies in the patch's bytes, from its `@@` on.
    pub span: Range<usize>,
    pub(super) lines: Replacement,
}

fn serialize_text<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&text::decode(bytes))
}

impl std::iter::Sum for LineCounts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |sum, next| Self {
            added: sum.added + next.added,
            removed: sum.removed + next.removed,
        })
    }
}

impl Hunk {
    /// The numbers of its first line in the old file and in the new.
    pub fn first_lines(&self) -> [usize; 2] {
        [self.lines.old.start + 1, self.lines.new.start + 1]
    }
}

impl Patch {
    pub fn text(&self) -> Cow<'_, str> {
        text::decode(&self.bytes)
    }

    /// A line that `git apply` passes over.
    pub(super) fn note(file: &Difference, note: &str) -> Self {
        let file = file.to_change();
        let bytes = format!("{} {}: {note}\n", file.change.letter(), quoted("", &file.path)).into_bytes();
        Self { file, bytes, lines: None, hunks: Vec::new() }
    }

    pub(super) fn of(reader: &Reader<'_>, file: &Difference, binaries: Binaries) -> Result<Self> {
        let [before, after] = [file.before, file.after].map(|end| end.filter(|entry| !entry.is_folder()));
        let mut patch = Self { file: file.to_change(), bytes: Vec::new(), lines: None, hunks: Vec::new() };
        match (before, after) {
            (None, None) => return Ok(Self::note(file, "a folder")),
            // For git, a file that becomes a symlink is deleted first.
            (Some(old), Some(new)) if old.kind != new.kind => {
                patch.add(reader, [before, None], binaries)?;
                patch.add(reader, [None, after], binaries)?;
            }
            _ => patch.add(reader, [before, after], binaries)?,
        }
        Ok(patch)
    }

    fn add(&mut self, reader: &Reader<'_>, ends: [Option<Entry>; 2], binaries: Binaries) -> Result<()> {
        let content = |end: Option<Entry>| end.map_or(Ok(Vec::new()), |entry| reader.content(entry.id));
        let (old, new) = (content(ends[0])?, content(ends[1])?);
        let names = ["a/", "b/"].map(|side| quoted(side, &self.file.path));
        let [from, to] = [0, 1].map(|side| ends[side].map_or("/dev/null", |_| &names[side]));
        let mut header = format!("diff --git {} {}\n{}", names[0], names[1], modes(ends));
        let is_encoded = binaries == Binaries::Encoded;
        let mut diff =
            git2::Patch::from_buffers(&old, None, &new, None, Some(DiffOptions::new().show_binary(is_encoded)))?;
        let printed = diff.to_buf()?;
        let body =
            printed.find("\n@@").or_else(|| printed.find("\nGIT binary patch")).map(|start| &printed[start + 1..]);
        match body {
            Some([b'@', ..]) => {
                // The tab tells `patch` and `git apply` where a name with a space ends.
                let end = |name: &str| if name.contains(' ') { "\t" } else { "" };
                header += &format!("--- {from}{}\n+++ {to}{}\n", end(from), end(to));
                let (_, added, removed) = diff.line_stats()?;
                self.lines = Some(self.lines.into_iter().chain([LineCounts { added, removed }]).sum());
            }
            Some(_) => {
                let id = |side: usize, content| ends[side].map_or(ObjectId::default(), |_| ObjectId::of(content));
                header += &format!("index {}..{}\n", id(0, &old), id(1, &new));
            }
            None if old != new => header += &format!("Binary files {from} and {to} differ\n"),
            None => {}
        }
        self.bytes.extend(header.as_bytes());
        let (offset, body) = (self.bytes.len(), body.unwrap_or_default());
        self.bytes.extend(body);
        let mut start = 0;
        for position in 0..diff.num_hunks() {
            let end = body[start..].find("\n@@").map_or(body.len(), |length| start + length + 1);
            let name = self.file.path.file_name().unwrap_or_default();
            let id = XxHash3_64::oneshot(&[name.as_encoded_bytes(), &body[start..end]].concat());
            let lines = Replacement::of(&diff.hunk(position)?.0);
            self.hunks.push(Hunk { id: format!("{id:016x}"), span: offset + start..offset + end, lines });
            start = end;
        }
        Ok(())
    }
}

fn modes(ends: [Option<Entry>; 2]) -> String {
    let as_git_has_it = |entry: Entry| match entry.kind {
        Kind::Link => 120_000,
        _ if entry.mode & 0o100 != 0 => 100_755,
        _ => 100_644,
    };
    match ends {
        [None, Some(new)] => format!("new file mode {}\n", as_git_has_it(new)),
        [Some(old), None] => format!("deleted file mode {}\n", as_git_has_it(old)),
        [Some(old), Some(new)] if old.mode != new.mode && new.kind == Kind::File => {
            format!("old mode 10{:04o}\nnew mode 10{:04o}\n", old.mode, new.mode)
        }
        _ => String::new(),
    }
}

/// `path` after `prefix`, in C's quotes if it could otherwise be misread.
fn quoted(prefix: &str, path: &Path) -> String {
    match path.to_str().filter(|name| !name.contains(|c: char| c.is_control() || c == '"' || c == '\\')) {
        Some(name) => format!("{prefix}{name}"),
        None => {
            let escaped = |byte: &u8| match byte {
                b'"' | b'\\' | b'\n' | b'\t' | b'\r' => byte.escape_ascii().to_string(),
                b' '..=b'~' => char::from(*byte).to_string(),
                _ => format!("\\{byte:03o}"),
            };
            format!("\"{prefix}{}\"", String::from_iter(sys::bytes(path).iter().map(escaped)))
        }
    }
}

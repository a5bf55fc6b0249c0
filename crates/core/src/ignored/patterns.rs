//! One file of ignore rules, as `gitignore(5)` lays it out.

use std::io;
use std::path::Path;

use alfred_base::sys::Links;
use bstr::ByteSlice;

use super::glob::Glob;
use super::source;

#[derive(Default)]
pub(super) struct Patterns(Vec<Pattern>);

struct Pattern {
    glob: Glob,
    is_negated: bool,
    is_for_folders: bool,
    /// It has a slash, and so speaks of a path and not of a name at any depth.
    is_anchored: bool,
}

impl Patterns {
    /// The `.gitignore` in `folder`. Git does not follow one that is a symlink.
    pub(super) fn of_folder(folder: &Path, folds_case: bool) -> io::Result<Self> {
        Ok(Self::parse(&source::read(&folder.join(".gitignore"), Links::Refuse)?, folds_case))
    }

    pub(super) fn of_file(file: &Path, folds_case: bool) -> io::Result<Self> {
        Ok(Self::parse(&source::read(file, Links::Follow)?, folds_case))
    }

    pub(super) fn parse(text: &[u8], folds_case: bool) -> Self {
        Self(text.split_str("\n").filter_map(|line| Pattern::parse(line, folds_case)).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the last rule that speaks of `path`, which starts at the rules' folder, ignores it.
    pub(super) fn verdict(&self, path: &[u8], is_folder: bool) -> Option<bool> {
        let name = &path[path.rfind_byte(b'/').map_or(0, |slash| slash + 1)..];
        let mut candidates = self.0.iter().rev().filter(|pattern| is_folder || !pattern.is_for_folders);
        let found = candidates.find(|pattern| pattern.glob.matches(if pattern.is_anchored { path } else { name }))?;
        Some(!found.is_negated)
    }
}

impl Pattern {
    fn parse(line: &[u8], folds_case: bool) -> Option<Self> {
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let line = without_trailing_spaces(&line[..line.find_byte(0).unwrap_or(line.len())]);
        if line.is_empty() || line.starts_with(b"#") {
            return None;
        }
        let (is_negated, line) = line.strip_prefix(b"!").map_or((false, line), |rest| (true, rest));
        let (is_for_folders, line) = line.strip_suffix(b"/").map_or((false, line), |rest| (true, rest));
        let glob = Glob::new(line.strip_prefix(b"/").unwrap_or(line), folds_case)?;
        Some(Self { glob, is_negated, is_for_folders, is_anchored: line.contains(&b'/') })
    }
}

/// A space after a backslash stays.
fn without_trailing_spaces(line: &[u8]) -> &[u8] {
    let end = line.rfind_not_byteset(" ").map_or(0, |last| last + 1);
    let backslashes = line[..end].iter().rev().take_while(|byte| **byte == b'\\').count();
    &line[..line.len().min(end + backslashes % 2)]
}

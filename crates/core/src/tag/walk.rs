//! Visits the files that may hold TAGs, in parallel, and searches them.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use alfred_base::Environment;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use ignore::{WalkBuilder, WalkState};

use super::syntax::is_example_place;
use crate::ignored::Ignored;
use crate::spec;

/// A file or folder that the walk came to.
pub(super) struct Visit<'a> {
    pub(super) path: &'a Path,
    /// From the project's root, if it is inside.
    pub(super) relative: &'a [u8],
    pub(super) is_folder: bool,
}

/// Collects what `visit` makes of each file and folder beneath `paths`, or in the whole project if
/// there are none, in no particular order. Each that cannot be read is named in the second list.
pub(super) fn walk<T: Send>(
    environment: &Environment,
    root: &Path,
    ignored: &Ignored<'_>,
    paths: &[PathBuf],
    visit: impl Fn(&Visit<'_>, &mut LineSearcher, &mut Vec<T>) -> io::Result<()> + Sync,
) -> (Vec<T>, Vec<String>) {
    let specs = root.join(spec::FOLDER);
    let root_length = root.as_os_str().len() + usize::from(root.parent().is_some());
    let mut builder = WalkBuilder::new(paths.first().map_or(root, PathBuf::as_path));
    paths.iter().skip(1).for_each(|path| _ = builder.add(path));
    // SPECs are walked on their own, because people who work alone often have git ignore `.moai`.
    let is_whole = paths.is_empty();
    if is_whole && specs.is_dir() {
        builder.add(&specs);
    }
    // In a folder that was asked for although it is ignored, or lies outside, only its own rules hold.
    let is_apart = |path: &&PathBuf| {
        path.strip_prefix(root).map_or(true, |path| ignored.contains(path, true).is_ok_and(|is_ignored| is_ignored))
    };
    let apart: Vec<_> = (paths.iter().filter(is_apart).chain(is_whole.then_some(&specs)))
        .map(|path| (path.as_path(), Ignored::without_defaults(environment, path, None)))
        .collect();
    let is_ignored = |path: &Path, is_folder| match apart
        .iter()
        .find_map(|(start, own)| Some((path.strip_prefix(start).ok()?, own)))
    {
        Some((path, own)) => own.contains(path, is_folder),
        None => ignored.contains(path.strip_prefix(root).unwrap_or(path), is_folder),
    };
    let root_prefix = root.as_os_str().as_bytes().to_owned();
    let relative = move |path: &Path| {
        if path.as_os_str().as_bytes().starts_with(&root_prefix) { root_length.min(path.as_os_str().len()) } else { 0 }
    };
    let relative_start = relative.clone();
    builder.standard_filters(false).ignore(true).parents(!is_whole).current_dir(root).filter_entry(move |entry| {
        let path = &entry.path().as_os_str().as_bytes()[relative_start(entry.path())..];
        !(is_example_place(path) || (is_whole && path == spec::FOLDER.as_bytes()))
    });
    let (results, errors) = (Mutex::new(Vec::new()), Mutex::new(BTreeSet::new()));
    builder.build_parallel().run(|| {
        let (mut searcher, mut found) = (LineSearcher::new(), Vec::new());
        let (results, errors, visit, relative, is_ignored) = (&results, &errors, &visit, &relative, &is_ignored);
        Box::new(move |entry| {
            let mut next = WalkState::Continue;
            let outcome = entry.map_err(|error| error.to_string()).and_then(|entry| {
                let path = entry.path();
                let is_folder =
                    entry.file_type().is_some_and(|kind| kind.is_dir()) || (entry.depth() == 0 && path.is_dir());
                if !is_folder && !entry.file_type().is_some_and(|kind| kind.is_file()) {
                    return Ok(());
                }
                if entry.depth() > 0 {
                    let verdict = is_ignored(path, is_folder);
                    if !matches!(verdict, Ok(false)) {
                        next = WalkState::Skip;
                        return verdict.map(drop).map_err(|error| format!("git's ignore rules: {error}"));
                    }
                }
                let relative = &path.as_os_str().as_bytes()[relative(path)..];
                visit(&Visit { path, relative, is_folder }, &mut searcher, &mut found)
                    .map_err(|error| format!("{}: {error}", path.display()))
            });
            if let Err(error) = outcome {
                errors.lock().unwrap_or_else(PoisonError::into_inner).insert(error);
            }
            if !found.is_empty() {
                results.lock().unwrap_or_else(PoisonError::into_inner).append(&mut found);
            }
            next
        })
    });
    let errors = errors.into_inner().unwrap_or_else(PoisonError::into_inner);
    (results.into_inner().unwrap_or_else(PoisonError::into_inner), Vec::from_iter(errors))
}

/// One thread's searcher and buffer.
pub(super) struct LineSearcher {
    searcher: Searcher,
    buffer: Vec<u8>,
}

impl LineSearcher {
    const LONGEST_LINE: usize = 64 << 20;

    pub(super) fn new() -> Self {
        let searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(Self::LONGEST_LINE))
            .build();
        Self { searcher, buffer: vec![0; 64 << 10] }
    }

    /// Calls `found` with the number and text of each matching line, unless the file is binary.
    pub(super) fn search(
        &mut self,
        path: &Path,
        matcher: &RegexMatcher,
        mut found: impl FnMut(u64, &[u8]),
    ) -> io::Result<()> {
        let sink = sinks::Bytes(|number, line| {
            found(number, line);
            Ok(true)
        });
        let mut file = File::open(path)?;
        // A regular file that does not fill the buffer has been read whole, which saves the call
        // that would only find its end.
        let length = file.read(&mut self.buffer)?;
        if length < self.buffer.len() {
            self.searcher.search_slice(matcher, &self.buffer[..length], sink)
        } else {
            self.searcher.search_reader(matcher, self.buffer.as_slice().chain(file), sink)
        }
    }
}

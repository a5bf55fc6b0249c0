//! Searches the project's files for a pattern. Nothing is cached, so nothing can be stale.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use alfred_base::{Environment, files};
use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};

use super::{Match, syntax, walk};
use crate::project::Project;

/// The lines that match, by file and line, and the files that could not be read.
#[derive(Debug)]
pub struct Search {
    pub matches: Vec<Match>,
    pub unreadable: Vec<String>,
}

/// Searches `paths`, which are absolute, or the whole project if there are none.
pub fn search(environment: &Environment, project: &Project, pattern: &str, paths: &[PathBuf]) -> Result<Search> {
    let mut paths: Vec<PathBuf> = paths.iter().map(|path| files::resolve(path)).collect();
    for path in &paths {
        ensure!(path.exists(), "there is no {}", path.display());
    }
    if paths == [project.root.clone()] {
        paths.clear();
    }
    // `AUTH-001` must not find `AUTH-0012`.
    let ends_in_id = pattern
        .rsplit_once('-')
        .is_some_and(|(_, number)| number.len() == 3 && number.bytes().all(|byte| byte.is_ascii_digit()));
    let whole = format!("{pattern}{}", if ends_in_id { r"(?-u:\b|_)" } else { "" });
    let matcher = RegexMatcherBuilder::new().multi_line(true).crlf(true).line_terminator(Some(b'\n')).build(&whole);
    let matcher = matcher.with_context(|| format!("`{pattern}` is not a valid regular expression"))?;
    let matches = Mutex::new(BTreeSet::new());
    let found = walk::walk(environment, project, &paths, None, &|path, file| {
        search_lines(file, &matcher, |number, line| {
            let hit = matcher.find(line).ok().flatten().map_or(0, |hit| hit.start());
            let tag = syntax::tags(line).find(|tag| tag.range.end > hit).or_else(|| syntax::tags(line).last());
            let is_placeholder = tag.is_none() && syntax::openings(line).next().is_some();
            if !is_placeholder {
                let tag = tag.map(|tag| line[tag.range].to_str_lossy().into_owned());
                let found = Match { file: path.to_str_lossy().into_owned(), line: number, tag, content: content(line) };
                matches.lock().unwrap_or_else(PoisonError::into_inner).insert(found);
            }
        })?;
        Ok(Vec::new())
    })?;
    let matches = Vec::from_iter(matches.into_inner().unwrap_or_else(PoisonError::into_inner));
    Ok(Search { matches, unreadable: Vec::from_iter(found.unreadable) })
}

/// A line as it is shown: minified files have lines of megabytes.
fn content(line: &[u8]) -> String {
    const LONGEST: usize = 1000;
    let line = line.trim_ascii();
    let shown = line[..line.len().min(LONGEST)]
        .to_str_lossy()
        .replace(|character: char| character.is_control() && character != '\t', " ");
    if line.len() > LONGEST { shown + "…" } else { shown }
}

const LONGEST_LINE: usize = 64 << 20;

thread_local! {
    static SEARCHER: RefCell<(Searcher, Vec<u8>)> = RefCell::new((
        SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).heap_limit(Some(LONGEST_LINE)).build(),
        vec![0; 64 << 10],
    ));
}

/// Calls `found` with the number and text of each matching line, unless the file is binary.
pub(super) fn search_lines(
    mut file: File,
    matcher: &RegexMatcher,
    mut found: impl FnMut(u64, &[u8]),
) -> io::Result<()> {
    let sink = sinks::Bytes(|number, line| {
        found(number, line);
        Ok(true)
    });
    SEARCHER.with_borrow_mut(|(searcher, buffer)| {
        // A regular file that does not fill the buffer has been read whole, which saves the call
        // that would only find its end.
        let length = file.read(buffer)?;
        if length < buffer.len() {
            searcher.search_slice(matcher, &buffer[..length], sink)
        } else {
            searcher.search_reader(matcher, buffer.as_slice().chain(file), sink)
        }
    })
}

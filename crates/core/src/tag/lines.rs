//! Finds the lines of a file that match a pattern.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Read};

use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};

const LONGEST_LINE: usize = 64 << 20;

thread_local! {
    static SEARCHER: RefCell<(Searcher, Vec<u8>)> = RefCell::new((
        SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).heap_limit(Some(LONGEST_LINE)).build(),
        vec![0; 64 << 10],
    ));
}

/// Calls `found` with the number and text of each matching line, unless the file is binary.
pub(super) fn search(mut file: File, matcher: &RegexMatcher, mut found: impl FnMut(u64, &[u8])) -> io::Result<()> {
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

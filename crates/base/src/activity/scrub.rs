//! Removes forgotten text from the logs.

use std::io;
use std::path::Path;

use jiff::Timestamp;

use super::{Item, Log, Record, names, records};
use crate::sys::Positioned;

const PLACEHOLDER: &str = "[forgotten]";

/// Overwrites the texts that `is_trace` picks in the log of a project's `state` folder. Counts and
/// times stay, and files that were last written before `since` are not read.
///
/// Bytes are replaced where they lie, so hooks can go on appending meanwhile.
pub fn scrub(state: &Path, since: Timestamp, is_trace: impl Fn(&Record<'_>, Item<'_>, &str) -> bool) -> io::Result<()> {
    let mut bytes = Vec::new();
    for mut segment in Log::open_with(state, true)?.segments.into_iter().filter(|segment| !segment.ends_before(since)) {
        segment.read_new(&mut bytes)?;
        for record in records(&bytes).flatten() {
            for text in record.items().filter_map(|item| free_text(item).filter(|text| is_trace(&record, item, text))) {
                let offset = text.as_ptr().addr() - bytes.as_ptr().addr();
                segment.file.write_all_at(blank(text.len()).as_bytes(), offset as u64)?;
            }
        }
    }
    Ok(())
}

fn free_text(item: Item<'_>) -> Option<&str> {
    let text = match item {
        Item::Step(step) => step.detail,
        Item::Note(name, text) if !names::is_impersonal(name) => text,
        Item::Fault(cause) => cause,
        Item::Note(..) | Item::Count(..) => "",
    };
    Some(text).filter(|text| !text.is_empty())
}

fn blank(length: usize) -> String {
    format!("{:length$}", if length < PLACEHOLDER.len() { "" } else { PLACEHOLDER })
}

//! Removes forgotten text from the logs.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use super::{Item, Log, names, records};
use crate::quotes::Quotes;
use crate::sys::Positioned;

const PLACEHOLDER: &str = "[forgotten]";

/// Overwrites the texts of the `turns`, and any text with one of the `quotes`, in the log of a project's
/// `state` folder. Counts and times stay.
///
/// Bytes are replaced where they lie, so hooks can go on appending meanwhile.
pub fn scrub(state: &Path, turns: &BTreeSet<&str>, quotes: &Quotes) -> io::Result<()> {
    let mut bytes = Vec::new();
    for mut segment in Log::open_with(state, true)?.segments {
        segment.read_new(&mut bytes)?;
        for record in records(&bytes).flatten() {
            let is_forgotten = turns.contains(record.prompt_id);
            for text in record.items().filter_map(free_text).filter(|text| is_forgotten || quotes.occur_in(text)) {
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

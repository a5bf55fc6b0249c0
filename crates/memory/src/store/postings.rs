//! The inverted index: for each term, the memories that hold it.
//!
//! A term's postings are cut into blocks that each fit in a row, so that a write touches one block
//! however long the list is. The first block starts at key 0, and holds the list's length.

use anyhow::Result;
use foldhash::HashMap;
use rusqlite::{OptionalExtension, params};

use super::{Damaged, Key, Store};
use crate::memory::Memory;
use crate::terms::for_each_term;

/// About 700 bytes: SQLite moves rows of over 1,000 to pages of their own.
const BLOCK_POSTINGS: usize = 144;

/// One term in one memory, with all that ranking needs to know of the memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Posting {
    pub(crate) key: Key,
    /// How many terms the memory has.
    pub(crate) length: u32,
    pub(crate) count: u8,
    /// If the term is in the memory's opening, how many terms that has; otherwise 0.
    pub(crate) opening_length: u8,
    /// Whether the term is in a question that ends the memory, which the next one will answer.
    pub(crate) is_asked: bool,
}

/// A memory as the index sees it.
pub(super) struct Analysis {
    pub(super) length: u32,
    pub(super) postings: HashMap<i64, Posting>,
}

impl Analysis {
    pub(super) fn of(memory: &Memory, key: Key) -> Self {
        let text = &memory.text;
        let (opening_end, question_start) = (opening_end(text), question_start(text));
        let mut postings = HashMap::<i64, Posting>::default();
        let (mut length, mut opening_length) = (0_u32, 0_u8);
        let mut add = |hash, offset: Option<usize>| {
            let posting = postings.entry(hash).or_default();
            posting.count = (posting.count + 1).min(31);
            length = length.saturating_add(1);
            posting.is_asked |= offset.is_some_and(|offset| offset >= question_start);
            if offset.is_some_and(|offset| offset < opening_end) {
                posting.opening_length = 1;
                opening_length = opening_length.saturating_add(1);
            }
        };
        for_each_term(text, |term| add(term.hash(), Some(term.offset)));
        let files = memory.turn.iter().flat_map(|turn| &turn.artifacts.files_changed);
        for label in memory.tags.iter().chain(files) {
            for_each_term(label, |term| add(term.hash(), None));
        }
        for posting in postings.values_mut() {
            *posting = Posting { key, length, opening_length: posting.opening_length * opening_length, ..*posting };
        }
        Self { length, postings }
    }
}

/// Where the title, label or first sentence ends. It tends to say what the rest is about.
fn opening_end(text: &str) -> usize {
    let ends = |&(at, character): &(usize, char)| match character {
        '\n' | '。' | '？' | '！' | '：' => true,
        ':' | '.' | '!' | '?' => text[at + 1..].starts_with(' '),
        _ => false,
    };
    text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)
}

fn question_start(text: &str) -> usize {
    if !text.trim_end().ends_with(['?', '？']) {
        return text.len();
    }
    text.trim_end().rfind(['.', '!', '\n', '。']).unwrap_or(0)
}

impl Store {
    /// How many memories hold `term`.
    pub(crate) fn frequency(&self, term: i64) -> Result<u32> {
        let mut select = self.connection.prepare_cached("SELECT total FROM postings WHERE term=? AND start=0")?;
        Ok(select.query_row([term], |row| row.get(0)).optional()?.unwrap_or(0))
    }

    /// Visits the postings of `term` in the order of their keys.
    pub(crate) fn scan_postings(&self, term: i64, mut visit: impl FnMut(Posting)) -> Result<()> {
        let mut select = self.connection.prepare_cached("SELECT block FROM postings WHERE term=? ORDER BY start")?;
        let mut rows = select.query([term])?;
        while let Some(row) = rows.next()? {
            decode(row.get_ref(0)?.as_blob().map_err(|_| Damaged)?, &mut visit)?;
        }
        Ok(())
    }

    /// Fails if any block cannot be read.
    pub(super) fn verify_postings(&self) -> Result<()> {
        let mut select = self.connection.prepare("SELECT block, total FROM postings")?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            decode(row.get_ref(0)?.as_blob().map_err(|_| Damaged)?, drop)?;
            row.get::<_, u32>(1)?;
        }
        Ok(())
    }

    /// Applies `changes` to the list of `term`, in order. One whose count is 0 removes its key.
    pub(super) fn update_postings(&self, term: i64, changes: &mut [Posting]) -> Result<()> {
        let mut find = self.connection.prepare_cached(
            "SELECT start, block FROM postings WHERE term=? AND start<=? ORDER BY start DESC LIMIT 1",
        )?;
        let mut write = self.connection.prepare_cached("INSERT OR REPLACE INTO postings VALUES (?, ?, 0, ?)")?;
        let mut delete = self.connection.prepare_cached("DELETE FROM postings WHERE term=? AND start=?")?;
        let mut total = i64::from(self.frequency(term)?);
        changes.sort_by_key(|change| change.key);
        let mut rest = &changes[..];
        while let Some(last) = rest.last() {
            let found = find.query_row([term, last.key.0], |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
            let (start, block): (i64, Vec<u8>) = found.unwrap_or_default();
            let (earlier, here) = rest.split_at(rest.partition_point(|change| change.key.0 < start));
            rest = earlier;
            let mut postings = Vec::new();
            decode(&block, |posting| postings.push(posting))?;
            total -= postings.len() as i64;
            for change in here {
                match (postings.binary_search_by_key(&change.key, |posting| posting.key), change.count) {
                    (Ok(at), 0) => drop(postings.remove(at)),
                    (Ok(at), _) => postings[at] = *change,
                    (Err(_), 0) => {}
                    (Err(at), _) => postings.insert(at, *change),
                }
            }
            total += postings.len() as i64;
            let mut blocks = postings.chunks(BLOCK_POSTINGS);
            match blocks.next() {
                None if start > 0 => delete.execute([term, start])?,
                first => write.execute(params![term, start, encode(first.unwrap_or_default())])?,
            };
            for block in blocks {
                write.execute(params![term, block[0].key.0, encode(block)])?;
            }
        }
        if total > 0 {
            self.connection
                .prepare_cached("INSERT INTO postings VALUES (?1, 0, ?2, x'') ON CONFLICT DO UPDATE SET total=?2")?
                .execute([term, total])?;
        } else {
            delete.execute([term, 0])?;
        }
        Ok(())
    }
}

fn encode(postings: &[Posting]) -> Vec<u8> {
    let mut block = Vec::new();
    let mut previous = Key::default();
    for posting in postings {
        let Posting { key, length, count, opening_length, is_asked } = *posting;
        push_number(&mut block, key.session() - previous.session());
        push_number(&mut block, key.position().into());
        push_number(&mut block, length);
        block.push(count << 2 | u8::from(is_asked) << 1 | u8::from(opening_length > 0));
        block.extend((opening_length > 0).then_some(opening_length));
        previous = key;
    }
    block
}

fn decode(mut block: &[u8], mut visit: impl FnMut(Posting)) -> Result<(), Damaged> {
    let mut session = 0_u32;
    while !block.is_empty() {
        session = session.wrapping_add(take_number(&mut block)?);
        let key = Key::new(session, take_number(&mut block)? as u16);
        let length = take_number(&mut block)?;
        let flags = take_byte(&mut block)?;
        let opening_length = if flags & 1 == 0 { 0 } else { take_byte(&mut block)? };
        visit(Posting { key, length, count: flags >> 2, opening_length, is_asked: flags & 2 != 0 });
    }
    Ok(())
}

fn push_number(block: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        block.push(number as u8 | 0x80);
        number >>= 7;
    }
    block.push(number as u8);
}

#[inline]
fn take_number(block: &mut &[u8]) -> Result<u32, Damaged> {
    let mut number = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = take_byte(block)?;
        number |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(Damaged)
}

#[inline]
fn take_byte(block: &mut &[u8]) -> Result<u8, Damaged> {
    block.split_off_first().copied().ok_or(Damaged)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_list_holds_what_was_added_and_not_removed(
            batches in vec(vec((1..4_u32, 0..200_u16, 0..3_u8, any::<u32>(), any::<u8>()), 0..300), 1..5),
        ) {
            let store = Store { connection: rusqlite::Connection::open_in_memory().unwrap() };
            super::super::format::create(&store.connection).unwrap();
            let mut expected = BTreeMap::new();
            for batch in batches {
                let mut changes = Vec::new();
                for (session, position, count, length, opening_length) in batch {
                    let key = Key::new(session, position);
                    changes.push(Posting { key, length, count, opening_length, is_asked: count == 2 });
                }
                expected.extend(changes.iter().map(|change| (change.key, *change)));
                expected.retain(|_, posting| posting.count > 0);
                store.update_postings(7, &mut changes).unwrap();
                let mut found = Vec::new();
                store.scan_postings(7, |posting| found.push(posting)).unwrap();
                prop_assert!(found.iter().eq(expected.values()));
                prop_assert_eq!(store.frequency(7).unwrap() as usize, expected.len());
            }
        }
    }
}

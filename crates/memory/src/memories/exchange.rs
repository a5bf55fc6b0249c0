//! Import and export.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::time::Instant;

use alfred_base::{secrets, text};
use alfred_protocol::transcript::Transcript;
use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::forget::Scrubber;
use super::{Memories, TIMEOUT};
use crate::hash::short_id;
use crate::lookup::Lookup;
use crate::memory::{Kind, Memory, Source};
use crate::store::{Batch, Filter, Lifetime};
use crate::turn::transcript::Reader;
use crate::turn::{clean_answer, is_void, without_controls};

/// Hooks wait for no more than one commit, so a commit stays short.
const MEMORIES_PER_BATCH: usize = 4000;
const LONGEST_LINE: u64 = 256 << 20;
/// A file whose first lines are neither memories nor a conversation is not read to its end.
const MOST_ROWS_BEFORE_TRANSCRIPT: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Imported {
    pub added: usize,
    /// Stored already, or forgotten.
    pub known: usize,
    /// Empty, turns below the quality threshold, or no notes where only notes are kept.
    pub dropped: usize,
    /// The ids of added notes that were pinned where they come from. A file cannot pin.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unpinned: Vec<String>,
    /// The ids of notes that got a later text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub updated: Vec<String>,
    /// The ids of notes that did not, because they are pinned here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
}

enum Admission {
    /// Under this id.
    Added(String),
    /// In place of this note.
    Replaced(Box<Memory>),
    Withheld,
    Known,
}

/// A memory on its way in.
struct Incoming {
    memory: Memory,
    is_from_transcript: bool,
    was_pinned: bool,
}

impl Memories<'_> {
    /// Imports transcripts and files of JSON lines. Nothing is stored unless all can be read.
    /// `progress` hears the share of the work that is done.
    pub fn import(&self, files: &[Transcript], scrub_others: Scrubber<'_>, progress: &dyn Fn(f64)) -> Result<Imported> {
        let mut imported = Imported::default();
        let mut incoming = Vec::new();
        for (place, file) in files.iter().enumerate() {
            self.read_file(file, &mut incoming)?;
            progress((place + 1) as f64 / files.len() as f64 / 2.0);
        }
        let before = incoming.len();
        incoming.retain(|Incoming { memory, is_from_transcript, .. }| {
            let is_poor = memory.turn.as_ref().is_some_and(|turn| turn.quality.score < self.settings.quality_threshold);
            let is_misplaced = self.is_users && memory.kind() != Kind::Note;
            !(is_void(&memory.text) || *is_from_transcript && is_poor || is_misplaced)
        });
        imported.dropped = before - incoming.len();
        for (place, part) in incoming.chunks(MEMORIES_PER_BATCH).enumerate() {
            let deadline = Instant::now() + TIMEOUT;
            imported = self.write(deadline, |store| {
                self.settle_into(store, deadline)?;
                let mut batch = store.batch()?;
                let (mut imported, mut replaced) = (imported.clone(), Vec::new());
                for incoming in part {
                    match admit(&mut batch, incoming)? {
                        Admission::Added(id) => {
                            imported.added += 1;
                            imported.unpinned.extend(incoming.was_pinned.then_some(id));
                        }
                        Admission::Replaced(old) => replaced.push(*old),
                        Admission::Withheld => imported.withheld.push(incoming.memory.id.clone()),
                        Admission::Known => imported.known += 1,
                    }
                }
                imported.updated.extend(replaced.iter().map(|old| old.id.clone()));
                self.scrub_copies(&replaced, scrub_others)?;
                batch.commit().map(|()| imported)
            })?;
            progress(0.5 + (place * MEMORIES_PER_BATCH + part.len()) as f64 / incoming.len() as f64 / 2.0);
        }
        self.embed_in_background();
        Ok(imported)
    }

    /// Writes each memory of this store that passes `filter` as a line of JSON, and returns how many there were.
    pub fn export(&self, filter: &Filter, output: &mut dyn Write) -> Result<usize> {
        let mut keys = self.read(|store| store.filtered(filter, self.cutoff(), usize::MAX))?;
        // A session at a time, so that neighbours stay neighbours.
        keys.sort_unstable();
        let mut count = 0;
        // The store is not held while writing, which a pager may hold up for good.
        for keys in keys.chunks(MEMORIES_PER_BATCH) {
            for (_, memory) in self.read(|store| store.memories_at(keys))? {
                output.write_all((serde_json::to_string(&memory)? + "\n").as_bytes())?;
                count += 1;
            }
        }
        output.flush()?;
        Ok(count)
    }

    fn read_file(&self, Transcript { path, lines }: &Transcript, incoming: &mut Vec<Incoming>) -> Result<()> {
        let cannot_read = || format!("cannot read {}", path.display());
        let mut file: Box<dyn BufRead> = match lines {
            Some(lines) => Box::new(lines.as_bytes()),
            None => Box::new(BufReader::new(File::open(path).with_context(cannot_read)?)),
        };
        let (mut rows, mut transcript) = ((self.new_reader)(path), Reader::new(None, self.settings.max_bytes()));
        let (mut is_transcript, mut errors, mut line) = (false, Vec::new(), Vec::new());
        for number in 1.. {
            line.clear();
            let length = file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).with_context(cannot_read)?;
            if length == 0 || errors.len() > MOST_ROWS_BEFORE_TRANSCRIPT && !is_transcript {
                break;
            }
            let place = || format!("{}:{number}: nothing was imported", path.display());
            ensure!((length as u64) < LONGEST_LINE, "{}: the line is longer than 256 MB", place());
            let text = str::from_utf8(text::without_mark(&line)).ok().map(str::trim);
            is_transcript |= text.is_some_and(|line| rows.read(line, &mut |row| transcript.read(row)));
            if text == Some("") || is_transcript {
                continue;
            }
            let text = text.context("the line is not UTF-8; save the file as UTF-8");
            match text.and_then(|line| self.parse_line(line)).with_context(place) {
                Ok(mut memory) => {
                    let was_pinned = std::mem::take(&mut memory.pinned);
                    incoming.push(Incoming { memory, is_from_transcript: false, was_pinned });
                }
                Err(error) => errors.push(error),
            }
        }
        // A transcript has rows of many other kinds, and the client may have been killed in one.
        if let Some(error) = errors.into_iter().next().filter(|_| !is_transcript) {
            return Err(error);
        }
        let turns =
            transcript.finish().map(|draft| draft.finish(Source::Imported, self.settings.max_bytes(), self.shell));
        incoming.extend(turns.map(|memory| Incoming { memory, is_from_transcript: true, was_pinned: false }));
        Ok(())
    }

    fn parse_line(&self, line: &str) -> Result<Memory> {
        const EXPECTED: &str = r#"expected one object a line, like {"id": "a1", "session": "s1", "time": "2025-01-31T09:00:00Z", "text": "…"}"#;
        let mut value: Value = serde_json::from_str(line).ok().context(EXPECTED)?;
        let fields = value.as_object_mut().context(EXPECTED)?;
        fields.retain(|_, value| !value.is_null());
        self.ensure_fits(fields.get("text").and_then(Value::as_str).context(EXPECTED)?)?;
        for key in ["id", "session"] {
            if let Some(number) = fields.get_mut(key).filter(|value| value.is_number()) {
                *number = number.to_string().into();
            }
        }
        // Another program may use the names of our optional fields for something else.
        fields.retain(|key, value| match key.as_str() {
            "turn" => value.get("prompt").is_some(),
            "source" | "tags" | "summary" | "last_used" | "pinned" | "user" => {
                serde_json::from_value::<Memory>(serde_json::json!({key: value})).is_ok()
            }
            _ => true,
        });
        let time = fields.entry("time").or_insert_with(|| Timestamp::now().to_string().into());
        ensure!(
            time.as_str().is_some_and(|time| time.parse::<Timestamp>().is_ok()),
            "`time` is not in RFC 3339, like 2025-01-31T09:00:00Z"
        );
        redact_all(&mut value);
        let has_conclusion = value["turn"].get("conclusion").is_some();
        let mut memory = Memory { user: self.is_users, ..serde_json::from_value(value)? };
        for remark in memory.turn.iter_mut().flat_map(|turn| &mut turn.remarks) {
            remark.text = clean_answer(remark.question().unwrap_or_default(), &remark.text);
        }
        let mut memory = memory.completed();
        if !has_conclusion {
            memory.derive_conclusion();
        }
        if memory.id.is_empty() {
            memory.id = short_id(&[&memory.session, &memory.text]);
        }
        Ok(memory)
    }
}

/// Stores a memory unless it is known, or gives a known note its later text.
fn admit(batch: &mut Batch<'_>, Incoming { memory, is_from_transcript, .. }: &Incoming) -> Result<Admission> {
    let store = batch.store;
    if let Some(turn) = memory.turn.as_ref().filter(|turn| *is_from_transcript && !turn.prompt_id.is_empty())
        && (store.was_forgotten(&memory.session, &turn.prompt_id)?
            || store.last_turn(&memory.session, Some(&turn.prompt_id))?.is_some())
    {
        return Ok(Admission::Known);
    }
    let is_note = memory.kind() == Kind::Note;
    let Some(key) = store.key_of(&memory.id)? else {
        if is_note && !store.look_up(Lookup::Note(&memory.text), i64::MIN, 1)?.is_empty() {
            return Ok(Admission::Known);
        }
        return batch.insert(memory, Lifetime::Permanent).map(|()| Admission::Added(memory.id.clone()));
    };
    if *is_from_transcript || store.header(key)?.is_some_and(|header| header.digest == memory.digest()) {
        return Ok(Admission::Known);
    }
    let stored = store.memory(key)?;
    if is_note && stored.kind() == Kind::Note {
        if memory.time <= stored.time {
            return Ok(Admission::Known);
        }
        if stored.pinned {
            return Ok(Admission::Withheld);
        }
        let note = Memory { tags: &stored.tags | &memory.tags, session: stored.session.clone(), ..memory.clone() };
        return batch.replace(key, &note, Lifetime::Permanent).map(|()| Admission::Replaced(Box::new(stored)));
    }
    // Other programs may use one id for different texts, and both are kept.
    let id = format!("{}-{}", memory.id, &short_id(&[&memory.text])[..6]);
    if store.key_of(&id)?.is_some() {
        return Ok(Admission::Known);
    }
    batch.insert(&Memory { id: id.clone(), ..memory.clone() }, Lifetime::Permanent).map(|()| Admission::Added(id))
}

fn redact_all(value: &mut Value) {
    match value {
        Value::String(text) => *text = secrets::redact(&without_controls(text)).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(redact_all),
        Value::Object(members) => members.values_mut().for_each(redact_all),
        _ => {}
    }
}

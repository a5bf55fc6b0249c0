//! The file in which hooks note a turn as it goes: one JSON value a line, each written in one append.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use alfred_base::secrets::REDACTED;
use alfred_core::checkpoint::Undone;
use alfred_protocol::transcript::NewRowReader;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::call::ToolUse;
use super::conclusion::conclude;
use super::{Draft, Prompt, transcript};
use crate::memory::{Memory, Remark, TurnEnd};

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Entry {
    Prompt(Origin, Prompt),
    /// A notice of the client's arrived, whose answer belongs to the last prompt.
    Notice,
    /// Where a notice woke the agent.
    Woken(Origin),
    Remark(Remark),
    /// A message that has a private passage, so that none of its chunks can be trusted to be clear of it.
    Private(String),
    Recalled(Timestamp, Vec<String>),
    Chunk {
        message: String,
        index: u64,
        text: String,
    },
    Tool(ToolUse),
    End {
        origin: Origin,
        outcome: TurnEnd,
        answer: String,
        model: Option<String>,
    },
    /// A memory that was added by hand.
    Added(Box<Memory>),
    /// A session, a prompt id, and how much of that turn's changes is taken back.
    Undone(String, String, Undone),
}

/// Where and when an event happened.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Origin {
    pub(crate) session: String,
    pub(crate) prompt_id: String,
    pub(crate) time: Timestamp,
    /// The working tree, if its name is UTF-8.
    pub(crate) root: Option<String>,
    /// The transcript, and how long it was.
    pub(crate) transcript: Option<(PathBuf, u64)>,
    pub(crate) client_process: Option<i32>,
}

/// What a buffer comes to.
#[derive(Debug, Default)]
pub(crate) struct Buffer {
    /// Absent if the turn's start and end were both missed.
    pub(crate) origin: Option<Origin>,
    pub(crate) draft: Draft,
    pub(crate) answers_notice: bool,
    pub(crate) recalled: Vec<(Timestamp, Vec<String>)>,
    pub(crate) added: Vec<Memory>,
    pub(crate) undone: Vec<(String, String, Undone)>,
}

impl Entry {
    /// The line starts with a line break, so that one cut short by a kill does not take this with it.
    pub(crate) fn to_line(&self) -> io::Result<Vec<u8>> {
        let mut line = vec![b'\n'];
        serde_json::to_writer(&mut line, self)?;
        Ok(line)
    }
}

/// The entries that can be read.
fn entries(path: &Path) -> io::Result<impl Iterator<Item = Entry>> {
    let lines = BufReader::new(File::open(path)?).split(b'\n').map_while(Result::ok);
    Ok(lines.filter_map(|line| serde_json::from_slice(&line).ok()))
}

/// The prompt that the buffer starts with, if it does.
pub(crate) fn start_of(path: &Path) -> Option<(Origin, Prompt)> {
    match entries(path).ok()?.next()? {
        Entry::Prompt(origin, prompt) => Some((origin, prompt)),
        _ => None,
    }
}

/// Takes the last line that is `entry` out of the buffer, with all after it. Returns whether there was one.
pub(crate) fn cut_at(path: &Path, entry: &Entry) -> io::Result<bool> {
    let Some(place) = memchr::memmem::rfind(&fs::read(path)?, &entry.to_line()?) else {
        return Ok(false);
    };
    File::options().write(true).open(path)?.set_len(place as u64).map(|()| true)
}

impl Buffer {
    pub(crate) fn read(path: &Path, limit: usize, new_reader: NewRowReader) -> io::Result<Self> {
        let mut buffer = Self::default();
        let mut messages = Vec::<BTreeMap<u64, String>>::new();
        let (mut last_message, mut remarks, mut private) = (String::new(), Vec::new(), Vec::new());
        let draft = &mut buffer.draft;
        for entry in entries(path)? {
            match entry {
                Entry::Prompt(origin, prompt) => {
                    buffer.origin = Some(origin);
                    draft.set_prompt(prompt);
                }
                Entry::Notice => buffer.answers_notice = true,
                Entry::Woken(origin) => drop(buffer.origin.get_or_insert(origin)),
                Entry::Remark(remark) => remarks.push(remark),
                Entry::Private(message) => private.push(message),
                Entry::Recalled(time, ids) => buffer.recalled.push((time, ids)),
                Entry::Chunk { message, index, text } => {
                    let ids = &mut draft.turn.message_ids;
                    let place = ids.iter().rposition(|id| *id == message).unwrap_or_else(|| {
                        ids.push(message);
                        messages.push(BTreeMap::new());
                        ids.len() - 1
                    });
                    messages[place].insert(index, text);
                }
                Entry::Tool(tool) => draft.add_tool(tool),
                Entry::End { origin, outcome, answer, model } => {
                    buffer.origin.get_or_insert(origin);
                    (draft.turn.outcome, draft.turn.model, last_message) = (outcome, model, answer);
                }
                Entry::Added(memory) => buffer.added.push(*memory),
                Entry::Undone(session, prompt_id, undone) => buffer.undone.push((session, prompt_id, undone)),
            }
        }
        let Some(origin) = &buffer.origin else {
            return Ok(buffer);
        };
        (draft.session, draft.time) = (origin.session.clone(), origin.time);
        draft.turn.prompt_id.clone_from(&origin.prompt_id);
        let ids = draft.turn.message_ids.clone();
        let mut whole = Vec::new();
        if let Some(mut written) = transcript::turn_of(origin, &draft.turn.prompt, limit, new_reader) {
            whole.extend(written.messages.drain(..).map(|message| super::clean(&message)));
            // The event knows where the turn ended, and the transcript may lag behind.
            if !last_message.is_empty() {
                written.turn.conclusion.clear();
            }
            written.turn.message_ids.retain(|_| draft.turn.message_ids.is_empty());
            draft.absorb(written);
        }
        remarks.into_iter().for_each(|remark| draft.add_remark(remark));
        conclude(&mut draft.turn, &last_message);
        let pieced = messages.into_iter().zip(ids).filter(|(_, id)| !private.contains(id));
        let pieced = pieced.map(|(pieces, _)| pieces.into_values().collect());
        draft.messages = merge_messages(whole, pieced, last_message);
        Ok(buffer)
    }
}

/// Each message once. The transcript's are whole but may lag behind the stream, whose pieces may be
/// missing or partly withheld; the event that ends a turn has its last message.
fn merge_messages(mut whole: Vec<String>, pieced: impl Iterator<Item = String>, last: String) -> Vec<String> {
    whole.retain(|message| *message != last);
    let known = whole.join("\n") + "\n" + &last;
    let is_new = |message: &String| {
        let parts = message.lines().flat_map(|line| line.split(REDACTED)).map(str::trim).take(50);
        let (found, missing): (Vec<&str>, Vec<&str>) = parts.partition(|part| known.contains(part));
        4 * missing.concat().len() > found.concat().len()
    };
    whole.extend(pieced.filter(is_new));
    whole.push(last);
    whole
}

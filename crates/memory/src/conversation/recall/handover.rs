//! Where a conversation's work stands: its last requests, their conclusions, the files changed and
//! what is open.

use alfred_base::text;
use alfred_core::checkpoint::Undone;
use anyhow::Result;
use jiff::Timestamp;

use super::Limits;
use super::wording::{self, Recalled};
use crate::lookup::Lookup;
use crate::memories::Memories;
use crate::memory::{Kind, Memory, TurnEnd};
use crate::search::{Gist, Query, Search, is_heading};
use crate::store::{Key, Store};
use crate::terms::cues;

/// Of this many last turns, the latest and those with a subject are shown, each in so many bytes.
const TURNS: u16 = 10;
const ENTRY_LENGTHS: [usize; 3] = [260, 130, 110];
/// The strength at which a request to go on names a turn. One word of it will do.
const NAMED: f32 = 0.2;
const FILES: usize = 3;
const OPEN_LENGTH: usize = 120;

/// The last turn of the conversation that a request to go on means: the one whose subject it names,
/// or, if it names none, the latest in which something was done.
pub(super) fn where_to_go_on(memories: &Memories<'_>, store: &Store, prompt: &str) -> Result<Option<Key>> {
    let is_work = |memory: &Memory| {
        let turn = memory.turn.as_ref();
        turn.is_some_and(|turn| !turn.artifacts.files_changed.is_empty() || !cues::asks_to_go_on(&turn.prompt))
    };
    let mut subject = Query::new(&cues::subject_of_going_on(prompt), Timestamp::now());
    let search = Search::new(store, &mut subject, None)?;
    let mut named: Vec<Memory> = Vec::new();
    for ranked in search.best(3, |_, header| memories.is_live(header))? {
        let reading = search.read(ranked.key)?;
        named.extend((reading.matched.strength >= NAMED && is_work(&reading.memory)).then_some(reading.memory));
    }
    if let Some(memory) = named.into_iter().max_by_key(|memory| memory.time) {
        return store.last_turn(&memory.session, None);
    }
    if Query::new(&cues::object_of_going_on(prompt), Timestamp::UNIX_EPOCH).has_subject() {
        return Ok(None);
    }
    for key in store.look_up(Lookup::Kind(Kind::Turn), memories.cutoff(), TURNS.into())? {
        if is_work(&store.memory(key)?) {
            return Ok(Some(key));
        }
    }
    Ok(None)
}

/// The hand-over of the conversation whose last stored turn is `last`, and which may be `running` a prompt.
pub(super) fn ending_with(
    memories: &Memories<'_>,
    store: &Store,
    last: Key,
    running: Option<&str>,
    limits: Limits,
) -> Result<Option<Recalled>> {
    let mut turns = Vec::new();
    for key in store.ending_with(last, TURNS)? {
        if store.header(key)?.is_some_and(|header| memories.is_live(&header)) {
            turns.push(store.memory(key)?);
        }
    }
    let Some(latest) = turns.first() else {
        return Ok(None);
    };
    let mut standing = String::new();
    let mut files = Vec::new();
    for turn in turns.iter().flat_map(|memory| &memory.turn).filter(|turn| turn.undone != Undone::Wholly) {
        files.extend(turn.artifacts.files_changed.iter().filter(|file| !files.contains(file)).collect::<Vec<_>>());
    }
    if !files.is_empty() {
        standing += &wording::detail("Changed", &text::one_line(&text::list(&files, FILES), 2 * OPEN_LENGTH));
    }
    if let Some(open) = running.map(str::to_owned).or_else(|| left_open(latest)) {
        standing += &wording::detail("Open", &text::one_line(&open, OPEN_LENGTH));
    }
    let no_query = Query::new("", Timestamp::UNIX_EPOCH);
    let mut recalled = Recalled::new(Limits { bytes: limits.bytes.saturating_sub(standing.len()), ..limits });
    let mut requests = Vec::new();
    for memory in &turns {
        let Some(&length) = ENTRY_LENGTHS.get(requests.len()) else { break };
        let gist = Gist::of(memory);
        let has_subject = Query::new(&gist.request, Timestamp::UNIX_EPOCH).has_subject()
            || memory.turn.as_ref().is_some_and(|turn| !turn.artifacts.files_changed.is_empty());
        if requests.is_empty() || has_subject && !requests.contains(&gist.request) {
            let remark = gist.remarks().next_back().filter(|_| requests.is_empty());
            recalled.push(memory, &wording::entry(memory, &gist, &no_query, remark, false, length));
            requests.push(gist.request);
        }
    }
    recalled.digests.clear();
    recalled.relevance = 1.0;
    Ok(recalled.finish(&standing))
}

fn left_open(memory: &Memory) -> Option<String> {
    if memory.turn.as_ref()?.outcome != TurnEnd::Completed {
        return Some("the last request was not finished".into());
    }
    let gist = Gist::of(memory);
    let sentences: Vec<&str> = gist.sentences().collect();
    let at = sentences.iter().rposition(|sentence| cues::leaves_open(sentence))?;
    Some(if is_heading(sentences[at]) { sentences[at..].join(" ") } else { sentences[at].to_owned() })
}

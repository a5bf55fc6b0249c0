//! Chooses the memories that go with a prompt, and words them for the model.

use std::cmp::Ordering;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, io};

use alfred_base::{files, text};
use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::Offset;

use super::Conversation;
use crate::folder::conversation_of;
use crate::model::Meaning;
use crate::search::{self, Hit, Query};
use crate::store::{Outdated, Store};
use crate::turn::buffer::Entry;
use crate::turn::injected::{CLOSING, FRAME, OPENING};

/// How long a prompt waits for a store that is being written.
const TIMEOUT: Duration = Duration::from_millis(150);
/// How many of the best memories are looked at, at least.
const CONSIDERED: usize = 10;
/// A memory comes along with a relevant one if it is among this many best and scores this share of it.
const COMPANIONS: usize = 5;
const COMPANION_SHARE: f32 = 0.6;
/// The bytes that one memory may take.
const SHORTEST_EXCERPT: usize = 240;
const LONGEST_EXCERPT: usize = 1600;
/// When not all fit, the latest counts this much more than a very old one.
const RECENCY_GAIN: f32 = 0.25;
const RECENCY_HALF_LIFE: f32 = 30.0 * 24.0 * 60.0 * 60.0;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub bytes: usize,
    pub memories: usize,
    pub least_relevance: f64,
    pub deadline: Instant,
}

#[derive(Clone, Debug, Default)]
pub struct Recalled {
    /// For the model.
    pub context: String,
    pub ids: Vec<String>,
    /// That of the most relevant.
    pub relevance: f64,
    digests: Vec<i64>,
}

/// How much a conversation had been shown at some moment.
#[derive(Clone, Copy, Debug)]
pub struct Mark(u64);

/// What a conversation has in its context already.
#[derive(Default)]
struct Shown {
    /// The last compaction, which dropped the turns before it.
    compacted: Option<Timestamp>,
    digests: Vec<i64>,
}

impl Conversation<'_> {
    /// The memories for the event's prompt, if any is relevant and new to the conversation.
    pub fn recall(&self, prompt: &str, limits: Limits) -> Result<Option<Recalled>> {
        let memories = self.memories;
        let mut query = Query::new(prompt, Timestamp::now());
        if !query.has_subject() || limits.memories == 0 {
            return Ok(None);
        }
        let read = || Store::read_without_upgrade(&memories.folder.store(), TIMEOUT);
        let is_outdated = || read().is_err_and(|error| error.is::<Outdated>());
        // A turn that has just ended elsewhere may not have been stored yet. Storing it would upgrade an older store.
        if memories.folder.queued().iter().any(|path| conversation_of(path) != self.key) && !is_outdated() {
            let _ = memories.settle(limits.deadline.min(Instant::now() + TIMEOUT));
        }
        let halfway = Instant::now() + limits.deadline.saturating_duration_since(Instant::now()) / 2;
        let model = memories.model().filter(|_| memories.settings.embed_prompts);
        let meaning = model.and_then(|model| Meaning::of(prompt, model, halfway));
        let Some(store) = read()? else {
            return Ok(None);
        };
        let shown = self.shown();
        let session = store.session_number(&self.event.session_id)?;
        let hits =
            search::run(&store, &mut query, meaning.as_ref(), limits.memories.max(CONSIDERED), |key, header| {
                let is_in_context = Some(key.session()) == session
                    && shown.compacted.is_none_or(|compacted| match header.time.cmp(&compacted.as_second()) {
                        Ordering::Equal => store.memory(key).is_ok_and(|memory| memory.time > compacted),
                        order => order.is_gt(),
                    });
                !is_in_context && memories.is_live(header)
            })?;
        let recalled = render(&store, &query, choose(&hits, shown.digests, limits), limits)?;
        if recalled.ids.is_empty() {
            return Ok(None);
        }
        // On a full disk it is better to repeat a memory later than to withhold it now.
        let digests: String = recalled.digests.iter().map(|digest| format!("\nmemory {digest}")).collect();
        let _ = files::append_private(&self.shown_file(), digests.as_bytes());
        let _ = self.append(&Entry::Recalled(Timestamp::now(), recalled.ids.clone()));
        Ok(Some(recalled))
    }

    /// Notes that the model no longer sees the turns so far, nor what came with them.
    pub fn note_compaction(&self) -> io::Result<()> {
        files::replace_private_unsynced(&self.shown_file(), format!("compacted {}", Timestamp::now()).as_bytes())
    }

    pub fn mark(&self) -> Mark {
        Mark(self.shown_file().metadata().map_or(0, |file| file.len()))
    }

    pub(super) fn unshow_since(&self, Mark(length): Mark) -> io::Result<()> {
        let file = files::if_present(fs::File::options().write(true).open(self.shown_file()))?;
        file.map_or(Ok(()), |file| file.set_len(length))
    }

    fn shown(&self) -> Shown {
        let mut shown = Shown::default();
        let lines = fs::read(self.shown_file()).unwrap_or_default();
        for line in text::decode(&lines).lines() {
            match line.split_once(' ') {
                Some(("compacted", time)) => shown.compacted = time.parse().ok(),
                Some(("memory", digest)) => shown.digests.extend(digest.parse::<i64>()),
                _ => {}
            }
        }
        shown
    }

    fn shown_file(&self) -> PathBuf {
        self.memories.folder.shown().join(&self.key)
    }
}

/// The hits to inject, in the order in which they are kept when not all fit.
fn choose(hits: &[Hit], mut shown: Vec<i64>, limits: Limits) -> Vec<Hit> {
    let is_relevant = |hit: &&Hit| hit.relevance >= limits.least_relevance;
    let Some(best) = hits.iter().find(is_relevant) else {
        return Vec::new();
    };
    let mut chosen = Vec::new();
    for (place, hit) in hits.iter().enumerate() {
        let is_companion = place < COMPANIONS && hit.matches_itself && hit.score >= COMPANION_SHARE * best.score;
        if (is_relevant(&hit) || is_companion) && !shown.contains(&hit.header.digest) {
            shown.push(hit.header.digest);
            chosen.push(*hit);
        }
    }
    let latest = chosen.iter().map(|hit| hit.header.time).max().unwrap_or_default();
    let worth = |hit: &Hit| {
        let age = latest.saturating_sub(hit.header.time) as f32;
        hit.score * (1.0 + RECENCY_GAIN * (-age / RECENCY_HALF_LIFE).exp2())
    };
    chosen.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
    chosen.truncate(limits.memories);
    chosen
}

fn render(store: &Store, query: &Query, chosen: Vec<Hit>, limits: Limits) -> Result<Recalled> {
    let mut recalled = Recalled { context: format!("{OPENING}\n{FRAME}\n"), ..Recalled::default() };
    for (place, hit) in chosen.iter().enumerate() {
        let memory = store.memory(hit.key)?;
        let date = Offset::UTC.to_datetime(memory.time).date();
        let label = format!("[{}] {date}: ", text::one_line(&memory.id, usize::MAX));
        let room = limits.bytes.saturating_sub(recalled.context.len() + label.len() + 1 + CLOSING.len());
        let needed = memory.text.len().min(SHORTEST_EXCERPT / 2);
        // The better of two gets the larger share.
        let share = (2 * room / (chosen.len() - place + 1)).clamp(SHORTEST_EXCERPT, LONGEST_EXCERPT).min(room);
        let excerpt = search::excerpt(&memory, query, share);
        if room < needed || excerpt.len() > room {
            break;
        }
        // A memory's own text cannot close the frame.
        recalled.context += &format!("{label}{}\n", excerpt.replace("past-conversations>", "past conversations>"));
        recalled.relevance = recalled.relevance.max(hit.relevance);
        recalled.digests.push(hit.header.digest);
        recalled.ids.push(memory.id);
    }
    recalled.context += CLOSING;
    Ok(recalled)
}

//! The memories of one workspace, as commands and the MCP server use them.

mod embedding;
mod exchange;
mod forget;
mod health;
mod notes;
mod pins;
mod settle;
pub(crate) mod user;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use alfred_base::{Environment, files, text};
use alfred_core::Project;
use alfred_core::checkpoint::Undone;
use alfred_protocol::transcript::NewRowReader;
use anyhow::{Context, Result, ensure};
pub use embedding::Embedder;
pub use exchange::Imported;
pub use forget::Asker;
pub use health::{Health, Usage, usage};
use jiff::Timestamp;
use serde::Serialize;
pub use settle::Settled;

use crate::folder::Folder;
use crate::hash::ID_LENGTH;
use crate::memory::Memory;
use crate::model::Meaning;
use crate::search::{self, Query};
use crate::settings::Settings;
use crate::store::{Filter, Header, Store, is_busy, is_damage, repair};
use crate::turn::buffer::Entry;
use crate::turn::{Shell, UnknownShell};

/// How long a command waits for another process to finish with the store.
const TIMEOUT: Duration = Duration::from_secs(10);
/// How long it waits to store what is queued, which can as well be left to the next.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(1);
const SHORTEST_PREFIX: usize = 4;

/// Making one costs nothing: each call opens what it needs and closes it again.
#[derive(Clone)]
pub struct Memories<'a> {
    pub(crate) environment: &'a Environment,
    pub(crate) project: &'a Project,
    pub(crate) settings: &'a Settings,
    pub(crate) folder: Folder,
    /// Whether `folder` is that of the notes for all projects.
    is_users: bool,
    new_reader: NewRowReader,
    pub(crate) shell: &'a dyn Shell,
}

/// A result of a search.
#[derive(Clone, Debug, Serialize)]
pub struct Found {
    #[serde(flatten)]
    pub memory: Memory,
    /// What results are ordered by. It means nothing across searches.
    pub score: f64,
    /// From 0 to 1, on the scale of `CONTEXT_RELEVANCE_THRESHOLD`.
    pub relevance: f64,
    /// The part of the text that fits the query best, on one line.
    pub excerpt: String,
}

impl<'a> Memories<'a> {
    pub fn new(
        environment: &'a Environment,
        project: &'a Project,
        settings: &'a Settings,
        new_reader: NewRowReader,
    ) -> Self {
        Self {
            environment,
            project,
            settings,
            folder: Folder::of(project),
            is_users: false,
            new_reader,
            shell: &UnknownShell,
        }
    }

    #[must_use]
    pub fn with_shell(self, shell: &'a dyn Shell) -> Self {
        Self { shell, ..self }
    }

    /// The best `limit` memories for `text`, best first.
    pub fn search(&self, text: &str, limit: usize) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for memories in self.with_user() {
            found = user::merge(found, memories.search_store(text, limit)?, |found| found.relevance);
        }
        found.truncate(limit);
        Ok(found)
    }

    fn search_store(&self, text: &str, limit: usize) -> Result<Vec<Found>> {
        let meaning = self.model().and_then(|model| Meaning::of(text, model, Instant::now() + TIMEOUT));
        self.read(|store| {
            let mut query = Query::new(text, Timestamp::now());
            let is_live = |_, header: &_| self.is_live(header);
            let hits = search::run(store, &mut query, meaning.as_ref(), limit, is_live)?;
            let rounded = |number: f64| (number * 1e3).round() / 1e3;
            let found = hits.into_iter().map(|hit| {
                let memory = hit.memory;
                let excerpt = search::excerpt(&memory, &query, 300);
                Found { memory, score: rounded(hit.score.into()), relevance: rounded(hit.relevance), excerpt }
            });
            Ok(found.collect())
        })
    }

    pub fn get(&self, id: &str) -> Result<Option<Memory>> {
        Ok(self.find(id)?.map(|(memory, _)| memory))
    }

    /// When the memory will expire unless it is used. `None` if it never will.
    pub fn expiry(&self, id: &str) -> Result<Option<Timestamp>> {
        let idle_since = self.find(id)?.and_then(|(_, header)| header.idle_since);
        let second = idle_since.and_then(|second| second.checked_add(self.settings.lifetime_seconds()));
        Ok(second.and_then(|second| Timestamp::from_second(second).ok()))
    }

    /// The id that `given` stands for. It may come with the brackets that it is shown in, or be the first
    /// digits of one. Another program's ids must be given whole, or `note1` would pass for `note10`.
    fn whole_id(&self, given: &str) -> Result<String> {
        let given = given.strip_prefix('[').and_then(|id| id.strip_suffix(']')).unwrap_or(given);
        let mut ids = BTreeSet::new();
        if (SHORTEST_PREFIX..ID_LENGTH).contains(&given.len()) && given.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            for memories in self.with_user() {
                if memories.read(|store| store.key_of(given))?.is_some() {
                    return Ok(given.to_owned());
                }
                ids.extend(memories.read(|store| store.ids_from(&given.to_ascii_lowercase()))?);
            }
        }
        ensure!(ids.len() < 2, "{given} starts several ids ({}); give more digits", Vec::from_iter(ids).join(", "));
        Ok(ids.pop_first().unwrap_or_else(|| given.to_owned()))
    }

    fn find(&self, id: &str) -> Result<Option<(Memory, Header)>> {
        let id = self.whole_id(id)?;
        for memories in self.with_user() {
            let found = memories.read(|store| {
                let Some(key) = store.key_of(&id)? else { return Ok(None) };
                let header = store.header(key)?.filter(|header| self.is_live(header));
                header.map(|header| Ok((store.memory(key)?, header))).transpose()
            })?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// The latest `limit` memories that pass `filter`, latest first.
    pub fn list(&self, filter: &Filter, limit: usize) -> Result<Vec<Memory>> {
        let mut listed = Vec::new();
        for memories in self.with_user() {
            listed.extend(memories.read(|store| store.memories_at(&store.filtered(filter, self.cutoff(), limit)?))?);
        }
        listed.sort_by_key(|(_, memory)| Reverse(memory.time));
        Ok(listed.into_iter().take(limit).map(|(_, memory)| memory).collect())
    }

    /// Puts off the expiry of a memory that the model has fetched.
    pub fn mark_used(&self, id: &str) -> Result<()> {
        self.queue(&Entry::Recalled(Timestamp::now(), vec![self.whole_id(id)?]))
    }

    /// Marks a turn with how much of its changes the user has taken back. The turn need not
    /// be stored yet. If the store is busy, the mark waits in the queue.
    pub fn set_undone(&self, session: &str, prompt_id: &str, undone: Undone) -> Result<()> {
        // Without an id, every turn of the conversation would pass for this one.
        if prompt_id.is_empty() || !self.folder.0.is_dir() {
            return Ok(());
        }
        self.queue(&Entry::Undone(session.to_owned(), prompt_id.to_owned(), undone))
    }

    /// The error for an id that no memory has.
    pub fn unknown(id: &str) -> String {
        format!("no memory has the id {id}; `alfred-hooks memory list` shows the ids")
    }

    /// If the store is damaged, sets it aside, starts a new one with what could be read, and returns
    /// where the damaged one is. The user's store is seen to as well.
    pub fn repair(&self) -> Result<Option<PathBuf>> {
        let mut aside = None;
        for memories in self.with_user().filter(|memories| memories.folder.0.is_dir()) {
            let _lock = memories.folder.lock(Instant::now() + TIMEOUT)?;
            match memories.verify() {
                Err(error) if is_damage(&error) => aside = aside.or(Some(repair::rebuild(&memories.folder.store())?)),
                result => result?,
            }
        }
        Ok(aside)
    }

    fn verify(&self) -> Result<()> {
        Store::read(&self.folder.store(), TIMEOUT)?.map_or(Ok(()), |store| store.verify())
    }

    /// Makes a change now or, if the store is busy, leaves it to the next process that settles the queue.
    fn queue(&self, entry: &Entry) -> Result<()> {
        let slot = self.folder.queue_slot("command");
        files::replace_private(&slot, &entry.to_line()?).with_context(|| format!("cannot write {}", slot.display()))?;
        match self.settle(Instant::now() + QUEUE_TIMEOUT) {
            Err(error) if !is_busy(&error) => Err(error.context("the memory is queued, but cannot be stored yet")),
            _ => Ok(()),
        }
    }

    fn ensure_fits(&self, text: &str) -> Result<()> {
        let limit = self.settings.max_bytes();
        ensure!(
            text.len() <= limit,
            "the text is longer than one memory may be, {}; shorten it or raise MEMORY_MAX_SIZE_MB",
            text::bytes(limit as u64)
        );
        Ok(())
    }

    /// Memories that can expire, and have been idle since this second, have.
    pub(crate) fn cutoff(&self) -> i64 {
        Timestamp::now().as_second() - self.settings.lifetime_seconds()
    }

    pub(crate) fn is_live(&self, header: &Header) -> bool {
        header.idle_since.is_none_or(|idle_since| idle_since > self.cutoff())
    }

    /// Runs `question` on the store, with the queue stored and damage repaired first.
    fn read<T: Default>(&self, mut question: impl FnMut(&Store) -> Result<T>) -> Result<T> {
        // A store that cannot be written can still be read.
        let _ = self.settle(Instant::now() + QUEUE_TIMEOUT);
        let path = self.folder.store();
        let mut attempt = || Store::read(&path, TIMEOUT)?.map_or_else(|| Ok(T::default()), |store| question(&store));
        match attempt() {
            Err(error) if is_damage(&error) => self.write(Instant::now() + TIMEOUT, question),
            Err(error) if error.is::<rusqlite::Error>() => {
                Err(error.context(format!("cannot read {}", path.display())))
            }
            result => result,
        }
    }

    /// Runs `change` as the only writer. If it meets damage, it runs again on the repaired store.
    fn write<T>(&self, deadline: Instant, mut change: impl FnMut(&Store) -> Result<T>) -> Result<T> {
        let path = self.folder.store();
        let cannot_use = || format!("cannot write to {}", path.display());
        let _lock = self.folder.lock(deadline).with_context(cannot_use)?;
        let mut attempt = || {
            let store = Store::write(&path, deadline.saturating_duration_since(Instant::now()))?;
            // The change is made, and the next one writes the list again.
            change(&store).inspect(|_| drop(store.list_warned(&path)))
        };
        match attempt() {
            Err(error) if is_damage(&error) => repair::rebuild(&path).with_context(cannot_use).and_then(|_| attempt()),
            Err(error) if error.is::<rusqlite::Error>() => Err(error.context(cannot_use())),
            result => result,
        }
    }
}

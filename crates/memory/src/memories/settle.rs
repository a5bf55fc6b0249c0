//! Turns the queue into memories.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use alfred_base::files;
use alfred_core::Project;
use alfred_core::checkpoint::{self, Checkpoints};
use anyhow::Result;
use jiff::Timestamp;

use super::{Memories, notes};
use crate::folder::entries;
use crate::memory::{Memory, Source, TurnEnd};
use crate::store::{Batch, Lifetime, Store};
use crate::turn::buffer::{Buffer, Origin};
use crate::turn::{Draft, clean, quality};

const BUFFERS_PER_BATCH: usize = 64;
/// The client deletes a conversation's transcript, and so the means to resume it, after 30 days.
const MAX_SHOWN_AGE: Duration = Duration::from_secs(31 * 24 * 60 * 60);

/// What became of the queued turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Settled {
    pub captured: usize,
    /// Below the quality threshold.
    pub dropped: usize,
}

impl Memories<'_> {
    /// Stores what is queued. What cannot be stored by `deadline` stays in the queue.
    pub fn settle(&self, deadline: Instant) -> Result<Settled> {
        if self.folder.queued().is_empty() {
            return Ok(Settled::default());
        }
        let settled = self.write(deadline, |store| self.settle_into(store, deadline))?;
        self.embed_in_background();
        Ok(settled)
    }

    /// A buffer is deleted after its commit, so a kill in between has it stored again, to no effect.
    pub(crate) fn settle_into(&self, store: &Store, deadline: Instant) -> Result<Settled> {
        let mut settled = Settled::default();
        for paths in self.folder.queued().chunks(BUFFERS_PER_BATCH).take_while(|_| Instant::now() < deadline) {
            let mut batch = store.batch()?;
            let mut stored = Vec::new();
            for path in paths {
                // One that cannot be read stays, and does not hold up the others.
                if let Ok(buffer) = Buffer::read(path, self.settings.max_bytes(), self.new_reader) {
                    self.store_buffer(&mut batch, buffer, &mut settled)?;
                    stored.push(path);
                }
            }
            self.commit_with_sweep(batch)?;
            for path in stored {
                files::if_present(fs::remove_file(path))?;
            }
        }
        Ok(settled)
    }

    /// Once a day, what has expired goes with it.
    pub(super) fn commit_with_sweep(&self, mut batch: Batch<'_>) -> Result<()> {
        let swept = batch.sweep(Timestamp::now().as_second(), self.settings.lifetime_seconds())?;
        batch.commit()?;
        let shown = if swept { entries(&self.folder.shown()) } else { Vec::new() };
        for path in shown.iter().filter(|path| files::is_older_than(path, MAX_SHOWN_AGE)) {
            files::if_present(fs::remove_file(path))?;
        }
        Ok(())
    }

    fn store_buffer(&self, batch: &mut Batch<'_>, buffer: Buffer, settled: &mut Settled) -> Result<()> {
        let Buffer { origin, mut draft, answers_notice, recalled, added, undone } = buffer;
        let store = batch.store;
        for (time, ids) in recalled {
            ids.iter().try_for_each(|id| batch.mark_used(id, time))?;
        }
        for (session, prompt_id, how_much) in undone {
            batch.set_undone(&session, &prompt_id, how_much)?;
        }
        for note in added {
            notes::keep(batch, note)?;
        }
        let Some(origin) = origin else { return Ok(()) };
        if !origin.prompt_id.is_empty() && store.was_forgotten(&origin.session, &origin.prompt_id)? {
            return Ok(());
        }
        self.link_checkpoint(&origin, &mut draft);
        // Without a prompt, the agent went on after its turn had ended: a Stop hook or a notice woke it.
        let has_prompt = !draft.turn.prompt.is_empty();
        let earlier = if has_prompt {
            store.key_of(&draft.id())?
        } else {
            store.last_turn(&origin.session, Some(origin.prompt_id.as_str()).filter(|_| !answers_notice))?
        };
        let score = |memory: &Memory| memory.turn.as_ref().map_or(0.0, |turn| turn.quality.score);
        let lifetime =
            |memory: &_| if score(memory) >= quality::HIGH { Lifetime::Permanent } else { Lifetime::Expires };
        if let Some(key) = earlier {
            let stored = store.memory(key)?;
            if stored.turn.is_none() {
                return Ok(());
            }
            let was_permanent = store.header(key)?.is_some_and(|header| header.idle_since.is_none());
            let mut whole = Draft::reopen(stored.clone());
            // A copy taken while the turn was running gives way to the turn itself.
            let has_answer = draft.messages.iter().any(|message| !message.is_empty());
            if has_prompt && whole.turn.outcome == TurnEnd::Interrupted && has_answer {
                whole.messages.clear();
            }
            whole.absorb(draft);
            let finished = whole.finish(stored.source, self.settings.max_bytes(), self.shell);
            let memory = Memory { id: stored.id, last_used: stored.last_used, ..finished };
            batch.replace(key, &memory, if was_permanent { Lifetime::Permanent } else { lifetime(&memory) })?;
        } else if has_prompt {
            let memory = draft.finish(Source::Captured, self.settings.max_bytes(), self.shell);
            if score(&memory) < self.settings.quality_threshold {
                settled.dropped += 1;
            } else {
                batch.insert(&memory, lifetime(&memory))?;
                settled.captured += 1;
            }
        }
        Ok(())
    }

    /// A memory is worth having without the link, so trouble with the checkpoints is no failure here.
    fn link_checkpoint(&self, origin: &Origin, draft: &mut Draft) {
        let Some(root) = origin.root.as_deref().map(Path::new).filter(|root| root.is_dir()) else {
            return;
        };
        // Without an id, every turn of the conversation would pass for this one.
        if origin.prompt_id.is_empty() {
            return;
        }
        let (project, settings) = (Project::at(self.environment, root), checkpoint::Settings::default());
        if let Ok(Some(turn)) =
            Checkpoints::new(self.environment, &project, &settings).turn(&origin.session, &origin.prompt_id)
        {
            draft.turn.checkpoint = Some(turn.checkpoint.name);
            draft.turn.artifacts.files_changed.extend(turn.files.iter().map(|path| clean(&path.to_string_lossy())));
        }
    }
}

//! What hooks do in a conversation. Only `recall` opens the store; the rest works on the open turn's buffer.

mod recall;

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use alfred_base::{files, sys, text};
use alfred_protocol::Event;
use jiff::Timestamp;
pub use recall::{Limits, Mark, Recalled};

use crate::folder::conversation_of;
use crate::hash::short_id;
use crate::memories::Memories;
use crate::memory::TurnEnd;
use crate::turn::buffer::{Entry, Origin, start_of};
use crate::turn::draft::{ToolUse, turn_id};
use crate::turn::{Prompt, chunk, clean};

/// A turn whose buffer has not grown for this long has been abandoned.
const MAX_IDLE_TIME: Duration = Duration::from_secs(24 * 60 * 60);

/// The conversation that an event belongs to.
pub struct Conversation<'a> {
    memories: &'a Memories<'a>,
    event: &'a Event<'a>,
    /// Stands for the session id in file names.
    key: String,
    has_buffer: bool,
}

impl<'a> Conversation<'a> {
    pub fn new(memories: &'a Memories<'a>, event: &'a Event<'a>) -> Self {
        Self { memories, event, key: short_id(&[&event.session_id]), has_buffer: true }
    }

    /// Without a buffer, nothing of a running turn is written.
    #[must_use]
    pub fn with_buffer(self, has_buffer: bool) -> Self {
        Self { has_buffer, ..self }
    }

    /// Takes back the turn that the event's prompt opened, and what was recalled since `mark`.
    pub fn withdraw_prompt(&self, mark: Mark) -> io::Result<()> {
        // A notice opens no turn: the buffer is that of the prompt before it.
        if self.event.typed_prompt().is_some() {
            files::if_present(fs::remove_file(self.buffer()))?;
        }
        self.unshow_since(mark)
    }

    /// Opens a turn with the event's prompt, and returns what was noted of it.
    pub fn begin_turn(&self) -> io::Result<Option<Prompt>> {
        let Some(typed) = self.event.typed_prompt() else {
            return self.append(&Entry::Notice).map(|()| None);
        };
        let Some(prompt) = Prompt::new(typed, self.memories.settings.max_bytes() / 2) else {
            return Ok(None);
        };
        if !self.has_buffer {
            return Ok(Some(prompt));
        }
        let mut origin = self.origin();
        origin.transcript = self.event.transcript.clone().map(|path| {
            let length = path.metadata().map_or(0, |metadata| metadata.len());
            (path, length)
        });
        let entry = Entry::Prompt(origin, prompt);
        let mut options = OpenOptions::new();
        files::open_private(&self.buffer(), options.write(true).truncate(true))?.write_all(&entry.to_line()?)?;
        Ok(if let Entry::Prompt(_, prompt) = entry { Some(prompt) } else { None })
    }

    /// Notes the event's piece of the answer, or its tool call.
    pub fn note_progress(&self) -> io::Result<()> {
        if let Some(call) = &self.event.tool {
            let tool = ToolUse::new(call, &self.memories.project.root).with_error(self.event.result.error.as_deref());
            self.append(&Entry::Tool(tool))
        } else if let Some(piece) = self.event.chunk.as_ref().filter(|_| self.event.agent_id.is_none()) {
            let text = text::clip(&chunk::cleared(piece), self.memories.settings.max_bytes()).into_owned();
            self.append(&Entry::Chunk { message: piece.message_id.clone(), index: piece.index, text })
        } else {
            Ok(())
        }
    }

    /// Ends the open turn with the event's answer, and queues it. If the turn has a prompt, returns
    /// the id that its memory will have, should it be kept.
    pub fn end_turn(&self, outcome: TurnEnd) -> io::Result<Option<String>> {
        let answer = clean(self.event.answer.as_deref().unwrap_or_default());
        let answer = text::clip(&answer, self.memories.settings.max_bytes()).into_owned();
        let entry = Entry::End { origin: self.origin(), outcome, answer, model: self.event.model.clone() };
        files::append_private(&self.buffer(), &entry.to_line()?)?;
        let start = start_of(&self.buffer());
        self.queue_open_turn()?;
        Ok(start.map(|(origin, prompt)| turn_id(&origin.session, &origin.prompt_id, &prompt.text)))
    }

    /// Queues the open turn as it stands. Returns whether there was one.
    pub fn queue_open_turn(&self) -> io::Result<bool> {
        self.queue(&self.buffer())
    }

    /// Queues the turns of other conversations whose client is gone. Returns whether there were any.
    pub fn queue_abandoned_turns(&self) -> io::Result<bool> {
        let mut any = false;
        for path in self.memories.folder.open_buffers() {
            let origin = start_of(&path).map(|(origin, _)| origin);
            let client = origin.as_ref().and_then(|origin| origin.client_process.filter(|&id| id > 0));
            if files::is_older_than(&path, MAX_IDLE_TIME) || client.is_some_and(|client| !sys::is_alive(client)) {
                any |= self.queue(&path)?;
            } else if origin.is_some()
                && client.is_none()
                && let Ok(bytes) = fs::read(&path)
            {
                // It may still be running. If so, its end will be added to this copy's memory.
                files::replace_private_unsynced(&self.memories.folder.queue_slot(conversation_of(&path)), &bytes)?;
                any = true;
            }
        }
        Ok(any)
    }

    /// Appends to the open turn, unless that has reached the size of one memory.
    fn append(&self, entry: &Entry) -> io::Result<()> {
        if !self.has_buffer {
            return Ok(());
        }
        let mut file = files::open_private(&self.buffer(), OpenOptions::new().append(true))?;
        if file.metadata()?.len() < self.memories.settings.max_bytes() as u64 {
            file.write_all(&entry.to_line()?)?;
        }
        Ok(())
    }

    fn queue(&self, buffer: &Path) -> io::Result<bool> {
        if files::if_present(buffer.metadata())?.is_none() {
            return Ok(false);
        }
        let slot = self.memories.folder.queue_slot(conversation_of(buffer));
        slot.parent().map_or(Ok(()), files::create_private_folder)?;
        Ok(files::if_present(fs::rename(buffer, &slot))?.is_some())
    }

    fn buffer(&self) -> std::path::PathBuf {
        self.memories.folder.buffer(&self.key)
    }

    fn origin(&self) -> Origin {
        Origin {
            session: self.event.session_id.clone(),
            prompt_id: self.event.prompt_id.clone().unwrap_or_default(),
            time: Timestamp::now(),
            root: self.memories.project.root.to_str().map(str::to_owned),
            transcript: None,
            client_process: self.memories.environment.agent.process,
        }
    }
}

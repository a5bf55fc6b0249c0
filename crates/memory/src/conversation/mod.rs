//! What hooks do in a conversation. Only `recall` and `hints` open the store; the rest works on the open turn's buffer.

mod hints;
mod recall;

use std::borrow::Cow;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

use alfred_base::{files, sys, text};
use alfred_protocol::{Chunk, Event};
use jiff::Timestamp;
pub use recall::{Limits, Mark, Recalled};

use crate::folder::conversation_of;
use crate::hash::short_id;
use crate::memories::Memories;
use crate::memory::TurnEnd;
use crate::turn::buffer::{Entry, Origin, cut_at, start_of};
use crate::turn::call::{ToolUse, aside};
use crate::turn::conclusion::{request_for_secret, without_requested_secret};
use crate::turn::draft::turn_id;
use crate::turn::{Prompt, chunk, clean};

/// A turn whose buffer has not grown for this long has been abandoned.
const MAX_IDLE_TIME: Duration = Duration::from_secs(24 * 60 * 60);
/// The extension of a file beside the buffer.
const PRIVATE_FLAG: &str = "private";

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

    /// Takes back what the event's prompt added, and what was recalled since `mark`.
    pub fn withdraw_prompt(&self, mark: Mark) -> io::Result<()> {
        // A notice or an aside opens no turn: the buffer is that of the prompt before it.
        if let Some(typed) = self.event.typed_prompt()
            && files::if_present(cut_at(&self.buffer(), &Entry::Remark(aside(typed))))? == Some(false)
        {
            files::if_present(fs::remove_file(self.buffer()))?;
        }
        self.unshow_since(mark)
    }

    /// Whether the event's prompt belongs to the turn before it: it is a notice, or the user typed it while the
    /// agent worked, and then it has the id of the open turn.
    pub fn goes_on(&self) -> bool {
        let is_open = |id: &String| start_of(&self.buffer()).is_some_and(|(origin, _)| origin.prompt_id == *id);
        match &self.event.prompt {
            Some(alfred_protocol::Prompt::Notice { .. }) => true,
            Some(alfred_protocol::Prompt::Typed(_)) => self.event.prompt_id.as_ref().is_some_and(is_open),
            _ => false,
        }
    }

    /// What the user typed, less a secret that only the last turn's closing question gives away.
    pub fn typed_prompt(&self) -> Option<Cow<'a, str>> {
        let typed = self.event.typed_prompt()?;
        let question = fs::read_to_string(self.memories.folder.question(&self.key)).ok();
        Some(question.and_then(|question| without_requested_secret(&question, typed)).map_or(typed.into(), Cow::Owned))
    }

    /// Opens a turn with the event's prompt, or adds it to the one that goes on. Returns what was noted of it.
    pub fn begin_turn(&self) -> io::Result<Option<Prompt>> {
        let prompt = self.typed_prompt().and_then(|typed| Prompt::new(&typed, self.memories.settings.max_bytes() / 2));
        if self.goes_on() {
            match self.event.typed_prompt() {
                Some(typed) => self.append(&Entry::Remark(aside(typed)))?,
                None => [Entry::Notice, Entry::Woken(self.start())].iter().try_for_each(|entry| self.append(entry))?,
            }
        } else if self.has_buffer && self.event.prompt.is_some() {
            let line = match &prompt {
                Some(prompt) => Entry::Prompt(self.start(), prompt.clone()).to_line()?,
                None => self.unkept_mark().into_bytes(),
            };
            files::open_private(&self.buffer(), OpenOptions::new().write(true).truncate(true))?.write_all(&line)?;
        }
        Ok(prompt)
    }

    /// Notes the event's piece of the answer, or its tool call, and the user's words on calls.
    pub fn note_progress(&self) -> io::Result<()> {
        let root = &self.memories.project.root;
        for (call, remark) in &self.event.remarks {
            self.append(&Entry::Remark(ToolUse::new(call, root).remark(remark)))?;
        }
        if let Some(call) = &self.event.tool {
            self.append(&Entry::Tool(ToolUse::new(call, root).ended(&self.event.result, root)))
        } else if let Some(piece) = self.event.chunk.as_ref().filter(|_| self.event.agent_id.is_none()) {
            self.note_chunk(piece)
        } else {
            Ok(())
        }
    }

    /// A piece from the middle of a private passage looks like any other, so a file says that one has begun.
    fn note_chunk(&self, piece: &Chunk) -> io::Result<()> {
        let flag = self.buffer().with_extension(PRIVATE_FLAG);
        if self.has_buffer && chunk::has_private_tag(piece) {
            files::replace_private_unsynced(&flag, b"")?;
            return self.append(&Entry::Private(piece.message_id.clone()));
        }
        if piece.index > 0 && flag.exists() {
            return Ok(());
        }
        let text = text::clip(&chunk::cleared(piece), self.memories.settings.max_bytes()).into_owned();
        self.append(&Entry::Chunk { message: piece.message_id.clone(), index: piece.index, text })
    }

    /// Ends the open turn with the event's answer, and queues it. If the turn has a prompt, returns
    /// the id that its memory will have, should it be kept.
    pub fn end_turn(&self, outcome: TurnEnd) -> io::Result<Option<String>> {
        let Some((mut file, _)) = self.open_buffer()? else {
            return Ok(None);
        };
        let answer = clean(self.event.answer.as_deref().unwrap_or_default());
        let question = self.memories.folder.question(&self.key);
        match request_for_secret(&answer) {
            Some(request) => files::replace_private_unsynced(&question, request.as_bytes())?,
            None => drop(files::if_present(fs::remove_file(question))?),
        }
        let answer = text::clip(&answer, self.memories.settings.max_bytes()).into_owned();
        let entry = Entry::End { origin: self.origin(), outcome, answer, model: self.event.model.clone() };
        file.write_all(&entry.to_line()?)?;
        drop(file);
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
        match self.open_buffer()? {
            Some((mut file, length)) if length < self.memories.settings.max_bytes() as u64 => {
                file.write_all(&entry.to_line()?)
            }
            _ => Ok(()),
        }
    }

    /// The buffer and its length, unless nothing of the event's turn is to be kept.
    fn open_buffer(&self) -> io::Result<Option<(File, u64)>> {
        let mut file = files::open_private(&self.buffer(), OpenOptions::new().read(true).append(true))?;
        let (length, mark, mut content) = (file.metadata()?.len(), self.unkept_mark(), Vec::new());
        if length == mark.len() as u64 {
            file.read_to_end(&mut content)?;
        }
        Ok((content != mark.as_bytes()).then_some((file, length)))
    }

    /// All that the buffer holds during a turn that is not kept: one of our own commands, or a prompt of which
    /// nothing may be stored. Its length gives it away, so other turns pay nothing for the check.
    fn unkept_mark(&self) -> String {
        format!("unkept {}", short_id(&[self.event.prompt_id.as_deref().unwrap_or_default()]))
    }

    fn queue(&self, buffer: &Path) -> io::Result<bool> {
        if files::if_present(buffer.metadata())?.is_none() {
            return Ok(false);
        }
        files::if_present(fs::remove_file(buffer.with_extension(PRIVATE_FLAG)))?;
        let slot = self.memories.folder.queue_slot(conversation_of(buffer));
        slot.parent().map_or(Ok(()), files::create_private_folder)?;
        Ok(files::if_present(fs::rename(buffer, &slot))?.is_some())
    }

    fn buffer(&self) -> std::path::PathBuf {
        self.memories.folder.buffer(&self.key)
    }

    /// The origin of what the transcript gains from here on.
    fn start(&self) -> Origin {
        let length = |path: &Path| path.metadata().map_or(0, |metadata| metadata.len());
        Origin { transcript: self.event.transcript.as_ref().map(|path| (path.clone(), length(path))), ..self.origin() }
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

//! What a conversation has in its context already, kept as lines in a file of its own.

use std::path::PathBuf;
use std::{fs, io};

use alfred_base::{files, text};
use jiff::Timestamp;

use crate::conversation::Conversation;
use crate::turn::buffer::start_of;

/// How much a conversation had been shown at some moment.
#[derive(Clone, Copy, Debug)]
pub struct Mark(u64);

#[derive(Default)]
pub(super) struct Shown {
    /// Whether a prompt has given it something to do.
    pub(super) has_begun: bool,
    /// The turns that began before this were dropped by a compaction.
    pub(super) compacted: Option<Timestamp>,
    pub(super) digests: Vec<i64>,
}

impl Conversation<'_> {
    /// Notes that the model no longer sees the turns so far, nor what came with them. It will see how
    /// a turn that is still running ends.
    pub fn note_compaction(&self) -> io::Result<()> {
        let time = start_of(&self.buffer()).map_or_else(Timestamp::now, |(origin, _)| origin.time);
        files::replace_private_unsynced(&self.shown_file(), format!("compacted {time}").as_bytes())
    }

    pub fn mark(&self) -> Mark {
        Mark(self.shown_file().metadata().map_or(0, |file| file.len()))
    }

    pub(in crate::conversation) fn unshow_since(&self, Mark(length): Mark) -> io::Result<()> {
        let file = files::if_present(fs::File::options().write(true).open(self.shown_file()))?;
        file.map_or(Ok(()), |file| file.set_len(length))
    }

    pub(super) fn shown(&self) -> Shown {
        let mut shown = Shown::default();
        let lines = fs::read(self.shown_file()).unwrap_or_default();
        for line in text::decode(&lines).lines() {
            match line.split_once(' ').unwrap_or((line, "")) {
                ("begun", _) => shown.has_begun = true,
                ("compacted", time) => (shown.has_begun, shown.compacted) = (true, time.parse().ok()),
                ("memory", digest) => shown.digests.extend(digest.parse::<i64>()),
                _ => {}
            }
        }
        shown
    }

    /// Notes that the conversation has begun, and has been shown these memories.
    pub(super) fn note_shown(&self, digests: &[i64]) {
        let digests: String = digests.iter().map(|digest| format!("\nmemory {digest}")).collect();
        // On a full disk it is better to repeat a memory later than to withhold it now.
        let _ = files::append_private(&self.shown_file(), format!("\nbegun{digests}").as_bytes());
    }

    fn shown_file(&self) -> PathBuf {
        self.memories.folder.shown().join(&self.key)
    }
}

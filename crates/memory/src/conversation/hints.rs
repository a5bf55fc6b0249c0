//! What a tool event is told: how an earlier turn solved its error, or what the user said of its file.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use alfred_base::{files, text};
use alfred_protocol::{EventName, ToolAction, ToolCall};
use anyhow::Result;
use jiff::Timestamp;

use super::Conversation;
use super::recall::{Limits, Recalled, of_line};
use crate::hash::short_id;
use crate::lookup::Lookup;
use crate::memories::Memories;
use crate::memory::{Fix, Memory};
use crate::store::{Store, warned};
use crate::turn::buffer::Entry;
use crate::turn::errors;
use crate::{signature, warning};

/// How long a call waits for a store that is being written.
const TIMEOUT: Duration = Duration::from_millis(20);
/// This many of the latest memories with a key are read, at most.
const CONSIDERED: usize = 8;
/// An error that the agent has fixed at the first try in this many turns needs no hint.
const ROUTINE: usize = 10;
const QUOTE_LENGTH: usize = 400;
const FIX_LENGTH: usize = 1000;
const ERROR_LENGTH: usize = 120;

struct Hint {
    memory: Memory,
    /// For the model.
    line: String,
    /// For the user.
    title: String,
}

impl Conversation<'_> {
    /// The hint for the event's call, if there is one that this agent has not had. Only a command that
    /// printed an error, and the edit of a file that was warned about, open the store.
    pub fn hint(&self, limits: Limits) -> Result<Option<Recalled>> {
        let hint = match (&self.event.tool, self.event.name) {
            (Some(call), EventName::PreToolUse) if call.action == ToolAction::Edit => self.warning_for(call)?,
            (Some(call), name) if call.action == ToolAction::Shell && name.follows_tool() => self.fix_for(call)?,
            _ => None,
        };
        Ok(hint.and_then(|Hint { memory, line, title }| {
            let mut recalled = of_line(&memory, line.trim_end(), limits)?;
            recalled.title = title;
            let _ = self.append(&Entry::Recalled(Timestamp::now(), recalled.ids.clone()));
            Some(recalled)
        }))
    }

    /// After a compaction the model has none of its hints.
    pub fn reset_hints(&self) -> io::Result<()> {
        files::if_present(fs::remove_file(self.hinted_file())).map(drop)
    }

    fn fix_for(&self, call: &ToolCall<'_>) -> Result<Option<Hint>> {
        let memories = self.memories;
        let errors = errors::of(&self.event.result, &memories.project.root).unwrap_or_default();
        let Some(store) = open_if(!errors.is_empty(), memories)? else {
            return Ok(None);
        };
        let places = errors.iter().filter_map(|line| Some(signature::of_place(line)?.1));
        let mut signatures: Vec<String> = errors.iter().map(|line| signature::of_line(line)).chain(places).collect();
        signatures.dedup();
        for signature in &signatures {
            let Some((memory, place, fix)) = latest_fix(memories, &store, signature)? else { continue };
            // A command that shows a log has not failed.
            let is_log = || memories.shell.only_reads(call.command.as_deref().unwrap_or_default());
            if self.event.result.error.is_none() && is_log() {
                break;
            }
            if self.is_new(&[format!("fix {place} of {}", memory.id), short_id(&[signature])]) {
                return Ok(Some(Hint {
                    memory,
                    line: describe(&fix),
                    title: "how this error was fixed before".to_owned(),
                }));
            }
        }
        Ok(None)
    }

    fn warning_for(&self, call: &ToolCall<'_>) -> Result<Option<Hint>> {
        let (project, cwd) = (self.memories.project, self.event.cwd.as_ref());
        for path in call.paths() {
            let file = cwd.unwrap_or(&project.root).join(path);
            let relative = project.relative(&file);
            let mut found = warnings(self.memories, &file, relative)?;
            found.extend(warnings(&self.memories.of_user(), &file, relative)?);
            if let Some((memory, place, Some(words))) = found.into_iter().max_by_key(|(memory, ..)| memory.time)
                && self.is_new(&[format!("warning {place} of {}", memory.id)])
            {
                let name = text::one_line(&relative.to_string_lossy(), ERROR_LENGTH);
                let line = format!("Of {name}, the user said: {words}");
                return Ok(Some(Hint { memory, line, title: format!("what you said of {name}") }));
            }
        }
        Ok(None)
    }

    /// Whether this agent has been told of none of these, which it then is. They quote no memory, so
    /// that one which is forgotten leaves nothing here.
    fn is_new(&self, subjects: &[String]) -> bool {
        let known = files::read_text(&self.hinted_file()).unwrap_or_default();
        let is_new = !known.lines().any(|line| subjects.iter().any(|subject| subject == line));
        if is_new {
            // On a full disk it is better to repeat a hint than to withhold it.
            let _ = files::append_private(&self.hinted_file(), (subjects.join("\n") + "\n").as_bytes());
        }
        is_new
    }

    /// A subagent has a context of its own, and so a file of its own.
    fn hinted_file(&self) -> PathBuf {
        let agent = short_id(&[self.event.agent_id.as_deref().unwrap_or_default()]);
        self.memories.folder.shown().join(format!("{}-{agent}.hints", self.key))
    }
}

fn open_if(is_needed: bool, memories: &Memories<'_>) -> Result<Option<Store>> {
    if is_needed { Store::read_without_upgrade(&memories.folder.store(), TIMEOUT) } else { Ok(None) }
}

/// The latest fix that still stands and its place in its turn, unless the agent has shown that it needs no help.
fn latest_fix(memories: &Memories<'_>, store: &Store, signature: &str) -> Result<Option<(Memory, usize, Fix)>> {
    for key in store.look_up(Lookup::Error(signature), memories.cutoff(), CONSIDERED)? {
        let memory = store.memory(key)?;
        let fixes = memory
            .turn
            .iter()
            .filter(|_| memory.undone_mark().is_none())
            .flat_map(|turn| turn.fixes.iter().cloned().enumerate());
        if let Some((place, fix)) = fixes.rev().find(|(_, fix)| signature::of_fix(fix).any(|it| it == signature)) {
            let quick = store.look_up(Lookup::QuickFix(signature), memories.cutoff(), ROUTINE)?;
            return Ok((!fix.was_quick || quick.len() < ROUTINE).then_some((memory, place, fix)));
        }
    }
    Ok(None)
}

/// For each of the file's names, the last memory that speaks of it, the warning's place in that, and its words unless they permit the edit.
fn warnings(memories: &Memories<'_>, file: &Path, relative: &Path) -> Result<Vec<(Memory, usize, Option<String>)>> {
    let (names, mut found) = (warned::among(&memories.folder.store(), warning::names(relative)), Vec::new());
    let Some(store) = open_if(!names.is_empty(), memories)? else {
        return Ok(found);
    };
    for name in names {
        for key in store.look_up(Lookup::Warning(&name), memories.cutoff(), CONSIDERED)? {
            let memory = store.memory(key)?;
            let last =
                warning::of(&memory).into_iter().enumerate().rfind(|(_, it)| it.name() == name && it.covers(file));
            if let Some((place, last)) = last {
                let words = (!last.lifts).then(|| text::one_line(last.words, QUOTE_LENGTH));
                found.push((memory, place, words));
                break;
            }
        }
    }
    Ok(found)
}

fn describe(fix: &Fix) -> String {
    let commands = fix.commands.iter().map(|command| format!("running `{command}`"));
    let edits = (!fix.files.is_empty()).then(|| format!("editing {}", fix.files.join(", ")));
    let done = edits.into_iter().chain(commands).collect::<Vec<_>>().join(" and ");
    let error = text::one_line(fix.errors.first().map_or("", String::as_str), ERROR_LENGTH);
    // An imported fix may be of any length.
    text::one_line(&format!("An error like this one ({error}) went away after {done}. {}", fix.explanation), FIX_LENGTH)
}

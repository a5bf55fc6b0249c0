//! The client's transcripts, as turns.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use alfred_protocol::{Fields, ToolCall};
use foldhash::HashMap;

use super::buffer::Origin;
use super::draft::ToolUse;
use super::{Draft, Prompt};
use crate::{Tokens, TurnEnd};

/// How far into a transcript one turn is followed.
const LONGEST_TURN: u64 = 256 << 20;
/// How rows start that the client writes in the user's name.
const NOTICES: &str = "<task-notification>|<local-command-|<bash-|<system-reminder>|<ide_|[Request interrupted";

/// Gathers turns from rows. The first turn holds what comes before any prompt.
pub(crate) struct Reader {
    turns: Vec<Draft>,
    limit: usize,
    /// Where paths are relative to. Each row says, if this does not.
    root: Option<PathBuf>,
    running: HashMap<String, ToolUse>,
    /// A response takes several rows, which each repeat its usage.
    usage: HashMap<String, Tokens>,
}

/// What the transcript has of the turn that started at `origin`.
pub(super) fn turn_of(origin: &Origin, prompt: &str, limit: usize) -> Option<Draft> {
    let (path, start) = origin.transcript.as_ref().filter(|(path, _)| path.is_file())?;
    let mut file = File::open(path).ok()?;
    file.seek(SeekFrom::Start(*start)).ok()?;
    let mut reader = Reader::new(origin.root.as_deref().map(Path::new), limit);
    for line in BufReader::new(file.take(LONGEST_TURN)).split(b'\n').map_while(Result::ok) {
        if let Ok(row) = Fields::parse(&String::from_utf8_lossy(&line)) {
            reader.read(&row);
        }
    }
    let turns = reader.turns;
    let is_it = |draft: &Draft| match draft.turn.prompt_id.as_str() {
        id if id.is_empty() || origin.prompt_id.is_empty() => draft.turn.prompt == prompt,
        id => id == origin.prompt_id,
    };
    let place = turns.iter().position(is_it).unwrap_or(0);
    turns.into_iter().nth(place)
}

impl Reader {
    pub(crate) fn new(root: Option<&Path>, limit: usize) -> Self {
        let (running, usage) = Default::default();
        Self { turns: vec![Draft::default()], limit, root: root.map(Path::to_owned), running, usage }
    }

    /// The turns that have a prompt.
    pub(crate) fn finish(self) -> impl Iterator<Item = Draft> {
        self.turns.into_iter().skip(1)
    }

    pub(crate) fn read(&mut self, row: &Fields<'_>) {
        if ["isSidechain", "isMeta", "isCompactSummary"].iter().any(|flag| row.flag(flag)) {
            return;
        }
        match row.text("type").as_deref() {
            Some("user") => self.read_user(row),
            Some("assistant") => self.read_assistant(row),
            _ => {}
        }
    }

    fn read_user(&mut self, row: &Fields<'_>) {
        let message = row.object("message");
        for block in message.objects("content") {
            let tool = block.text("tool_use_id").and_then(|id| self.running.remove(&id));
            if let (Some(tool), Some(draft)) = (tool, self.turns.last_mut()) {
                let error = block.flag("is_error").then(|| texts(&block).join("\n"));
                draft.add_tool(tool.with_error(error.as_deref()));
            }
        }
        let mut typed = texts(&message);
        typed.retain(|text| !NOTICES.split('|').any(|notice| text.trim_start().starts_with(notice)));
        let Some(prompt) = Prompt::new(&as_typed(typed.join("\n")), self.limit / 2) else {
            return;
        };
        let mut draft = Draft {
            session: row.text("sessionId").unwrap_or_default(),
            time: row.text("timestamp").and_then(|time| time.parse().ok()).unwrap_or_default(),
            ..Draft::default()
        };
        draft.turn.prompt_id = row.text("promptId").or_else(|| row.text("uuid")).unwrap_or_default();
        draft.set_prompt(prompt);
        self.turns.push(draft);
        self.usage.clear();
    }

    fn read_assistant(&mut self, row: &Fields<'_>) {
        let Some(draft) = self.turns.last_mut() else {
            return;
        };
        let message = row.object("message");
        if row.flag("isApiErrorMessage") {
            draft.turn.outcome = TurnEnd::Failed;
            return;
        }
        // The client writes some answers itself, under a model name in angle brackets.
        let model = message.text("model");
        if model.as_ref().is_some_and(|model| model.starts_with('<')) {
            return;
        }
        draft.turn.model = model;
        draft.messages.extend(texts(&message));
        let root = self.root.clone().or_else(|| row.text("cwd").map(PathBuf::from)).unwrap_or_default();
        let mut calls_tool = message.text("stop_reason").as_deref() == Some("tool_use");
        for block in message.objects("content") {
            if let (Some(id), Some(name)) = (block.text("id"), block.text("name")) {
                let call = ToolCall { name, id: None, input: block.object("input") };
                self.running.insert(id, ToolUse::new(&call, &root));
                draft.turn.artifacts.tools.insert(call.name);
                calls_tool = true;
            }
        }
        draft.turn.outcome = if calls_tool { TurnEnd::Interrupted } else { TurnEnd::Completed };
        let usage = message.object("usage");
        let Some(output) = usage.number("output_tokens") else {
            return;
        };
        let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        let input = inputs.iter().filter_map(|key| usage.number(key)).fold(0, u64::saturating_add);
        let id = message.text("id").unwrap_or_default();
        let counted = self.usage.insert(id.clone(), Tokens { input, output });
        draft.turn.message_ids.extend(counted.is_none().then_some(id));
        let (counted, total) = (counted.unwrap_or_default(), draft.turn.tokens.get_or_insert_default());
        total.input = (total.input - counted.input).saturating_add(input);
        total.output = (total.output - counted.output).saturating_add(output);
    }
}

/// The texts of a `content` member, which is a string or a list of blocks.
fn texts(holder: &Fields<'_>) -> Vec<String> {
    match holder.text("content").filter(|_| holder.raw("content").is_some_and(|json| json.starts_with('"'))) {
        Some(text) => vec![text],
        None => holder.objects("content").iter().filter_map(|block| block.text("text")).collect(),
    }
}

/// A slash command is written down in tags.
fn as_typed(text: String) -> String {
    let inside = |tag: &str| Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0);
    match inside("command-name").filter(|_| text.starts_with("<command-")) {
        Some(name) => format!("{name} {}", inside("command-args").unwrap_or_default()),
        None => text,
    }
}

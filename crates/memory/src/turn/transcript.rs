//! Transcripts, as turns.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use alfred_base::text;
use alfred_protocol::transcript::{Row, RowReader};
use foldhash::HashMap;

use super::buffer::Origin;
use super::draft::ToolUse;
use super::{Draft, Prompt};
use crate::memory::{Tokens, TurnEnd};

/// How far into a transcript one turn is followed.
const LONGEST_TURN: u64 = 256 << 20;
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
pub(super) fn turn_of(origin: &Origin, prompt: &str, limit: usize, read_row: RowReader) -> Option<Draft> {
    let (path, start) = origin.transcript.as_ref().filter(|(path, _)| path.is_file())?;
    let mut file = File::open(path).ok()?;
    file.seek(SeekFrom::Start(*start)).ok()?;
    let mut reader = Reader::new(origin.root.as_deref().map(Path::new), limit);
    for line in BufReader::new(file.take(LONGEST_TURN)).split(b'\n').map_while(Result::ok) {
        if let Some(row) = read_row(&text::decode(&line)) {
            reader.read(row);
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

    pub(crate) fn read(&mut self, row: Row<'_>) {
        let Some(draft) = self.turns.last_mut() else {
            return;
        };
        match row {
            Row::User { results, prompt, session, prompt_id, time } => {
                for result in results {
                    if let Some(tool) = self.running.remove(&result.id) {
                        draft.add_tool(tool.with_error(result.error.as_deref()));
                    }
                }
                if let Some(prompt) = Prompt::new(&prompt, self.limit / 2) {
                    let mut draft = Draft { session, time, ..Draft::default() };
                    draft.turn.prompt_id = prompt_id;
                    draft.set_prompt(prompt);
                    self.turns.push(draft);
                    self.usage.clear();
                }
            }
            Row::Answer(answer) => {
                let root = self.root.clone().or(answer.cwd).unwrap_or_default();
                for call in answer.calls {
                    self.running.extend(call.id.clone().map(|id| (id, ToolUse::new(&call, &root))));
                    draft.turn.artifacts.tools.insert(call.name);
                }
                draft.messages.extend(answer.texts);
                draft.turn.model = answer.model;
                draft.turn.outcome = if answer.goes_on { TurnEnd::Interrupted } else { TurnEnd::Completed };
                if let Some((input, output)) = answer.tokens {
                    let counted = self.usage.insert(answer.id.clone(), Tokens { input, output });
                    draft.turn.message_ids.extend(counted.is_none().then_some(answer.id));
                    let (counted, total) = (counted.unwrap_or_default(), draft.turn.tokens.get_or_insert_default());
                    total.input = (total.input - counted.input).saturating_add(input);
                    total.output = (total.output - counted.output).saturating_add(output);
                }
            }
            Row::Failure => draft.turn.outcome = TurnEnd::Failed,
            Row::Other => {}
        }
    }
}

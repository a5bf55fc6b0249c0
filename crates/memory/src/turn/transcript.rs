//! Transcripts, as turns.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::mem;
use std::path::{Path, PathBuf};

use alfred_base::text;
use alfred_protocol::ToolResult;
use alfred_protocol::transcript::{Answer, Aside, CallEnd, CallResult, NewRowReader, Row};
use foldhash::HashMap;

use super::buffer::Origin;
use super::call::{ToolUse, aside};
use super::conclusion::{conclude, request_for_secret, without_requested_secret};
use super::{Draft, Prompt};
use crate::memory::{Tokens, TurnEnd};

/// How far into a transcript one turn is followed.
const LONGEST_TURN: u64 = 256 << 20;

/// Gathers turns from rows. The first turn holds what comes before any prompt.
#[derive(Default)]
pub(crate) struct Reader {
    ended: Vec<Draft>,
    draft: Draft,
    limit: usize,
    /// Where paths are relative to. Unless it is given, it is where the conversation starts.
    root: Option<PathBuf>,
    running: HashMap<String, ToolUse>,
    /// A response takes several rows, which each repeat its usage.
    usage: HashMap<String, Tokens>,
    /// The id and the text of the last response, while no call has followed it.
    last_words: (String, String),
    /// What the user has typed, and the model not yet got.
    queued: Vec<String>,
}

/// What the transcript has of the turn that started at `origin`.
pub(super) fn turn_of(origin: &Origin, prompt: &str, limit: usize, new_reader: NewRowReader) -> Option<Draft> {
    let (path, start) = origin.transcript.as_ref().filter(|(path, _)| path.is_file())?;
    let mut file = File::open(path).ok()?;
    file.seek(SeekFrom::Start(*start)).ok()?;
    let mut reader = Reader::new(origin.root.as_deref().map(Path::new), limit);
    let mut rows = new_reader(path);
    for line in BufReader::new(file.take(LONGEST_TURN)).split(b'\n').map_while(Result::ok) {
        rows.read(&text::decode(&line), &mut |row| reader.read(row));
    }
    let mut turns = reader.into_turns();
    let by_id = turns.iter().position(|draft| !origin.prompt_id.is_empty() && draft.turn.prompt_id == origin.prompt_id);
    let place =
        by_id.filter(|_| !prompt.is_empty()).or_else(|| turns.iter().position(|draft| draft.turn.prompt == prompt));
    Some(turns.swap_remove(place.unwrap_or(0)))
}

impl Reader {
    pub(crate) fn new(root: Option<&Path>, limit: usize) -> Self {
        Self { limit, root: root.map(Path::to_owned), ..Self::default() }
    }

    /// The turns that have a prompt. A slash command that got no answer was one for the client itself.
    pub(crate) fn finish(self) -> impl Iterator<Item = Draft> {
        let is_clients = |draft: &Draft| {
            draft.turn.prompt.starts_with('/') && draft.turn.model.is_none() && draft.messages.is_empty()
        };
        self.into_turns().into_iter().filter(move |draft| !draft.turn.prompt.is_empty() && !is_clients(draft))
    }

    fn into_turns(mut self) -> Vec<Draft> {
        self.begin(Draft::default());
        self.ended
    }

    pub(crate) fn read(&mut self, row: Row<'_>) {
        match row {
            Row::User { results, prompt, session, prompt_id, time } => {
                results.into_iter().for_each(|result| self.read_result(result));
                let Some(prompt) = prompt else { return };
                // A turn that is not to be kept has no prompt, and still takes its answer with it.
                let mut draft = Draft { session, time, ..Draft::default() };
                draft.turn.prompt_id = prompt_id;
                if let alfred_protocol::Prompt::Typed(typed) = prompt {
                    self.queued.retain(|queued| !typed.contains(queued.trim()));
                    let question = self.draft.messages.last().and_then(|last| request_for_secret(&super::clean(last)));
                    let cleared = question.and_then(|question| without_requested_secret(&question, &typed));
                    draft.set_prompt(
                        Prompt::new(cleared.as_deref().unwrap_or(&typed), self.limit / 2).unwrap_or_default(),
                    );
                }
                self.begin(draft);
            }
            Row::Answer(answer) => self.read_answer(answer),
            Row::Aside(Aside::Told(typed)) => self.draft.add_remark(aside(&typed)),
            // A slash command waits for the turn's end.
            Row::Aside(Aside::Queued(typed)) => self.queued.extend(Some(typed).filter(|it| !it.starts_with('/'))),
            Row::Aside(Aside::QueueTold) => {
                self.queued.drain(..).for_each(|typed| self.draft.add_remark(aside(&typed)))
            }
            Row::Aside(Aside::QueueDropped) => self.queued.clear(),
            Row::Failure => self.draft.turn.outcome = TurnEnd::Failed,
            Row::Other => {}
        }
    }

    fn begin(&mut self, next: Draft) {
        self.conclude();
        self.ended.push(mem::replace(&mut self.draft, next));
        self.usage.clear();
    }

    fn conclude(&mut self) {
        conclude(&mut self.draft.turn, &mem::take(&mut self.last_words).1);
    }

    fn read_result(&mut self, result: CallResult) {
        // The user's words count even if the call's own row is missing.
        let tool = self.running.remove(&result.id);
        for remark in &result.remarks {
            self.draft.add_remark(tool.clone().unwrap_or_default().remark(remark));
        }
        if let Some(tool) = tool.filter(|_| result.end != CallEnd::Rejected) {
            let (error, printed) =
                if result.end == CallEnd::Failed { (Some(result.text), None) } else { (None, Some(result.text)) };
            let root = self.root.as_deref().unwrap_or(Path::new(""));
            self.draft.add_tool(tool.ended(&ToolResult { error, printed, ..ToolResult::default() }, root));
        }
    }

    fn read_answer(&mut self, answer: Answer<'_>) {
        if answer.goes_on && (answer.id == self.last_words.0 || answer.id.is_empty()) {
            self.last_words.1.clear();
        }
        if answer.id != self.last_words.0 {
            self.conclude();
            self.last_words.0.clone_from(&answer.id);
        }
        for text in answer.texts.iter().filter(|_| !answer.goes_on) {
            self.last_words.1 += &format!("{text}\n\n");
        }
        self.root = self.root.take().or(answer.cwd);
        let (draft, root) = (&mut self.draft, self.root.clone().unwrap_or_default());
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
}

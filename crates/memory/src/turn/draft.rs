//! A turn while its parts are being gathered, from a buffer or from a transcript.

use alfred_base::text;
use jiff::Timestamp;

use super::call::ToolUse;
use super::conclusion::conclude;
use super::{Prompt, Shell, clean, fixes, quality};
use crate::hash::short_id;
use crate::memory::{CodeBlock, Memory, Remark, Source, Turn, TurnEnd};

/// Room for what stands between prompt and answer, and for the mark of a cut.
const SEPARATORS: usize = 8;
const MOST_FAILURES: usize = 10;
const MOST_REMARKS: usize = 100;
const MOST_FILES: usize = 200;
const MOST_CODE_BLOCKS: usize = 20;
/// The whole of a block is in the answer.
const CODE_BLOCK_LENGTH: usize = 2000;

#[derive(Clone, Debug, Default)]
pub(crate) struct Draft {
    pub(crate) session: String,
    pub(crate) time: Timestamp,
    /// Its `answer` and `quality` are filled in at the end.
    pub(crate) turn: Turn,
    /// The texts of the answer, in order.
    pub(crate) messages: Vec<String>,
    /// Its commands and edits, in order.
    pub(super) calls: Vec<ToolUse>,
}

impl Draft {
    /// Takes up a stored turn, to add what came after it.
    pub(crate) fn reopen(memory: Memory) -> Self {
        let mut turn = memory.turn.unwrap_or_default();
        let messages = vec![std::mem::take(&mut turn.answer)];
        Self { session: memory.session, time: memory.time, messages, turn, calls: Vec::new() }
    }

    pub(super) fn set_prompt(&mut self, prompt: Prompt) {
        self.turn.prompt = prompt.text;
        self.turn.priority = prompt.priority;
        self.turn.artifacts.files_mentioned = prompt.files;
        self.turn.artifacts.code_references = prompt.code_references;
    }

    pub(super) fn add_tool(&mut self, tool: ToolUse) {
        let artifacts = &mut self.turn.artifacts;
        match &tool.error {
            Some(error) if artifacts.failures.len() < MOST_FAILURES => {
                artifacts.failures.insert(format!("{}: {error}", tool.name));
            }
            Some(_) => {}
            None => artifacts.files_changed.extend(tool.files().cloned()),
        }
        artifacts.tools.insert(tool.name.clone());
        if tool.command.is_some() || tool.files().next().is_some() {
            self.calls.push(tool);
        }
    }

    /// An event and the transcript may each tell of it.
    pub(super) fn add_remark(&mut self, remark: Remark) {
        let remarks = &mut self.turn.remarks;
        if !remark.text.is_empty() && remarks.len() < MOST_REMARKS && !remarks.contains(&remark) {
            remarks.push(remark);
        }
    }

    /// Adds what `other` knows of the same turn. Adding it twice changes nothing.
    pub(crate) fn absorb(&mut self, other: Self) {
        let known = self.messages.join("\n\n");
        self.messages.extend(other.messages.into_iter().filter(|text| !known.contains(&clean(text))));
        // Only events tell of a subagent's calls, and only the transcript of those that hooks have missed.
        if other.calls.len() > self.calls.len() {
            self.calls = other.calls;
        }
        let mut other = other.turn;
        other.remarks.drain(..).for_each(|remark| self.add_remark(remark));
        let turn = &mut self.turn;
        conclude(turn, &other.conclusion);
        for id in other.message_ids {
            if !turn.message_ids.contains(&id) {
                turn.message_ids.push(id);
            }
        }
        turn.artifacts.tools.extend(other.artifacts.tools);
        turn.artifacts.files_changed.extend(other.artifacts.files_changed);
        turn.artifacts.failures.extend(other.artifacts.failures);
        turn.model = turn.model.take().or(other.model);
        turn.tokens = turn.tokens.or(other.tokens);
        turn.checkpoint = turn.checkpoint.take().or(other.checkpoint);
        if other.outcome == TurnEnd::Completed {
            turn.outcome = TurnEnd::Completed;
        }
    }

    pub(crate) fn id(&self) -> String {
        turn_id(&self.session, &self.turn.prompt_id, &self.turn.prompt)
    }

    /// The memory, whose prompt, remarks and answer together have at most `limit` bytes.
    pub(crate) fn finish(mut self, source: Source, limit: usize, shell: &dyn Shell) -> Memory {
        let id = self.id();
        self.messages.retain(|message| !message.trim().is_empty());
        // Cleared once more as a whole, for secrets that no one piece gave away.
        let answer = clean(&self.messages.iter().map(|message| message.trim_end()).collect::<Vec<_>>().join("\n\n"));
        for fix in fixes::of(&self, &answer, shell) {
            self.turn.fixes.retain(|earlier| earlier.errors != fix.errors);
            self.turn.fixes.push(fix);
        }
        let Self { session, time, mut turn, .. } = self;
        turn.fixes.truncate(MOST_FAILURES);
        let mut room = limit.saturating_sub(turn.prompt.len() + SEPARATORS);
        turn.remarks.retain(|remark| {
            let left = room.checked_sub(remark.about.len() + remark.text.len() + 2 * SEPARATORS);
            left.inspect(|left| room = *left).is_some()
        });
        turn.answer = text::clip(&answer, room).into_owned();
        turn.artifacts.code_blocks = code_blocks(&turn.answer);
        turn.artifacts.files_changed = turn.artifacts.files_changed.into_iter().take(MOST_FILES).collect();
        turn.quality = quality::assess(&turn);
        turn.conclusion = text::clip(&turn.conclusion, turn.answer.len()).into_owned();
        let conclusion = text::one_line(&turn.conclusion, 140);
        let summary =
            [text::one_line(&turn.prompt, 100), conclusion].join(" → ").trim_end_matches([' ', '→']).to_owned();
        let languages = turn.artifacts.code_blocks.iter().map(|block| block.language.clone());
        let tags = languages.filter(|language| !language.is_empty()).chain(kinds_of_work(&turn.prompt)).collect();
        Memory { id, session, time, summary, source, tags, turn: Some(turn), ..Memory::default() }.completed()
    }
}

/// The text is part of it for clients that give no prompt id.
pub(crate) fn turn_id(session: &str, prompt_id: &str, prompt: &str) -> String {
    short_id(&[session, prompt_id, prompt])
}

fn kinds_of_work(prompt: &str) -> Vec<String> {
    const KINDS: &[(&str, &[&str])] = &[
        ("bug", &["fix", "fixes", "bug", "bugs", "crash", "crashes", "broken", "fails", "failing", "error"]),
        ("test", &["test", "tests"]),
        ("refactor", &["refactor", "rename", "simplify"]),
        ("docs", &["document", "docs", "documentation", "readme"]),
        ("performance", &["slow", "faster", "latency", "optimize", "optimise"]),
        ("security", &["security", "vulnerability", "cve"]),
        ("release", &["deploy", "release", "publish"]),
        ("feature", &["implement", "feature"]),
    ];
    let start = prompt[..prompt.floor_char_boundary(500)].to_ascii_lowercase();
    let says_any =
        |cues: &[&str]| start.split(|letter: char| !letter.is_alphanumeric()).any(|word| cues.contains(&word));
    KINDS.iter().filter(|(_, cues)| says_any(cues)).map(|&(kind, _)| kind.to_owned()).collect()
}

/// The fenced blocks of Markdown text. One that is never closed runs to the end.
fn code_blocks(answer: &str) -> Vec<CodeBlock> {
    let mut blocks = Vec::new();
    let mut lines = answer.lines();
    while let Some(line) = lines.next().filter(|_| blocks.len() < MOST_CODE_BLOCKS) {
        let line = line.trim();
        let info = line.trim_start_matches(['`', '~']);
        let fence = &line[..line.len() - info.len()];
        if fence.len() < 3 || info.contains('`') {
            continue;
        }
        let is_closing = |line: &str| line.starts_with(fence) && line.trim_matches(['`', '~']).is_empty();
        let code = lines.by_ref().take_while(|line| !is_closing(line.trim())).collect::<Vec<_>>().join("\n");
        let language = info.trim().split([' ', ',', '{', ':']).next().unwrap_or_default();
        blocks.push(CodeBlock {
            language: text::one_line(language, 30).to_lowercase(),
            code: text::clip(&code, CODE_BLOCK_LENGTH).into_owned(),
        });
    }
    blocks
}

#[cfg(test)]
mod tests {
    #[test]
    fn fences_nest_and_may_stay_open() {
        let blocks =
            super::code_blocks("See ```x```:\n````md\n```sh\nls\n```\n````\ntext\n  ```Rust,ignore\nfn a() {}");
        let found: Vec<_> = blocks.iter().map(|block| (block.language.as_str(), block.code.as_str())).collect();
        assert_eq!(found, [("md", "```sh\nls\n```"), ("rust", "fn a() {}")]);
    }
}

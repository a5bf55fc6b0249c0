//! What the agent did, turn by turn, in all of a repository's working trees: for the commands, the MCP tools and the pages.

mod prompts;
mod reverting;
mod trees;
mod turn;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alfred_base::text;
use alfred_core::checkpoint::{AgentDiff, Binaries, Selection, TurnFilter};
use anyhow::{Result, bail};
use jiff::Timestamp;
pub use reverting::Reverted;
use serde::Serialize;
pub use turn::{Recalled, Status, Step, Turn, short_session};

use crate::run::Run;

/// Which of the agent's changes are meant.
#[derive(Clone, Debug, Default)]
pub struct Subject<'a> {
    /// The id of a turn or a step, or a checkpoint's name or label.
    pub name: Option<&'a str>,
    pub since: Option<Timestamp>,
}

/// A line of a file, and who wrote it.
#[derive(Clone, Debug, Serialize)]
pub struct BlamedLine {
    pub line: usize,
    pub author: Author,
    pub turn: Option<String>,
    pub step: Option<String>,
    pub session: Option<String>,
    pub time: Option<Timestamp>,
    pub prompt: Option<String>,
    /// Empty if git ignores the file.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Author {
    Agent,
    /// It changed during the step, by the agent's doing or by somebody else's.
    Doubtful,
    /// Also for a line that is older than all checkpoints.
    You,
}

impl Run {
    /// Newest first. The paths of `filter` are absolute. Turns without a step are there only if they were given memories.
    pub fn history(&self, filter: &TurnFilter) -> Result<Vec<Turn>> {
        let (trees, mut turns) = (self.trees(), BTreeMap::<String, Turn>::new());
        for tree in &trees {
            let checkpoints = self.settled_checkpoints_of(tree);
            let paths = tree.own_paths(&self.project, &filter.paths);
            for report in checkpoints.turns(&TurnFilter { paths, ..filter.clone() })? {
                let first = &report.calls[0].checkpoint;
                let new = || Turn::new(&first.client, &first.session, &first.prompt, first.time);
                turns.entry(first.turn_id()).or_insert_with(new).add(report, tree.worktree.as_deref());
            }
        }
        let mut turns = Vec::from_iter(turns.into_values());
        self.add_what_was_said(&trees, &mut turns, Some(filter).filter(|filter| filter.paths.is_empty()))?;
        turns.sort_by_key(|turn| std::cmp::Reverse(turn.time));
        turns.truncate(filter.limit.unwrap_or(usize::MAX));
        self.add_recalled_texts(&mut turns);
        Ok(turns)
    }

    /// Changes whenever the history may have.
    pub fn history_version(&self) -> u64 {
        self.trees().iter().map(|tree| self.checkpoints_of(tree).journal_length()).sum()
    }

    /// By default, the last turn that changed a file: of the conversation that asks, if it has one.
    pub fn select(&self, subject: &Subject<'_>) -> Result<Option<Selection>> {
        let Some(name) = subject.name else {
            let own = self.environment.agent.session.as_deref();
            return Ok(match subject.since {
                Some(since) => Some(Selection::Since(since)),
                None if own.is_some()
                    && let Some(turn) = self.last_turn(own, &[])? =>
                {
                    Some(Selection::Turn(turn))
                }
                None => self.last_turn(None, &[])?.map(Selection::Turn),
            });
        };
        match self.selection_named(name, false)? {
            None => bail!(
                "no turn, step or checkpoint is named {}; `alfred-hooks history --steps` lists their ids",
                text::one_line(name, 100)
            ),
            found => Ok(found),
        }
    }

    /// `None` if nothing has that name, and an error if several things do.
    pub fn selection_named(&self, name: &str, whole_turn: bool) -> Result<Option<Selection>> {
        let mut found = Vec::new();
        for tree in self.trees() {
            for selection in self.checkpoints_of(&tree).selections_named(name, whole_turn)? {
                found.extend((!found.contains(&selection)).then_some(selection));
            }
        }
        if found.len() > 1 {
            bail!("several turns and steps have an id that starts with {}; give more of it", name.trim());
        }
        Ok(found.pop())
    }

    /// The id of the newest turn that changed a file, at or beneath the absolute `paths` if there are any.
    pub fn last_turn(&self, session: Option<&str>, paths: &[PathBuf]) -> Result<Option<String>> {
        let mut last = None;
        for tree in self.trees() {
            last = last.max(
                self.settled_checkpoints_of(&tree)
                    .last_changing_turn(session, &tree.own_paths(&self.project, paths))?,
            );
        }
        Ok(last.map(|(_, turn)| turn))
    }

    /// The changes of `selection` in each working tree that has any, with its root if that is not the project's.
    /// `paths` are absolute, and those of the result start at the project's root if they lie beneath it.
    pub fn agent_diffs(
        &self,
        selection: &Selection,
        paths: &[PathBuf],
        binaries: Binaries,
    ) -> Result<Vec<(Option<PathBuf>, AgentDiff)>> {
        let mut diffs = Vec::new();
        for tree in self.trees() {
            let diff = self.settled_checkpoints_of(&tree).agent_patches(
                selection,
                &tree.own_paths(&self.project, paths),
                tree.place(&self.project),
                binaries,
            )?;
            if !(diff.patches.is_empty() && diff.doubtful.is_empty() && diff.unfinished.is_empty()) {
                diffs.push((tree.worktree, diff));
            }
        }
        Ok(diffs)
    }

    /// `path` is absolute, and may lie in a worktree.
    pub fn blame(&self, path: &Path) -> Result<Vec<BlamedLine>> {
        let trees = self.trees();
        let has_it =
            |tree: &&trees::Tree| tree.worktree.as_ref().is_some_and(|root| !tree.is_gone && path.starts_with(root));
        let blame = self.settled_checkpoints_of(trees.iter().find(has_it).unwrap_or(&trees[0])).blame(path)?;
        let authors = || blame.lines.iter().filter_map(|line| Some(&blame.calls[line.call?].0));
        let prompts = self.prompts_of(authors());
        let line = |(at, line): (usize, &alfred_core::checkpoint::BlamedLine)| {
            let call = line.call.map(|call| &blame.calls[call]);
            let turn = call.map(|(call, _)| call.turn_id());
            BlamedLine {
                line: at + 1,
                author: call.map_or(
                    Author::You,
                    |(_, is_doubtful)| if *is_doubtful { Author::Doubtful } else { Author::Agent },
                ),
                step: call.map(|(call, _)| call.id.clone()),
                session: call.map(|(call, _)| call.session.clone()),
                time: call.map(|(call, _)| call.time),
                prompt: turn.as_ref().and_then(|turn| Some(prompts.get(turn)?.prompt.clone())),
                turn,
                text: text::decode(&line.text).into_owned(),
            }
        };
        Ok(blame.lines.iter().enumerate().map(line).collect())
    }
}

/// What somebody who reads `diff` has to know beside its patches.
pub fn caveats(worktree: Option<&Path>, diff: &AgentDiff) -> Vec<String> {
    let names = |paths: &mut dyn Iterator<Item = &PathBuf>| {
        text::list(&Vec::from_iter(paths.map(|path| text::one_line(&path.to_string_lossy(), 200))), 5)
    };
    let parts = [
        worktree.map(|root| {
            format!(
                "{} changed in the worktree {}",
                text::count(diff.patches.len(), "file"),
                names(&mut [root.to_owned()].iter())
            )
        }),
        (!diff.unfinished.is_empty())
            .then(|| format!("step {} has not ended, so its changes are not shown", text::list(&diff.unfinished, 5))),
        (!diff.doubtful.is_empty()).then(|| {
            format!(
                "not shown, as it may be somebody else's: a change to {}",
                names(&mut diff.doubtful.iter().map(|file| &file.path))
            )
        }),
        (!diff.undone_files.is_empty()).then(|| format!("undone since: {}", names(&mut diff.undone_files.iter()))),
        (!diff.undone_hunks.is_empty()).then(|| "some of its hunks have been undone since".to_owned()),
    ];
    parts.into_iter().flatten().collect()
}

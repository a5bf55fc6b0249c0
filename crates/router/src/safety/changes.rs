//! What the agent has changed as of one event, for chains, and the record of what their steps then do to those files.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use alfred_base::files;
use alfred_base::state_file::{StateFile, file_name};
use alfred_chain::OwnProgram;
use alfred_core::Project;
use alfred_core::changed_files::{ChangedFile, ChangedFiles};
use alfred_core::checkpoint::{Call, Changed, Checkpoints, Span, Unformatted};
use alfred_protocol::{Event, EventName, ToolAction, ToolCall};
use anyhow::Result;
use jiff::Timestamp;
use once_cell::sync::OnceCell;

use super::{analysis, worktrees};
use crate::progress::EndedCall;
use crate::run::Run;

/// After this long the changes count as unknown, which leaves the chains time to run.
const TIMEOUT: Duration = Duration::from_secs(2);

/// After a tool call they are that call's, and otherwise the subagent's or the turn's.
/// Nothing is read until it is asked for.
pub(crate) struct Changes<'a> {
    run: &'a Run,
    event: &'a Event<'a>,
    recorded: OnceCell<Result<Vec<(Project, Changed)>>>,
    files: OnceCell<ChangedFiles>,
    /// How many steps that may format are running, and the files of each tree as the first of them found them.
    formatters: Mutex<(usize, Vec<(Project, Unformatted)>)>,
}

impl<'a> Changes<'a> {
    pub(crate) fn new(run: &'a Run, event: &'a Event<'a>) -> Self {
        Self { run, event, recorded: OnceCell::new(), files: OnceCell::new(), formatters: Mutex::default() }
    }

    pub(crate) fn files(&self) -> &ChangedFiles {
        self.files.get_or_init(|| {
            let recorded = match self.recorded() {
                Ok(recorded) => recorded,
                Err(error) => return ChangedFiles::unknown(format!("the checkpoints cannot be read ({error:#})")),
            };
            let mut files = Vec::new();
            for (Project { root, .. }, changed) in recorded {
                for (paths, is_certain) in [(&changed.files, true), (&changed.unsure, false)] {
                    let file = |path: &PathBuf| ChangedFile { root: root.clone(), path: path.clone(), is_certain };
                    files.extend(paths.iter().map(file));
                }
            }
            if let Some(part) = self.event.file().filter(|_| self.event.is_part).map(files::resolve) {
                files.retain(|file| file.absolute() == part);
            }
            // A worktree inside the project is seen from both.
            files.sort_by_cached_key(|file| (file.absolute(), !file.is_certain, file.path.clone()));
            files.dedup_by_key(|file| file.absolute());
            let is_complete = recorded.iter().all(|(_, changed)| changed.is_complete);
            let unfinished = (!is_complete).then(|| "a step is still running, or was not saved in full".to_owned());
            match self.ended_tool() {
                Some(tool) if recorded.is_empty() => self.of_unrecorded(tool),
                Some(_) => ChangedFiles { files, unknown: unfinished },
                None => ChangedFiles { files, unknown: self.gap_in_turn().or(unfinished) },
            }
        })
    }

    fn ended_tool(&self) -> Option<&ToolCall<'_>> {
        self.event.tool.as_ref().filter(|_| self.event.name.follows_tool())
    }

    fn checkpoints<'p>(&'p self, project: &'p Project, deadline: Instant) -> Checkpoints<'p> {
        Checkpoints::new(&self.run.environment, project, &self.run.settings().checkpoints).until(deadline)
    }

    /// What the journals say, by working tree, of the files inside those trees.
    fn recorded(&self) -> &Result<Vec<(Project, Changed)>> {
        self.recorded.get_or_init(|| {
            let (Self { run, event, .. }, mut found) = (self, Vec::new());
            let deadline = run.deadline().min(Instant::now() + TIMEOUT);
            let mut look = |tree: Project, span: Span<'_>| -> Result<()> {
                let changed = self.checkpoints(&tree, deadline).changed_in(span)?;
                found.extend(changed.map(|changed| (tree, changed)));
                Ok(())
            };
            if self.ended_tool().is_some() {
                for EndedCall { root, id } in run.progress.ended_calls() {
                    look(Project::at(&run.environment, &root), Span::Call(&id))?;
                }
            } else if let Some(prompt) = &event.prompt_id {
                let (session, earlier) = (&*event.session_id, self.earlier_stop(prompt)?);
                let span = match &event.agent_id {
                    Some(id) => Span::Subagent { session, id },
                    None => {
                        Span::Turn { session, prompt, late: earlier.as_ref().map(|(prompt, time)| (&**prompt, *time)) }
                    }
                };
                for tree in std::iter::once(run.project.clone()).chain(worktrees::other_trees(run, event)) {
                    look(tree, span)?;
                }
            }
            for (_, Changed { files, unsure, .. }) in &mut found {
                [files, unsure].into_iter().for_each(|paths| paths.retain(|path| path.is_relative()));
            }
            Ok(found)
        })
    }

    /// The turn before this one, and when it stopped. What its subagents did after that, in the background, has
    /// been before no Stop chain yet.
    fn earlier_stop(&self, prompt: &str) -> Result<Option<(String, Timestamp)>> {
        if self.event.name != EventName::Stop {
            return Ok(None);
        }
        StateFile(worktrees::home_session(self.run, self.event).folder.join("stops.json")).update(
            |stops: &mut Vec<(String, Timestamp)>| {
                let earlier = stops.drain(..).rfind(|(stopped, _)| stopped != prompt);
                stops.extend(earlier.clone().into_iter().chain([(prompt.to_owned(), Timestamp::now())]));
                earlier
            },
        )
    }

    /// A call without a checkpoint says what it changed only if it reads or edits.
    fn of_unrecorded(&self, tool: &ToolCall<'_>) -> ChangedFiles {
        let (cwd, root) = (self.run.cwd(self.event), &self.run.project.root);
        if tool.action == ToolAction::Edit {
            let file = |path| {
                let path = files::resolve(&cwd.join(path)).strip_prefix(root).ok()?.to_owned();
                Some(ChangedFile { root: root.clone(), path, is_certain: true })
            };
            ChangedFiles { files: tool.paths().filter_map(file).collect(), unknown: None }
        } else if analysis::of(self.run, self.event, tool).only_reads {
            ChangedFiles::default()
        } else {
            ChangedFiles::unknown("the call has no checkpoint")
        }
    }

    fn gap_in_turn(&self) -> Option<String> {
        let cause = match () {
            () if self.event.prompt_id.is_none() => "the input names no turn",
            () if !self.run.settings().checkpoints.enabled => "checkpoints are switched off",
            () if unsaved_mark(self.run, self.event).exists() => "a step of this turn has no checkpoint",
            () => return None,
        };
        Some(cause.to_owned())
    }

    /// Does the `work` of running `program`. What that does to the agent's files becomes the agent's work, unless it
    /// is as likely to be the user's: during a check, or while something runs for long that was not given the files.
    pub(crate) fn watch(&self, program: &OwnProgram<'_>, work: &mut dyn FnMut()) {
        use EventName::{PostToolBatch, Stop, SubagentStop};
        let Self { run, event, .. } = self;
        let follows_work = event.name.follows_tool() || matches!(event.name, PostToolBatch | Stop | SubagentStop);
        let recorded = (follows_work || program.takes_files).then(|| self.recorded().as_ref().ok()).flatten();
        let trees: Vec<_> = recorded.into_iter().flatten().filter(|(_, changed)| !changed.files.is_empty()).collect();
        let only_checks = |command: &String| analysis::of_command(run, command).facts.only_checks;
        if trees.is_empty() || program.command.as_ref().is_some_and(only_checks) {
            return work();
        }
        let lock = || self.formatters.lock().unwrap_or_else(PoisonError::into_inner);
        let report = |error: &anyhow::Error| run.trace().fault(&format!("checkpoint: {error:#}"));

        let mut formatters = lock();
        if formatters.0 == 0 {
            let save = |(tree, changed): &(Project, Changed)| {
                let saved = self.checkpoints(tree, run.deadline()).before_formatter(&changed.files);
                Some((tree.clone(), saved.inspect_err(report).ok()?))
            };
            formatters.1 = trees.into_iter().filter_map(save).collect();
        }
        formatters.0 += 1;
        drop(formatters);

        work();

        let step = Call { summary: program.step, ..run.call_on(event, Default::default()) };
        let mut formatters = lock();
        formatters.0 -= 1;
        for (tree, before) in formatters.1.iter_mut().filter(|(_, before)| program.takes_files || before.is_recent()) {
            let checkpoints = self.checkpoints(tree, run.deadline());
            let _ = checkpoints.after_formatter(before, &step).inspect_err(report);
        }
    }
}

/// Notes that a call of this turn may write and has no checkpoint. If that fails, so does reading the store.
pub(super) fn note_unsaved(run: &Run, event: &Event<'_>) {
    if run.settings().checkpoints.enabled {
        let _ = files::append_private(&unsaved_mark(run, event), b"");
    }
}

fn unsaved_mark(run: &Run, event: &Event<'_>) -> PathBuf {
    let name = file_name(&format!("unsaved-{}", event.prompt_id.as_deref().unwrap_or_default()));
    worktrees::home_session(run, event).folder.join(name).with_extension("")
}

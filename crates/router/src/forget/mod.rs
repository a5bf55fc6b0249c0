//! Forgets memories, with the copies that other features have kept of them.

mod lines;
mod traces;

use alfred_base::activity;
use alfred_chain::Runs;
use alfred_clients::PARSE_SCRIPT_INPUT;
use alfred_core::checkpoint::{Checkpoint, Checkpoints};
use alfred_core::project::known_projects;
use alfred_core::{Project, log_file};
use alfred_memory::{Asker, Memory};
use anyhow::{Context, Result};
use lines::Lines;
use traces::Traces;

use crate::run::Run;

impl Run {
    /// Removes these memories from the disk, in every worktree. If an id is unknown, it fails and removes none.
    pub fn forget(&self, ids: &[String], asker: Asker) -> Result<Vec<Memory>> {
        self.memories().forget(ids, asker, &|forgotten| self.clear_traces(forgotten))
    }

    /// Clears the logs of memories that are being forgotten, or whose text is being replaced.
    pub fn clear_traces(&self, forgotten: &[Memory]) -> Result<()> {
        let mut projects = self.project.with_related(&self.environment);
        if forgotten.iter().any(|memory| memory.user) {
            let mut others = known_projects(&self.environment);
            others.retain(|(_, state)| projects.iter().all(|project| project.state != *state));
            projects.extend(others.into_iter().map(|(root, state)| Project { root, state, ..self.project.clone() }));
        }
        // A refused call's command waits there for an hour, and the agent can have it refused again.
        if !forgotten.is_empty() {
            crate::safety::passes::remove_older_than(&self.environment, Default::default());
        }
        let traces = Traces::of(forgotten);
        projects.iter().try_for_each(|project| self.scrub(project, &traces))
    }

    fn scrub(&self, project: &Project, traces: &Traces<'_>) -> Result<()> {
        let is_forgotten = |input: &str| {
            let event = PARSE_SCRIPT_INPUT(Default::default(), input).ok();
            let (session, turn) = event.map(|event| (event.session_id, event.prompt_id)).unwrap_or_default();
            traces.is_in(&session, &turn.unwrap_or_default(), input)
        };
        // This needs the activity log's texts, and so comes before they go.
        let mut lines = Lines::read(project, traces)?;
        Runs::new(&project.state)
            .forget_inputs(is_forgotten)
            .and_then(|()| Ok(log_file::remove_lines(project, |line| lines.take(line))?))
            .context("cannot clear the chains' logs")?;

        activity::scrub(&project.state, traces.since, |record, item, text| traces.is_in_item(record, item, text))
            .context("cannot clear the log")?;

        let is_forgotten = |Checkpoint { session, prompt, summary, .. }: &Checkpoint| {
            !summary.is_empty() && traces.is_in(session, prompt, summary)
        };
        let checkpoints = Checkpoints::new(&self.environment, project, &self.settings().checkpoints);
        checkpoints.scrub(traces.since, is_forgotten).context("cannot clear the checkpoints' log")
    }
}

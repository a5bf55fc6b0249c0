//! A program with no hooks, whose whole run is one turn.

use std::time::{Duration, Instant};

use alfred_base::activity::names;
use alfred_core::checkpoint::{Call, Ending, Facts, Operation, Overlap, Shortfall, Target, Unheld, turn_id};
use alfred_protocol::{Event, EventName};
use anyhow::{Result, bail, ensure};
use jiff::Timestamp;

use crate::run::Run;

/// Stands for the client in the stores.
const CLIENT: &str = "run";
/// A step that is open for much longer is taken to have been killed.
const LONGEST_STEP: Duration = Duration::from_secs(600);

pub struct WholeRun<'a> {
    run: &'a Run,
    command: String,
    session: String,
    /// The open one, and when it began.
    step: (String, Instant),
    /// What checkpoints leave out.
    pub shortfalls: Vec<Shortfall>,
    lost: Vec<Unheld>,
}

impl<'a> WholeRun<'a> {
    /// Saves the project before `command` starts.
    pub fn begin(run: &'a Run, command: String) -> Result<Self> {
        ensure!(run.settings().checkpoints.enabled, "checkpoints are switched off; set checkpoints.enabled to true");
        if let Some(refusal) = run.checkpoints().refusal() {
            bail!("{refusal}");
        }
        if run.checkpoints().is_maintenance_due() {
            run.checkpoints().maintain()?;
        }
        let session = turn_id(&std::process::id().to_string(), &Timestamp::now().to_string());
        let mut whole = Self {
            run,
            command,
            session,
            step: (String::new(), Instant::now()),
            shortfalls: Vec::new(),
            lost: Vec::new(),
        };
        whole.open_step()?;
        let event = Event { session_id: whole.session.clone(), prompt_id: Some(CLIENT.into()), ..Event::default() };
        run.trace().note(names::CLIENT, CLIENT);
        run.trace().note(names::PROMPT, &whole.command);
        run.record(EventName::UserPromptSubmit.as_str(), Some(&event), Instant::now());
        Ok(whole)
    }

    /// To be called now and then while the program runs.
    pub fn keep_up(&mut self) -> Result<()> {
        if self.step.1.elapsed() < LONGEST_STEP {
            return Ok(());
        }
        self.step.1 = Instant::now();
        let earlier = self.step.0.clone();
        self.open_step().and_then(|()| self.close(&earlier))
    }

    /// Returns the turn's id, and what it destroyed that was not held.
    pub fn end(mut self) -> Result<(String, Vec<Unheld>)> {
        self.close(&self.step.0.clone())?;
        Ok((turn_id(&self.session, CLIENT), self.lost))
    }

    fn open_step(&mut self) -> Result<()> {
        let call = Call {
            operation: Operation::Command,
            client: CLIENT,
            session: &self.session,
            prompt: CLIENT,
            tool: "Bash",
            summary: &self.command,
            facts: Facts { overlap: Overlap::Any, ..Facts::default() },
            ..Call::default()
        };
        let taken = self.run.checkpoints().begin(&call, &Target { whole_project: true, ..Target::default() })?;
        if !taken.coverage.is_complete {
            self.run.checkpoints().close(&taken.checkpoint.id, Ending::Denied, false)?;
            bail!("the checkpoint of the project is unfinished; try again, or run `alfred-hooks doctor`");
        }
        (self.step.0, self.shortfalls) = (taken.checkpoint.id, taken.shortfalls);
        Ok(())
    }

    fn close(&mut self, id: &str) -> Result<()> {
        let closed = self.run.checkpoints().close(id, Ending::Reported { started: None }, false)?;
        self.lost.extend(closed.lost);
        if closed.wants_maintenance { self.run.start(crate::run::Job::Checkpoints, &[]) } else { Ok(()) }
    }
}

//! `memory forget`.

use std::collections::BTreeSet;

use alfred_base::text;
use alfred_memory::Asker;
use alfred_router::Run;
use anyhow::{Result, ensure};
use dialoguer::Confirm;
use serde_json::json;

use super::{Invocation, Selection, count};
use crate::terminal;

#[derive(clap::Args)]
pub(in crate::commands) struct Forget {
    /// The memories, unless options pick them
    #[arg(
        value_name = "ID",
        required_unless_present_any = ["tags", "kind", "pinned", "since", "before"],
        conflicts_with = "Selection"
    )]
    ids: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// Do not ask before forgetting what the options pick
    #[arg(long, short)]
    yes: bool,
}

impl Forget {
    pub(super) fn run(self, run: &Run, invocation: &Invocation) -> Result<()> {
        let picked = self.ids.is_empty().then(|| self.pick(run)).transpose()?;
        let forgotten = terminal::with_spinner("Forgetting", || match &picked {
            Some(ids) => self.selection.memories(run).forget_own(ids, Asker::User, &|gone| run.clear_traces(gone)),
            None => run.forget(&self.ids, Asker::User),
        })?;
        let ids = Vec::from_iter(BTreeSet::from_iter(forgotten.iter().map(|memory| memory.id.as_str())));
        let line = match ids.len() {
            0 => "No memory matches.".to_owned(),
            1..=10 => format!("Forgot {}", text::one_line(&ids.join(", "), usize::MAX)),
            many => format!("Forgot {}", count(many)),
        };
        invocation.say(&json!({"forgotten": ids}), line)
    }

    fn pick(&self, run: &Run) -> Result<Vec<String>> {
        let filter = self.selection.filter();
        let ids = self.selection.memories(run).forgettable(&filter)?;
        if !self.selection.user && !run.memories().of_user().list(&filter, 1)?.is_empty() {
            terminal::warning("notes for all projects match too, and stay; --user picks those");
        }
        if !ids.is_empty() && !self.yes && terminal::is_interactive() {
            let question = Confirm::new().with_prompt(format!("Forget {} for good?", count(ids.len())));
            ensure!(question.default(false).wait_for_newline(true).interact()?, "nothing was forgotten");
        }
        Ok(ids)
    }
}

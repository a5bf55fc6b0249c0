//! Keeps memory's mark on the turns whose work the user has taken back.

use std::collections::BTreeSet;

use alfred_core::checkpoint::Reversal;
use anyhow::Result;

use crate::run::Run;

/// Marks or unmarks each turn that `reversal` was about, by what the checkpoints say of it as a whole.
pub(crate) fn mark(run: &Run, reversal: &Reversal) -> Result<()> {
    if reversal.is_dry_run {
        return Ok(());
    }
    let turns = BTreeSet::from_iter(reversal.steps.iter().map(|step| (&step.session, &step.prompt)));
    for (session, prompt) in turns.into_iter().filter(|(_, prompt)| !prompt.is_empty()) {
        run.memories().set_undone(session, prompt, run.checkpoints().turn_undone(session, prompt)?)?;
    }
    Ok(())
}

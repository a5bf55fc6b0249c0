//! Turns what the guard makes of a call into what to save, and a verdict. The hook and `guard explain`
//! both go through here.

use std::path::PathBuf;

use alfred_base::{files, text};
use alfred_core::checkpoint::{Coverage, Gap, Target, Unheld};
use alfred_guard::{Analysis, Decision, NOT_IN_CHECKPOINT, Objection};
use anyhow::Result;
use serde_json::json;

use crate::run::Run;
use crate::settings::{Configuration, PERSONAL_FILE};

/// What becomes of a call.
pub struct Assessment {
    /// Whether a checkpoint is taken before it runs.
    pub has_checkpoint: bool,
    /// What it destroys that the checkpoint does not hold, rebuildable folders included.
    pub unheld: Vec<Unheld>,
    /// Why the checkpoint could not undo it. The guard's own objection is in the analysis.
    pub objection: Option<Objection>,
}

/// Decides on a call, which is an edit of the `edited` files if there are any. `save` takes the
/// checkpoint, or only finds out how well one would hold.
pub fn assess(
    run: &Run,
    analysis: &Analysis,
    edited: &[PathBuf],
    save: impl FnOnce(&Target) -> Result<Coverage>,
) -> Assessment {
    let without_checkpoint = |cause: Option<String>| Assessment {
        has_checkpoint: false,
        unheld: Vec::new(),
        objection: cause.map(|cause| objection(run, &cause)),
    };
    if analysis.only_reads {
        return without_checkpoint(None);
    }
    let target = if edited.is_empty() {
        whole_project(analysis)
    } else {
        Target { whole_project: analysis.destroys_unnamed, ..only_files(edited) }
    };
    let switched_off = (!run.settings().checkpoints.enabled).then(|| "checkpoints are switched off".to_owned());
    if let Some(cause) = switched_off.or_else(|| target.whole_project.then(|| run.checkpoints().refusal())?) {
        return without_checkpoint((analysis.destructive || !analysis.expendable.is_empty()).then_some(cause));
    }
    match save(&target) {
        Ok(coverage) => {
            // The guard has its own rule for what a command destroys outside the project.
            let is_expendable = |unheld: &Unheld| analysis.expendable.iter().any(|path| unheld.path.starts_with(path));
            let cause =
                shortfall(&coverage, |unheld| !edited.is_empty() || unheld.path.is_relative() || is_expendable(unheld));
            Assessment {
                has_checkpoint: true,
                unheld: coverage.unheld,
                objection: cause.map(|cause| objection(run, &cause)),
            }
        }
        Err(error) => {
            run.trace().fault(&format!("checkpoint: {error:#}"));
            let cause = format!(
                "no checkpoint could be taken ({error:#}). Run `alfred-hooks doctor`, or have the user confirm"
            );
            without_checkpoint(Some(cause))
        }
    }
}

fn whole_project(analysis: &Analysis) -> Target {
    let mut files = analysis.outside.clone();
    files.dedup_by(|inner, outer| inner.starts_with(outer));
    Target {
        whole_project: true,
        files,
        destroys: [&analysis.destroys[..], &analysis.elsewhere].concat(),
        discards: analysis.destroys_unnamed && analysis.facts.runs_git,
        overwrites: analysis.overwrites.clone(),
        writes: analysis.writes.clone(),
    }
}

/// The files that an edit reaches, and the symlinks that lead there.
fn only_files(edited: &[PathBuf]) -> Target {
    let reached = |path: PathBuf| path.is_symlink().then(|| files::resolve(&path)).into_iter().chain([path]);
    let files: Vec<PathBuf> = edited.iter().map(|path| files::resolve_folders(path)).flat_map(reached).collect();
    Target { destroys: files.clone(), overwrites: files.clone(), files, ..Target::default() }
}

fn shortfall(coverage: &Coverage, counts: impl Fn(&Unheld) -> bool) -> Option<String> {
    let at_risk: Vec<&Unheld> =
        coverage.unheld.iter().filter(|unheld| unheld.reason.is_risk() && counts(unheld)).collect();
    let named = text::list(&at_risk.iter().map(ToString::to_string).collect::<Vec<_>>(), 3);
    if !coverage.is_complete {
        Some(
            "the checkpoint of the project is unfinished. Try again in a few seconds, or run `alfred-hooks doctor`"
                .to_owned(),
        )
    } else if at_risk.is_empty() {
        None
    } else if at_risk.iter().all(|unheld| unheld.reason == Gap::NoTime) {
        Some(format!("the checkpoint does not hold {named} yet. Try again in a few seconds"))
    } else {
        Some(format!(
            "the checkpoint cannot hold {named}. Move it aside in place of destroying it, or have the user confirm"
        ))
    }
}

fn objection(run: &Run, cause: &str) -> Objection {
    Objection {
        rule: NOT_IN_CHECKPOINT.into(),
        decision: run.settings().guard.decision_for(NOT_IN_CHECKPOINT),
        reason: format!(
            "This could not be undone: {}. (alfred-hooks guard: {NOT_IN_CHECKPOINT})",
            text::one_line(cause, 500)
        ),
    }
}

/// The objection's reason, and the setting with which the user can waive its rule.
pub fn question(run: &Run, objection: &Objection) -> String {
    let Objection { rule, decision, reason } = objection;
    if *decision == Decision::Waive {
        return reason.clone();
    }
    // Only a trusted project's own file can loosen the guard.
    let file = if run.project.is_trusted() { PERSONAL_FILE.into() } else { Configuration::user_file(&run.environment) };
    let setting = json!({"guard": {"rules": {rule: {"decision": Decision::Waive}}}});
    let how = if run.project.root.join(&file).exists() { "by merging this into" } else { "in" };
    format!("{reason} Only the user may waive this rule, {how} {}: {setting}", file.display())
}

//! Checks of the private state: its folder, checkpoints and memories.

use std::io::Write;
use std::path::{Path, PathBuf};

use alfred_base::sys::{self, Stat};
use alfred_base::{files, text};
use alfred_router::Run;
use anyhow::{Context, Result};

use super::{Finding, Repair, or_ok};

/// The newest ones, so that the check does not slow down as history grows.
const CHECKPOINTS_VERIFIED: usize = 200;
/// Below this, a project's first snapshot may well not fit.
const LOW_SPACE: u64 = 200_000_000;

pub(super) fn check_state_folder(run: &Run) -> Vec<Finding> {
    let state = &run.project.state;
    let probe = files::create_private_folder(state).and_then(|()| tempfile::tempfile_in(state)?.write_all(b"probe"));
    if let Err(error) = probe {
        let fix = "make it writable, free some space, or set ALFRED_HOME to another folder";
        return vec![Finding::fault(format!("cannot write to {}, so nothing is saved: {error}", state.display()), fix)];
    }
    let mut findings = Vec::new();
    for folder in open_to_others(run) {
        let message = format!("other users can read {}", folder.display());
        findings.push(Finding::fault(message, "set its mode to 700").repaired_by(Repair::MakeStatePrivate));
    }
    if let Ok((free @ ..LOW_SPACE, _)) = sys::free_space(state) {
        let message = format!("only {} is free for {}", text::bytes(free), state.display());
        findings.push(Finding::warning(message, "free some space, or run `alfred-hooks checkpoint prune`"));
    }
    or_ok(findings, format!("{} is writable and private", state.display()))
}

/// The project's state folders that no private folder above them shields.
fn open_to_others(run: &Run) -> Vec<PathBuf> {
    let is_open = |folder: &Path| Stat::of(folder).is_ok_and(|stat| stat.permissions & 0o077 != 0);
    let is_ours = |folder: &&Path| folder.starts_with(&run.environment.state_home);
    let mut folders = vec![run.project.state.clone(), run.project.workspace_state.clone()];
    folders.dedup();
    folders.retain(|folder| folder.ancestors().take_while(is_ours).all(is_open));
    folders
}

pub(super) fn make_private(run: &Run) -> Result<Vec<String>> {
    let close = |folder: PathBuf| {
        std::fs::set_permissions(&folder, sys::permissions(0o700))
            .with_context(|| format!("cannot set the mode of {}", folder.display()))?;
        Ok(format!("Made private: {}", folder.display()))
    };
    open_to_others(run).into_iter().map(close).collect()
}

pub(super) fn check_checkpoints(run: &Run) -> Vec<Finding> {
    let checkpoints = run.checkpoints();
    let mut findings = Vec::new();
    if !run.settings().checkpoints.enabled {
        let fix = "remove `checkpoints.enabled` from the settings";
        findings.push(Finding::warning("checkpoints are switched off, so nothing can be undone", fix));
    }
    findings.extend(checkpoints.refusal().map(|why| Finding::warning(why, "run `alfred-hooks doctor` in a project")));
    let shortfalls = checkpoints.shortfalls().into_iter();
    findings.extend(shortfalls.map(|shortfall| Finding::warning(shortfall.problem(), shortfall.remedy())));
    findings.push(check_checkpoint_store(run).unwrap_or_else(|error| {
        let folder = checkpoints.folder().display().to_string();
        let fix = format!("unless a newer version wrote it, move {folder} away; a new store is started");
        Finding::fault(format!("cannot read the checkpoint store: {error:#}"), fix)
    }));
    findings
}

fn check_checkpoint_store(run: &Run) -> Result<Finding> {
    let (broken, usage) = (run.checkpoints().verify(CHECKPOINTS_VERIFIED)?, run.checkpoints().usage()?);
    let size = format!("{}, {}", text::count(usage.count, "checkpoint"), text::bytes(usage.bytes));
    Ok(if !broken.is_empty() {
        let names = text::list(&Vec::from_iter(broken.iter().map(|checkpoint| &checkpoint.name)), 2);
        let message = format!("the checkpoint store is damaged: {names} lost some files");
        Finding::fault(message, "run `alfred-hooks doctor --drop-broken-checkpoints`")
    } else if usage.bytes >> 20 > u64::from(run.settings().checkpoints.max_store_mb) {
        let message = format!("{size}, which is over `checkpoints.max_store_mb`");
        Finding::warning(message, "run `alfred-hooks checkpoint prune`")
    } else {
        Finding::ok(size)
    })
}

pub(super) fn check_memory(run: &Run) -> Vec<Finding> {
    let health = run.memories().health();
    let mut findings = Vec::new();
    if let Some(fault) = &health.fault {
        let message = format!("cannot use the memory store {}: {fault}", health.store.display());
        let fix = if health.is_damaged {
            "run `alfred-hooks doctor --fix`, which sets it aside and keeps what can be read"
        } else {
            "upgrade if a newer version wrote it; otherwise close what holds it, and check its permissions"
        };
        let repair = health.is_damaged.then_some(Repair::RebuildMemory);
        findings.push(Finding { repair, ..Finding::fault(message, fix) });
    }
    if let Some(fault) = &health.model_fault {
        let message = format!("cannot use the sentence model: {fault}");
        findings.push(Finding::fault(message, "run `alfred-hooks memory embed`"));
    }
    for path in &health.set_aside {
        let message = format!("a damaged store was set aside as {}", path.display());
        findings.push(Finding::warning(message, "delete it once you miss no memory"));
    }
    let waiting = (health.queued > 0).then(|| format!(", {} waiting", text::count(health.queued, "turn")));
    let (memories, size) = (health.usage.memories, text::bytes(health.usage.bytes));
    let noun = if memories == 1 { "memory" } else { "memories" };
    or_ok(findings, format!("{memories} {noun}, {size}{}", waiting.unwrap_or_default()))
}

pub(super) fn rebuild_memory(run: &Run) -> Result<Vec<String>> {
    let note = |path: PathBuf| format!("Rebuilt the memory store; the damaged one is {}", path.display());
    Ok(run.memories().repair()?.map(note).into_iter().collect())
}

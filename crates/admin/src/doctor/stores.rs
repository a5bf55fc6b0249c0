//! Checks of the private state: its folder, checkpoints and memories.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use alfred_base::{Environment, files, text};
use alfred_core::Project;
use alfred_router::Run;
use alfred_router::settings::Authority;
use anyhow::{Context, Result};

use super::{Finding, Patient, Repair, or_ok};
use crate::setup::Report;

/// The newest ones, so that the check does not slow down as history grows.
const CHECKPOINTS_VERIFIED: usize = 200;

/// Below this, a project's first snapshot may well not fit.
const LOW_SPACE: u64 = 200_000_000;

pub(super) fn check_state_folder(patient: &Patient) -> Vec<Finding> {
    let (environment, project) = (&patient.run.environment, &patient.run.project);
    let state = &project.state;
    let probe = files::create_private_folder(state)
        .and_then(|()| std::io::Write::write_all(&mut tempfile::tempfile_in(state)?, b"probe"));
    if let Err(error) = probe {
        let message = format!("cannot write to {}, so nothing is saved: {error}", state.display());
        return vec![Finding::fault(
            message,
            "make it writable, free some space, or set ALFRED_HOME to another folder",
        )];
    }
    let mut findings = Vec::new();
    for folder in open_to_others(environment, project) {
        let message = format!("other users can read {}", folder.display());
        findings.push(Finding::fault(message, "set its mode to 700").repaired_by(Repair::MakeStatePrivate));
    }
    if let Ok((free @ ..LOW_SPACE, _)) = alfred_base::sys::free_space(state) {
        let message = format!("only {} is free for {}", text::bytes(free), state.display());
        findings.push(Finding::warning(message, "free some space, or run `alfred-hooks checkpoint prune`"));
    }
    or_ok(findings, format!("{} is writable and private", state.display()))
}

/// The project's state folders that no private folder above them shields.
fn open_to_others(environment: &Environment, project: &Project) -> Vec<PathBuf> {
    let is_open = |folder: &std::path::Path| folder.metadata().is_ok_and(|metadata| metadata.mode() & 0o077 != 0);
    let mut folders = vec![project.state.clone(), project.workspace_state.clone()];
    folders.dedup();
    folders.retain(|folder| {
        folder.ancestors().take_while(|above| above.starts_with(&environment.state_home)).all(is_open)
    });
    folders
}

pub(super) fn make_private(environment: &Environment, project: &Project) -> Result<Report> {
    let mut report = Report::default();
    for folder in open_to_others(environment, project) {
        fs::set_permissions(&folder, Permissions::from_mode(0o700))
            .with_context(|| format!("cannot set the mode of {}", folder.display()))?;
        report.notes.push(format!("Made private: {}", folder.display()));
    }
    Ok(report)
}

pub(super) fn check_checkpoints(patient: &Patient) -> Vec<Finding> {
    let (checkpoints, settings) = (patient.run.checkpoints(), &patient.run.settings().checkpoints);
    let mut findings = Vec::new();
    if !settings.enabled {
        findings.push(Finding::warning(
            "checkpoints are switched off, so nothing can be undone",
            "remove `checkpoints.enabled` from the settings",
        ));
    }
    findings.extend(
        checkpoints.refusal().map(|refusal| Finding::warning(refusal, "run `alfred-hooks doctor` in a project")),
    );
    let shortfalls = checkpoints.shortfalls().into_iter();
    findings.extend(shortfalls.map(|shortfall| Finding::warning(shortfall.problem(), shortfall.remedy())));
    findings.push(
        match checkpoints.verify(CHECKPOINTS_VERIFIED).and_then(|broken| Ok((broken, checkpoints.usage()?))) {
            Err(error) => Finding::fault(
                format!("cannot read the checkpoint store: {error:#}"),
                format!(
                    "unless a newer version wrote it, move {} away; a new store is started",
                    checkpoints.folder().display()
                ),
            ),
            Ok((broken, _)) if !broken.is_empty() => Finding::fault(
                format!(
                    "the checkpoint store is damaged: {} lost some files",
                    text::list(&broken.iter().map(|checkpoint| &checkpoint.name).collect::<Vec<_>>(), 2)
                ),
                "run `alfred-hooks doctor --drop-broken-checkpoints`",
            ),
            Ok((_, usage)) => {
                let size = format!("{}, {}", text::count(usage.count, "checkpoint"), text::bytes(usage.bytes));
                if usage.bytes >> 20 > u64::from(settings.max_store_mb) {
                    Finding::warning(
                        format!("{size}, which is over `checkpoints.max_store_mb`"),
                        "run `alfred-hooks checkpoint prune`",
                    )
                } else {
                    Finding::ok(size)
                }
            }
        },
    );
    findings
}

pub(super) fn check_memory(patient: &Patient) -> Vec<Finding> {
    let health = patient.run.memories().health();
    let mut findings = Vec::new();
    if let Some(fault) = &health.fault {
        let message = format!("cannot use the memory store {}: {fault}", health.store.display());
        findings.push(if health.is_damaged {
            Finding::fault(message, "run `alfred-hooks doctor --fix`, which sets it aside and keeps what can be read")
                .repaired_by(Repair::RebuildMemory)
        } else {
            Finding::fault(
                message,
                "upgrade if a newer version wrote it; otherwise close what holds it, and check its permissions",
            )
        });
    }
    findings.extend(health.model_fault.map(|fault| {
        Finding::fault(format!("cannot use the sentence model: {fault}"), "run `alfred-hooks memory embed`")
    }));
    for path in &health.set_aside {
        findings.push(Finding::warning(
            format!("a damaged store was set aside as {}", path.display()),
            "delete it once you miss no memory",
        ));
    }
    let waiting =
        if health.queued == 0 { String::new() } else { format!(", {} waiting", text::count(health.queued, "turn")) };
    let memories = health.usage.memories;
    or_ok(
        findings,
        format!(
            "{memories} {}, {}{waiting}",
            if memories == 1 { "memory" } else { "memories" },
            text::bytes(health.usage.bytes)
        ),
    )
}

pub(super) fn rebuild_memory(environment: &Environment, project: &Project) -> Result<Report> {
    let set_aside = Run::new(environment.clone(), project.clone(), Authority::Event).memories().repair()?;
    let notes = set_aside.map(|path| format!("Rebuilt the memory store; the damaged one is {}", path.display()));
    Ok(Report { notes: notes.into_iter().collect(), ..Report::default() })
}

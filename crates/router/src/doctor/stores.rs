//! Checks of the private state: its folder, checkpoints and memories.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use alfred_core::{Environment, Project, files, text};
use anyhow::{Context, Result};

use super::{Finding, Patient, Repair, or_ok};
use crate::setup::Report;

/// Below this, a project's first snapshot may well not fit.
const LOW_SPACE: u64 = 200_000_000;

pub(super) fn check_state_folder(patient: &Patient) -> Vec<Finding> {
    let (environment, project) = (&patient.run.environment, &patient.run.project);
    let state = &project.state;
    let probe = files::create_private_folder(state).and_then(|()| std::io::Write::write_all(&mut tempfile::tempfile_in(state)?, b"probe"));
    if let Err(error) = probe {
        let message = format!("cannot write to {}, so nothing is saved: {error}", state.display());
        return vec![Finding::fault(message, "make it writable, free some space, or set ALFRED_HOME to another folder")];
    }
    let mut findings = Vec::new();
    for folder in open_to_others(environment, project) {
        let message = format!("other users can read {}", folder.display());
        findings.push(Finding::fault(message, "set its mode to 700").repaired_by(Repair::MakeStatePrivate));
    }
    if let Ok(disk) = rustix::fs::statvfs(state)
        && let free @ ..LOW_SPACE = disk.f_bavail.saturating_mul(disk.f_frsize)
    {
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
    folders.retain(|folder| folder.ancestors().take_while(|above| above.starts_with(&environment.state_home)).all(is_open));
    folders
}

pub(super) fn make_private(environment: &Environment, project: &Project) -> Result<Report> {
    let mut report = Report::default();
    for folder in open_to_others(environment, project) {
        fs::set_permissions(&folder, Permissions::from_mode(0o700)).with_context(|| format!("cannot set the mode of {}", folder.display()))?;
        report.notes.push(format!("Made private: {}", folder.display()));
    }
    Ok(report)
}

pub(super) fn check_checkpoints(_patient: &Patient) -> Vec<Finding> {
    Vec::new()
}

pub(super) fn check_memory(_patient: &Patient) -> Vec<Finding> {
    Vec::new()
}

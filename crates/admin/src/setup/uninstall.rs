//! Plans `uninstall`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use alfred_clients::edit::plan;
use alfred_clients::registrar::Summary;
use alfred_core::log_file;
use alfred_router::settings::PERSONAL_FILE;
use anyhow::Result;

use super::work::Work;
use super::{Scope, exclude, project_files};

const REACHES_ALL_PROJECTS: &str =
    "This removes user scope, and so the hooks of every project that has none of its own.";
const REACHES_THE_TEAM: &str = "This removes project scope, from the files that your team shares: once that is \
committed, their hooks go too. `--scope local` leaves those files alone.";

impl Work<'_> {
    pub(super) fn uninstall(&mut self, scope: Option<Scope>) -> Result<()> {
        let is_project = !self.environment.is_home_or_above(&self.project.root);
        let commands = project_files::unedited(self.clients.commands(Scope::User, ""))?;
        let is_here = |summary: Summary| summary.inherits || summary.scopes.iter().any(|&scope| scope != Scope::User);
        let is_only_user_scope =
            !self.clients.summaries().any(is_here) && (self.clients.have(Scope::User) || !commands.is_empty());
        if scope.map_or(!is_project || is_only_user_scope, |scope| scope == Scope::User) {
            commands.iter().for_each(|path| self.last.clear(path));
            if self.unregister(Scope::User)? || !commands.is_empty() {
                self.report.cautions.push(REACHES_ALL_PROJECTS.into());
            }
        }
        if is_project && scope != Some(Scope::User) {
            self.uninstall_from_project(&scope.map_or(vec![Scope::Project, Scope::Local], |scope| vec![scope]))?;
        }
        // Whoever names a scope knows what it reaches.
        self.report.cautions.retain(|_| scope.is_none());
        let remains: Vec<String> = self.clients.summaries().flat_map(|summary| summary.remains).collect();
        self.report.still_runs = !remains.is_empty();
        self.draft.notes.extend(self.report.cautions.iter().cloned().chain(remains));
        self.draft.notes.push(format!("Checkpoints and memories stay in {}", self.project.state.display()));
        Ok(())
    }

    fn uninstall_from_project(&mut self, scopes: &[Scope]) -> Result<()> {
        let removes_the_teams = scopes.contains(&Scope::Project) && self.clients.have(Scope::Project);
        let (own_files, mut restored) = (self.own_files()?, Vec::new());
        for &scope in scopes {
            // Scripts come back before the entries that run them.
            restored.extend(self.restore_displaced(scope, &own_files)?);
            if self.unregister(scope)? && scope == Scope::Project {
                self.report.cautions.push(REACHES_THE_TEAM.into());
            }
        }
        if !self.clients.have(Scope::Project) && (scopes.contains(&Scope::Local) || removes_the_teams) {
            self.move_logs()?;
            for path in own_files.iter().filter(|path| !restored.iter().any(|back| path.starts_with(back))) {
                if removes_the_teams || !(self.is_tracked)(path) {
                    self.last.clear(path);
                }
            }
        }
        if !self.clients.have(Scope::Local) && (scopes.contains(&Scope::Local) || removes_the_teams) {
            let personal = self.clients.have(Scope::Project).then(|| self.project.root.join(PERSONAL_FILE));
            self.last.then(exclude::hide(self.project, &BTreeSet::from_iter(personal))?);
        }
        Ok(())
    }

    /// Returns whether that changes a file.
    fn unregister(&mut self, scope: Scope) -> Result<bool> {
        let before = self.draft.plan.changes().len();
        self.clients.0.iter_mut().try_for_each(|(_, client)| client.unregister(scope, &mut self.draft))?;
        self.vacated.push(scope);
        Ok(self.draft.plan.changes().len() > before)
    }

    /// An audit trail cannot be made again, so it leaves the project for the state folder.
    fn move_logs(&mut self) -> Result<()> {
        let archive = log_file::moved_folders(self.project).find(|folder| !folder.exists()).unwrap_or_default();
        let mut has_moved = false;
        for path in self.logs() {
            let bytes = plan::read(&path)?;
            if let (Some(name), Some(bytes)) = (path.file_name(), &bytes)
                && name != ".gitignore"
            {
                self.last.create(&archive.join(name), bytes.clone(), 0o600);
                has_moved = true;
            }
            self.last.edit(&path, bytes, None, 0o600);
        }
        if has_moved {
            self.draft.notes.push(format!("The logs of .claude/logs go to {}", archive.display()));
        }
        Ok(())
    }

    /// The logs that we started, and their `.gitignore` if it has nothing left to hide. The shell
    /// executor's logs have the same names, so those that were there before `init` stay.
    fn logs(&mut self) -> Vec<PathBuf> {
        let earlier = self.draft.receipt(Scope::Local).earlier_logs.clone();
        let is_ours = |name: &String| match &earlier {
            Some(earlier) => !earlier.contains(name) && log_file::OWN_FILES.iter().any(|own| name.starts_with(own)),
            None => name.starts_with(log_file::CHAIN_LOG) || name == ".gitignore",
        };
        let is_movable = |name: &String| {
            let path = log_file::folder(self.project).join(name);
            path.is_file() && !path.is_symlink() && !(self.is_tracked)(&path)
        };
        let (mut ours, others): (Vec<String>, Vec<String>) =
            self.log_names().into_iter().partition(|name| is_ours(name) && is_movable(name));
        ours.retain(|name| name != ".gitignore" || others.is_empty());
        ours.iter().map(|name| log_file::folder(self.project).join(name)).collect()
    }

    pub(super) fn log_names(&self) -> Vec<String> {
        let listing = log_file::folder(self.project).read_dir().into_iter().flatten().flatten();
        listing.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
    }
}

//! Plans `uninstall`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use alfred_clients::claude::places;
use alfred_clients::claude::registration::Source;
use alfred_clients::edit::plan;
use alfred_core::log_file;
use anyhow::Result;

use super::work::{self, Work};
use super::{Scope, exclude, project_files, settings_file, stamped};

impl Work<'_> {
    pub(super) fn uninstall(&mut self, scope: Option<Scope>) -> Result<()> {
        let is_project = !self.environment.is_home_or_above(&self.project.root);
        match scope {
            Some(Scope::User) => self.uninstall_user()?,
            Some(scope) if is_project => self.uninstall_from_project(&[scope])?,
            Some(_) => {}
            None => {
                if !is_project || self.is_only_user_scope_set_up()? {
                    self.uninstall_user()?;
                }
                if is_project {
                    self.uninstall_from_project(&[Scope::Project, Scope::Local])?;
                }
            }
        }
        self.note_what_stays();
        Ok(())
    }

    fn is_only_user_scope_set_up(&self) -> Result<bool> {
        let is_here = |source: &Source| source.scope != Scope::User && source.is_set_up();
        Ok(!self.registration.sources.iter().any(is_here)
            && (self.registration.has(Scope::User) || !self.user_commands()?.is_empty()))
    }

    fn user_commands(&self) -> Result<Vec<PathBuf>> {
        let folder = places::client_folder(self.environment, &self.project.root, Scope::User);
        project_files::unedited(stamped::commands(&folder, ""))
    }

    fn uninstall_user(&mut self) -> Result<()> {
        self.unregister(Scope::User)?;
        self.user_commands()?.iter().for_each(|path| self.last.clear(path));
        Ok(())
    }

    fn uninstall_from_project(&mut self, scopes: &[Scope]) -> Result<()> {
        self.refuse_unreadable_registration()?;
        let removes_the_teams = scopes.contains(&Scope::Project) && self.registration.has(Scope::Project);
        let own_files = self.own_files()?;
        // Scripts come back before the entries that run them.
        let restored = if scopes.contains(&Scope::Project) { self.restore_displaced(&own_files)? } else { Vec::new() };
        scopes.iter().try_for_each(|&scope| self.unregister(scope))?;

        let stays = self.registration.has(Scope::Project) || !scopes.contains(&Scope::Local) && !removes_the_teams;
        if !stays {
            self.move_logs()?;
            for path in own_files.iter().filter(|path| !restored.contains(path)) {
                if removes_the_teams || !self.tracked.contains(path) {
                    self.last.clear(path);
                }
            }
        }
        if !self.registration.has(Scope::Local) && scopes.contains(&Scope::Local) {
            self.last.then(exclude::hide(self.project, &BTreeSet::new())?);
        }
        Ok(())
    }

    fn unregister(&mut self, scope: Scope) -> Result<()> {
        let path = self.settings_path(scope);
        // A file that does not parse stops the command only if it may hold something of ours.
        if work::mentions_us(&path)? || self.receipt(scope).replaced_hooks.is_some() {
            self.edit_settings(scope, |file, replaced_hooks| {
                settings_file::unregister(file, replaced_hooks.as_deref())
            })?;
        }
        let is_shared = |source: &Source| source.is_inherited && source.is_set_up();
        if scope != Scope::Local || !self.registration.sources.iter().any(is_shared) {
            self.edit_mcp_server(scope, None);
        }
        self.vacated.push(scope);
        Ok(())
    }

    /// Puts back the files that `init` replaced, except where somebody has put another since.
    fn restore_displaced(&mut self, own_files: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut restored = Vec::new();
        for (name, file) in self.receipt(Scope::Project).displaced.clone() {
            let path = self.project.root.join(name);
            if path.symlink_metadata().is_err() || own_files.contains(&path) {
                self.plan.create(&path, hex::decode(file.hex)?, file.mode);
                restored.push(path);
            }
        }
        Ok(restored)
    }

    /// An audit trail cannot be made again, so it leaves the project for the state folder.
    fn move_logs(&mut self) -> Result<()> {
        let archive = (1..)
            .map(|number| self.project.state.join(format!("logs-{number}")))
            .find(|folder| !folder.exists())
            .unwrap_or_default();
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
            self.report.notes.push(format!("The logs of .claude/logs go to {}", archive.display()));
        }
        Ok(())
    }

    /// The logs that we started, and their `.gitignore` if it has nothing left to hide. The shell
    /// executor's logs have the same names, so those that were there before `init` stay.
    fn logs(&mut self) -> Vec<PathBuf> {
        let earlier = self.receipt(Scope::Local).earlier_logs.clone();
        let is_ours = |name: &String| match &earlier {
            Some(earlier) => !earlier.contains(name) && log_file::OWN_FILES.iter().any(|own| name.starts_with(own)),
            None => name.starts_with(log_file::CHAIN_LOG) || name == ".gitignore",
        };
        let is_movable = |name: &String| {
            let path = log_file::folder(self.project).join(name);
            path.is_file() && !path.is_symlink() && !self.tracked.contains(&path)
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

    fn note_what_stays(&mut self) {
        self.report.still_runs = !self.registration.is_empty();
        for source in self.registration.sources.iter().filter(|source| !source.ours.is_empty()) {
            if !source.is_set_up() {
                self.report.notes.push(format!("The entries that you wrote in {} stay.", self.shown(&source.path)));
                continue;
            }
            let place = if source.is_inherited { " in the main checkout" } else { "" };
            self.report.notes.push(format!(
                "The hooks still run from {}: `alfred-hooks uninstall --scope {}`{place} removes them.",
                self.shown(&source.path),
                source.scope
            ));
        }
        if self.registration.has_plugin() {
            self.report
                .notes
                .push("The plugin still runs: `claude plugin uninstall alfred@alfred-hooks` removes it.".into());
        }
        self.report.notes.push(format!("Checkpoints and memories stay in {}", self.project.state.display()));
    }
}

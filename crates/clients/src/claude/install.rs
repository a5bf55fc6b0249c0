//! Plans the hook entries of each scope.
//!
//! Each event has to run once, however many scopes register it. User and local scope spell their
//! entries alike, so the client merges them. Project scope and the plugin are shared between
//! machines and go through a launcher script, which gives way to the other two. Local scope holds
//! only what user and project scope leave uncovered.

use std::path::Path;

use anyhow::{Result, ensure};

use super::entry::Entry;
use super::needs::is_answered_by;
use super::places::LAUNCHER_COMMAND;
use super::registration::SettingsFiles;
use super::settings_file;
use crate::edit::edited_file::EditedFile;
use crate::edit::plan;
use crate::registrar::{Draft, Need, PROGRAM, Registration, Request, Scope};

impl SettingsFiles<'_> {
    pub(super) fn install(&mut self, request: &Request<'_>, draft: &mut Draft) -> Result<()> {
        let is_project = !self.environment.is_home_or_above(&self.project.root);
        if is_project {
            self.refuse_unreadable()?;
        }
        if request.scope.map_or(self.has(Scope::User), |scope| scope == Scope::User) {
            self.write_entries(Scope::User, request.program, request.user_needs, draft)?;
        }
        if request.scope == Some(Scope::Project) {
            self.replace_python_alfred(request, draft)?;
        } else if request.scope.is_none() && self.has(Scope::Project) {
            self.write_entries(Scope::Project, LAUNCHER_COMMAND, request.team_needs, draft)?;
        }
        if is_project && (request.scope.is_some() || self.is_set_up()) {
            self.settle_local_scope(request, draft)?;
        }
        if let Some(scope) = request.scope {
            self.list_server(scope, request.program, draft);
        }
        self.warn(draft);
        Ok(())
    }

    pub(super) fn uninstall(&mut self, scope: Scope, draft: &mut Draft) -> Result<()> {
        if scope != Scope::User {
            self.refuse_unreadable()?;
        }
        self.remove_entries(scope, draft)?;
        // Project scope took the Python Alfred out of the local file too.
        if scope == Scope::Project && !self.has(Scope::Local) {
            self.remove_entries(Scope::Local, draft)?;
        }
        if scope != Scope::Local || !self.summary().inherits {
            self.edit_server(scope, None, draft);
        }
        Ok(())
    }

    /// Fails if a file of the project that may hold our entries does not parse: a plan would take
    /// that scope for empty.
    fn refuse_unreadable(&self) -> Result<()> {
        for source in &self.sources {
            if let Some(cause) = source.unreadable().filter(|_| source.scope != Scope::User) {
                ensure!(!mentions_us(&source.path)?, "{cause}");
            }
        }
        Ok(())
    }

    /// Plans what `edit` does to the settings file of `scope`. Its second argument is the receipt's `replaced_hooks`.
    fn edit(
        &mut self,
        scope: Scope,
        draft: &mut Draft,
        edit: impl FnOnce(&mut EditedFile<'_>, &mut Option<String>) -> Result<()>,
    ) -> Result<()> {
        let path = self.path(scope);
        let receipt = draft.receipts.entry(scope).or_default();
        let mut file = EditedFile::open(&draft.plan, &path, &mut receipt.settings)?;
        edit(&mut file, &mut receipt.replaced_hooks)?;
        if let Some(source) = self.sources.iter_mut().find(|source| source.path == path) {
            source.set(file.value().clone());
        }
        file.save(&mut draft.plan, 0o644);
        Ok(())
    }

    fn write_entries(&mut self, scope: Scope, program: &str, needs: &[Need], draft: &mut Draft) -> Result<()> {
        let needs = self.not_wired_by_hand(scope, needs);
        self.edit(scope, draft, |file, _| settings_file::register(file, program, &needs))
    }

    fn remove_entries(&mut self, scope: Scope, draft: &mut Draft) -> Result<()> {
        // A file that does not parse stops the command only if it may hold something of ours.
        if mentions_us(&self.path(scope))? || draft.receipt(scope).replaced_hooks.is_some() {
            self.edit(scope, draft, |file, replaced| settings_file::unregister(file, replaced.take().as_deref()))?;
        }
        Ok(())
    }

    /// Beside a working entry of the user's, ours would make the event run twice. Only project
    /// scope's launcher gives way to a direct entry by itself.
    fn not_wired_by_hand(&self, scope: Scope, needs: &[Need]) -> Vec<Need> {
        let by_hand: Vec<Entry> = self
            .entries(|source| source == scope)
            .filter(|entry| entry.is_ours() && !entry.is_from_init() && self.program_of(entry).is_some())
            .filter(|entry| scope != Scope::Project || entry.uses_launcher())
            .collect();
        needs.iter().filter(|need| !by_hand.iter().any(|entry| is_answered_by(need, entry))).cloned().collect()
    }

    /// Registers project scope in the write that unregisters the Python Alfred, so that one of them always runs.
    fn replace_python_alfred(&mut self, request: &Request<'_>, draft: &mut Draft) -> Result<()> {
        let needs = self.not_wired_by_hand(Scope::Project, request.team_needs);
        self.edit(Scope::Project, draft, |file, replaced| {
            settings_file::note_python_alfred(file, replaced)?;
            settings_file::register(file, LAUNCHER_COMMAND, &needs)?;
            settings_file::remove_python_alfred(file)
        })?;
        let is_local_too = self.entries(|scope| scope == Scope::Local).any(|entry| entry.is_python_alfred());
        if is_local_too && !(request.is_tracked)(&self.path(Scope::Local)) {
            self.edit(Scope::Local, draft, |file, replaced| {
                settings_file::note_python_alfred(file, replaced)?;
                // The old text can only go back to a place that is still there.
                file.keep("hooks");
                settings_file::remove_python_alfred(file)
            })?;
        }
        Ok(())
    }

    /// Leaves in local scope exactly what the other two scopes do not cover.
    fn settle_local_scope(&mut self, request: &Request<'_>, draft: &mut Draft) -> Result<()> {
        let works = |entry: &Entry| self.program_of(entry).is_some();
        let user_changes = draft.plan.changes().iter().any(|change| change.path == self.path(Scope::User));
        let wanted = self.uncovered(request.needs, |source| match source.scope {
            Scope::User => user_changes || source.ours.iter().all(works),
            Scope::Project => source.is_set_up() || source.ours.iter().all(works),
            Scope::Local => false,
        });
        let is_requested = request.scope == Some(Scope::Local);
        if wanted.is_empty() && is_requested && self.is_set_up() {
            let scope = if self.has(Scope::User) { Scope::User } else { Scope::Project };
            draft.notes.push(format!("The hooks are registered in {scope} scope already, so local scope needs none."));
        }
        if !self.has(Scope::Local) && (wanted.is_empty() || !is_requested && self.missing(request.needs).is_empty()) {
            return Ok(());
        }
        let path = self.path(Scope::Local);
        ensure!(
            wanted.is_empty() || !(request.is_tracked)(&path),
            "{0} is committed, so a path of this machine cannot go in it: run `git rm --cached {0}`, or use `--scope project` or `--scope user`",
            self.shown(&path)
        );
        // Spelled like the user's entries, an event that both scopes have runs once.
        let of_user = self.entries(|scope| scope == Scope::User).find(|entry| entry.is_from_init() && works(entry));
        self.write_entries(Scope::Local, of_user.as_ref().map_or(request.program, Entry::program), &wanted, draft)
    }

    fn warn(&self, Draft { notes, warnings, .. }: &mut Draft) {
        for cause in self.sources.iter().filter_map(|source| source.rejection.as_ref()) {
            warnings.push(format!("Claude Code ignores a settings file, hooks and all: {cause}"));
        }
        if let Some(source) = self.disabled_by() {
            warnings.push(format!("no hook runs while {} sets disableAllHooks", source.path.display()));
        }
        if self.entries(|_| true).any(|entry| entry.is_python_alfred()) {
            notes.push("The Python Alfred still runs too; `alfred-hooks init --scope project` replaces it.".into());
        }
    }
}

fn mentions_us(path: &Path) -> Result<bool> {
    Ok(memchr::memmem::find(&plan::read(path)?.unwrap_or_default(), PROGRAM.as_bytes()).is_some())
}

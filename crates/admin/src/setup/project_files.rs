//! Plans the files that setup puts beside the settings: templates, slash commands and forwarders.

use std::collections::BTreeSet;
use std::path::PathBuf;

use alfred_base::{files, text};
use alfred_clients::edit::{plan, stamp};
use alfred_clients::registrar::HOOKS_FOLDER;
use alfred_router::settings::PERSONAL_FILE;
use anyhow::Result;

use super::own_files::{self, OwnFile};
use super::work::Work;
use super::{Scope, exclude};

impl Work<'_> {
    pub(super) fn write_templates(&mut self, replaces_the_teams: bool) {
        let folder = self.project.root.join(HOOKS_FOLDER);
        // Writing through a link would change files outside the folder.
        let is_foreign = folder.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir());
        if is_foreign && !replaces_the_teams {
            return;
        }
        if is_foreign {
            self.draft.plan.clear(&folder);
            self.overwritten.push(folder);
        }
        for template in own_files::templates(&self.project.root) {
            let may_write = replaces_the_teams || !(self.is_tracked)(&template.path);
            if may_write && (is_foreign || !template.is_in_place()) {
                self.overwritten.extend((!is_foreign && template.exists()).then(|| template.path.clone()));
                self.draft.plan.create(&template.path, template.text.into_bytes(), template.mode);
            }
            self.hidden.insert(template.path);
        }
    }

    /// Plans the removal of all else in the hooks folder. A hook whose script is gone exits 2 and so
    /// blocks every tool call: while one is registered, all of it stays.
    pub(super) fn remove_strays(&mut self) -> Result<()> {
        let (folder, templates) = (self.project.root.join(HOOKS_FOLDER), own_files::templates(&self.project.root));
        let names = if self.keeps_strays || folder.is_symlink() { Vec::new() } else { files::names_in(&folder)? };
        let mut strays: BTreeSet<PathBuf> = names.iter().map(|name| folder.join(name)).collect();
        strays.retain(|path| templates.iter().all(|template| template.path != *path));
        let mut in_use: BTreeSet<String> = self.clients.summaries().flat_map(|summary| summary.scripts).collect();
        in_use.retain(|file| strays.iter().any(|stray| folder.join(file).starts_with(stray)));
        if in_use.is_empty() {
            strays.iter().for_each(|stray| self.last.clear(stray));
            self.overwritten.extend(strays);
        } else {
            self.draft.warnings.push(format!(
                "kept the other files in {HOOKS_FOLDER}, because registered hooks run {}: move your own scripts out of it; `alfred-hooks init --scope project` replaces the Python Alfred's",
                text::list(&Vec::from_iter(in_use), 3)
            ));
        }
        Ok(())
    }

    /// Writes a file unless somebody else's, or an edited one, is in its place.
    pub(super) fn write_stamped(&mut self, file: OwnFile, scope: Scope) -> Result<()> {
        let old = plan::read(&file.path)?;
        let is_the_teams = scope == Scope::Local && (self.is_tracked)(&file.path);
        if is_the_teams || file.path.is_symlink() || old.as_ref().is_some_and(|old| !stamp::is_unedited(old)) {
            return Ok(());
        }
        if stamp::is_due(old.as_deref(), &file.text) {
            self.draft.plan.edit(&file.path, old, Some(file.text.into_bytes()), file.mode);
        }
        self.hidden.insert(file.path);
        Ok(())
    }

    /// Comes first in the plan, so that no file is ever there and unhidden.
    pub(super) fn hide_from_git(&mut self) -> Result<()> {
        let (mut hidden, is_shared) = (std::mem::take(&mut self.hidden), self.clients.have(Scope::Project));
        hidden.extend(self.own_files()?);
        hidden.retain(|path| path.starts_with(&self.project.root) && !is_shared && !(self.is_tracked)(path));
        hidden.extend(self.clients.summaries().filter_map(|summary| summary.local_file));
        let personal = self.project.root.join(PERSONAL_FILE);
        if is_shared || self.clients.have(Scope::Local) || personal.exists() {
            hidden.insert(personal);
        }
        let rest = std::mem::replace(&mut self.draft.plan, exclude::hide(self.project, &hidden)?);
        self.draft.plan.then(rest);
        Ok(())
    }

    /// The files of ours that the project holds now.
    pub(super) fn own_files(&self) -> Result<Vec<PathBuf>> {
        let root = &self.project.root;
        let mut stamped = self.clients.commands(Scope::Project, "");
        stamped.extend([own_files::library_forwarder(root), own_files::executor_forwarder(root)]);
        let mut files = unedited(stamped)?;
        if !root.join(HOOKS_FOLDER).is_symlink() {
            files.extend(own_files::templates(root).into_iter().filter(OwnFile::exists).map(|file| file.path));
        }
        Ok(files)
    }
}

/// Those of `files` that stand on disk as we wrote them.
pub(super) fn unedited(files: Vec<OwnFile>) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for file in files {
        if plan::read(&file.path)?.is_some_and(|bytes| stamp::is_unedited(&bytes)) {
            paths.push(file.path);
        }
    }
    Ok(paths)
}

//! Plans the files that setup puts beside the settings: templates, slash commands and forwarders.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use alfred_base::text;
use alfred_clients::claude::places::{self, HOOKS_FOLDER};
use alfred_clients::edit::plan;
use anyhow::Result;

use super::receipt::DisplacedFile;
use super::stamped::{self, StampedFile};
use super::work::Work;
use super::{Scope, exclude, hooks_folder, install};

impl Work<'_> {
    pub(super) fn write_templates(&mut self, replaces_the_teams: bool) {
        let folder = self.project.root.join(HOOKS_FOLDER);
        // Writing through a link would change files outside the folder.
        let is_foreign = folder.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir());
        if is_foreign && !replaces_the_teams {
            return;
        }
        if is_foreign {
            self.needs_checkpoint = true;
            self.overwritten.push(folder.clone());
            self.plan.clear(&folder);
        }
        for template in hooks_folder::templates(&self.project.root) {
            let may_write = replaces_the_teams || !self.tracked.contains(&template.path);
            if may_write && (is_foreign || !template.is_in_place()) {
                if template.path.symlink_metadata().is_ok() {
                    self.needs_checkpoint = true;
                    self.overwritten.extend((!is_foreign).then(|| template.path.clone()));
                }
                self.plan.create(&template.path, template.bytes.to_vec(), template.mode());
            }
            self.hidden.insert(template.path);
        }
    }

    /// Plans the removal of all else in the hooks folder, and returns it. A hook whose script is
    /// gone exits 2 and so blocks every tool call: while one is registered, all of it stays.
    pub(super) fn remove_strays(&mut self) -> Vec<PathBuf> {
        let folder = self.project.root.join(HOOKS_FOLDER);
        let strays = if self.keeps_strays || folder.is_symlink() {
            Vec::new()
        } else {
            hooks_folder::strays(&self.project.root)
        };
        let in_use: Vec<String> = self
            .entries(|_| true)
            .flat_map(|entry| entry.files_in_hooks_folder().map(str::to_owned).collect::<Vec<_>>())
            .filter(|file| strays.iter().any(|stray| folder.join(file).starts_with(stray)))
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect();
        if !in_use.is_empty() {
            self.report.warnings.push(format!(
                "kept the other files in {HOOKS_FOLDER}, because registered hooks run {}: move your own scripts out of it; `alfred-hooks init --scope project` replaces the Python Alfred's",
                text::list(&in_use, 3)
            ));
            return Vec::new();
        }
        self.needs_checkpoint |= !strays.is_empty();
        self.overwritten.extend(strays.iter().cloned());
        strays.iter().for_each(|stray| self.last.clear(stray));
        strays
    }

    pub(super) fn commands(&self, scope: Scope) -> Result<Vec<StampedFile>> {
        let folder = places::client_folder(self.environment, &self.project.root, scope);
        let program = if scope == Scope::Project {
            format!("\"{}\"", install::launcher())
        } else {
            shlex::try_quote(self.program.as_deref().unwrap_or(places::PROGRAM))?.into_owned()
        };
        Ok(stamped::commands(&folder, &program))
    }

    pub(super) fn write_commands(&mut self, scope: Scope) -> Result<()> {
        self.commands(scope)?.into_iter().try_for_each(|file| self.write_stamped(file, scope))
    }

    /// Writes a file unless somebody else's, or an edited one, is in its place.
    pub(super) fn write_stamped(&mut self, file: StampedFile, scope: Scope) -> Result<()> {
        let old = plan::read(&file.path)?;
        let is_the_teams = scope == Scope::Local && self.tracked.contains(&file.path);
        if is_the_teams || file.path.is_symlink() || old.as_ref().is_some_and(|old| !stamped::is_unedited(old)) {
            return Ok(());
        }
        if old.as_ref().is_none_or(|old| String::from_utf8_lossy(old).replace("\r\n", "\n") != file.text) {
            self.plan.edit(&file.path, old, Some(file.text.into_bytes()), file.mode);
        }
        self.hidden.insert(file.path);
        Ok(())
    }

    /// Keeps a file or folder in the receipt, for `uninstall` to put back.
    pub(super) fn displace(&mut self, path: &Path) -> Result<()> {
        for entry in walkdir::WalkDir::new(path).into_iter().filter_entry(|entry| entry.file_name() != "__pycache__") {
            let entry = entry?;
            if entry.path().is_file() {
                let mode = entry.path().metadata()?.mode() & 0o7777;
                let file = DisplacedFile { mode, hex: hex::encode(plan::read(entry.path())?.unwrap_or_default()) };
                let name = self.shown(entry.path());
                self.receipt(Scope::Project).displaced.insert(name, file);
            }
        }
        Ok(())
    }

    /// Comes first in the plan, so that no file is ever there and unhidden.
    pub(super) fn hide_from_git(&mut self) -> Result<()> {
        let root = &self.project.root;
        let mut hidden = std::mem::take(&mut self.hidden);
        hidden.extend(self.own_files()?);
        hidden.retain(|path| {
            path.starts_with(root) && !self.registration.has(Scope::Project) && !self.tracked.contains(path)
        });
        hidden.extend(self.registration.has(Scope::Local).then(|| self.settings_path(Scope::Local)));
        let mut plan = exclude::hide(self.project, &hidden)?;
        plan.then(std::mem::take(&mut self.plan));
        self.plan = plan;
        Ok(())
    }

    /// The files of ours that the project holds now.
    pub(super) fn own_files(&self) -> Result<Vec<PathBuf>> {
        let root = &self.project.root;
        let mut stamped = stamped::commands(&root.join(".claude"), "");
        stamped.extend([stamped::library_forwarder(root), stamped::executor_forwarder(root)]);
        let mut files = unedited(stamped)?;
        if !root.join(HOOKS_FOLDER).is_symlink() {
            let templates = hooks_folder::templates(root).into_iter().map(|template| template.path);
            files.extend(templates.filter(|path| path.symlink_metadata().is_ok()));
        }
        Ok(files)
    }
}

/// Those of `files` that stand on disk as we wrote them.
pub(super) fn unedited(files: Vec<StampedFile>) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for file in files {
        if plan::read(&file.path)?.is_some_and(|bytes| stamped::is_unedited(&bytes)) {
            paths.push(file.path);
        }
    }
    Ok(paths)
}

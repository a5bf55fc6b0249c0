//! Keeps an undo from writing under a running program.

use std::path::{Path, PathBuf};

use alfred_base::sys::InUse;
use anyhow::Result;

use super::select::Selected;
use super::{FilePlan, Skipped};
use crate::checkpoint::entry::Entry;
use crate::checkpoint::snapshot::{Difference, Reader, Snapshot};
use crate::checkpoint::{Checkpoints, database, servers};

pub(super) struct Bystanders<'a> {
    pub(super) checkpoints: &'a Checkpoints<'a>,
    pub(super) reader: &'a Reader<'a>,
    pub(super) current: &'a Snapshot,
    pub(super) in_use: InUse,
}

impl Bystanders<'_> {
    /// Makes each server's data folder among the call's changes go back whole, or not at all. `named`
    /// are the paths that the user has named.
    pub(super) fn keep_data_folders_whole(
        &self,
        selected: &mut Selected,
        named: &[PathBuf],
        left: &mut Vec<Skipped>,
    ) -> Result<()> {
        let Self { checkpoints, reader, current, in_use } = self;
        let (before, id) = (&selected.call.open.before, &selected.call.open.checkpoint.id);
        let files = &mut selected.work.files;

        for folder in servers::data_folders(reader, &[before, current], servers::parents(files))? {
            let since = |state: &Snapshot| -> Result<Vec<Difference>> {
                let (then, now) = (reader.find(state, &folder)?, reader.find(current, &folder)?);
                let mut all = reader.compare_beneath(Difference { path: folder.clone(), before: then, after: now })?;
                all.retain(|file| file.is_real() || file.before.and_then(Entry::gap).is_some_and(|gap| gap.is_risk()));
                Ok(all)
            };
            let (whole, command) = (since(before)?, checkpoints.restore_command(id, &folder));
            let is_asked_for = named.iter().any(|path| path.starts_with(&folder))
                || reader.find(current, &folder)?.is_none()
                || selected.is_a_call
                    && selected.call.after().map_or(Ok(false), |after| since(after).map(|all| all.is_empty()))?;
            let mut gaps = Vec::new();
            for entry in whole.iter().flat_map(|file| file.before) {
                gaps.extend(reader.objects.gap(entry)?.filter(|gap| gap.is_risk()));
            }
            files.retain(|file| !file.path.starts_with(&folder));
            let absolute = checkpoints.project.root.join(&folder);
            if let Some(server) = in_use.user_within(&absolute).or_else(|| servers::by_pid_file(&absolute)) {
                let reason = format!("{server} is using it; once that has stopped, `{command}` puts it back whole");
                left.push(Skipped::conflict(folder, reason));
            } else if let Some(gap) = gaps.first() {
                left.push(Skipped::lost(&folder, *gap));
            } else if is_asked_for {
                // A process id from then would keep the server from starting if it has been given out again.
                let is_pid = |file: &Difference| file.path.extension().is_some_and(|kind| kind == "pid");
                files.extend(whole.into_iter().filter(|file| file.before.is_none() || !is_pid(file)));
            } else {
                let reason = format!("it is a server's data; `{command}` puts it back whole");
                left.push(Skipped::beyond_reach(&folder, reason));
            }
        }
        files.sort_by(|first, second| first.path.cmp(&second.path));
        Ok(())
    }

    /// Takes the files that programs have open out of `plan`. SQLite can restore a database under its users.
    pub(super) fn leave_open_files(&self, plan: &mut FilePlan<'_>) -> Result<()> {
        let root = &self.checkpoints.project.root;
        for change in plan.differences()? {
            let path = root.join(&change.path);
            let mut in_volume = None;
            for volume in self.in_use.volumes_around(&path).filter_map(|volume| volume.strip_prefix(root).ok()) {
                // The project and its source are mounted too, for a container to run them.
                let is_data = self.reader.find(self.current, volume)?.is_some_and(|folder| folder.has(Entry::IGNORED));
                in_volume = in_volume.or(is_data.then_some(volume));
            }
            // Replacing a file does its readers no harm, and editors read the project's own all the time.
            let user = |path: &Path| self.in_use.user_of(path, !change.is_ignored());
            let is_file = |entry: Option<Entry>| entry.is_some_and(|entry| !entry.is_any_folder());
            let of_companion =
                || database::COMPANIONS.iter().find_map(|ending| user(&database::companion(&path, ending)));
            let user =
                if change.before.is_some_and(Entry::is_any_folder) { None } else { user(&path).or_else(of_companion) };
            let is_live = user.is_some() || in_volume.is_some() || database::has_log(&path);
            if is_live && is_file(change.after) && database::is_at(&path) && self.reader.is_database(change.after)? {
                plan.through_sqlite.insert(change.path);
            } else if let Some(volume) = in_volume {
                let reason = "a running container has it mounted; stop that, and try again";
                plan.leave(&change.path, Skipped::conflict(volume, reason));
            } else if let Some(user) = user {
                let reason = format!("{user} has it open; stop that, and try again");
                plan.leave(&change.path, Skipped::conflict(&change.path, reason));
            }
        }
        Ok(())
    }
}

//! Deleting and overwriting: the verdict for each place that a path can lie in.

use std::path::Path;

use super::expendable::is_litter;
use super::paths::{Extent, Target};
use super::places::{Place, is_tool_state};
use super::protection::{changes_store, lowers_protection};
use super::{Judge, exists};
use crate::effects::{Change, Hazard};
use crate::value::{self, NAME, UNKNOWN, UNSET_TEMPORARY};

/// Larger files are mostly input, and would be copied for nothing.
const MAX_ARGUMENT_BYTES: u64 = 16 << 20;

impl Judge<'_> {
    pub(super) fn file(&mut self, path: &str, change: Change, contents: Option<&str>) {
        if value::starts_unknown(path) && (change.deletes() || change == Change::Rewrite) {
            return self.unknown_start(path, change);
        }
        let is_search_for_litter = self.resolver.finds_only(path, is_litter);
        self.resolver.takes_trees = change != Change::Delete;
        for mut target in self.targets(path, !change.deletes()) {
            let is_litter = is_search_for_litter || is_litter(value::base_name(path));
            if is_litter && change.deletes() && self.places.of(&target.path, true) == Place::Outside {
                continue;
            }
            let is_beneath_root = target.path.parent().is_some_and(|parent| parent.starts_with(self.context.project));
            // A name that is not known may be that of anything in its folder.
            if target.extent == Extent::Some && change.deletes() && is_beneath_root && path.contains([NAME, UNKNOWN]) {
                target.extent = Extent::Contents;
            }
            self.target(&target, change, contents);
        }
        self.resolver.takes_trees = true;
    }

    fn unknown_start(&mut self, path: &str, change: Change) {
        self.lose_unnamed();
        self.analysis.facts.names_all = false;
        // If `$TMPDIR` is set, it leads to a scratch folder; if it is empty, to something that is not there.
        let is_absent = |target: &Target| target.extent != Extent::Whole || !exists(&target.path);
        if let Some(name) =
            path.strip_prefix(UNSET_TEMPORARY).and_then(|rest| rest.strip_prefix('/')?.split('/').next())
            && name.starts_with(|first| !value::is_mark(first))
            && self.resolver.targets(&format!("/{name}"), false).iter().all(is_absent)
        {
            return;
        }
        let is_unset = !path.starts_with(UNKNOWN);
        let rest = value::shown(path.trim_start_matches(|character| value::starts_unknown(&String::from(character))));
        let does = match change {
            _ if is_unset && rest.starts_with('/') && change.deletes() => {
                format!("starts with a variable that is not set in this call, so it would delete {rest}")
            }
            Change::DeleteTree | Change::Clean => "removes a tree whose path is not known before it runs".into(),
            Change::Delete if rest.contains("/*") => {
                "deletes files in a folder that is not known before it runs".into()
            }
            _ => return,
        };
        let instead = "Write the path out, or set the variable in the same command.";
        self.object(&Hazard::new("unknown-target", does, instead));
    }

    pub(super) fn target(&mut self, target: &Target, change: Change, contents: Option<&str>) {
        let Target { path, extent } = target;
        let is_whole = *extent == Extent::Whole && change != Change::Clean;
        let place = self.places.of(path, !is_whole);
        // Without `-r`, a folder is neither removed nor written to.
        let is_spared = matches!(change, Change::Delete | Change::Rewrite | Change::Overwrite)
            && is_whole
            && path.is_dir()
            && !path.is_symlink();
        if is_spared && (place != Place::Outside || change == Change::Overwrite) {
            return;
        }
        let destroys = match change {
            Change::Add => false,
            Change::Overwrite => is_whole && exists(path) || place == Place::Device,
            _ => true,
        };
        if is_whole {
            self.check_settings(path, change, contents);
        }
        if destroys && *extent != Extent::Some {
            self.lose_copies(None, &path.to_string_lossy());
            self.destroy_what_was_moved_to(path);
        }
        if !change.deletes() && change != Change::Rewrite && is_whole && !destroys && !exists(path) {
            self.created.insert(path.clone());
        }
        if place == Place::Outside && (is_whole || destroys) {
            self.save_outside(path);
        }
        let verb = if change.deletes() { "deletes" } else { "overwrites" };
        let shown = format!("{}{}", if is_whole { "" } else { "files in " }, self.places.shown(path));
        let hazard = match place {
            Place::Store if path.ends_with("config.json") && is_whole => return,
            Place::Store => changes_store(),
            Place::Project | Place::History if !destroys || (is_whole && !exists(path)) => {
                self.analysis.destructive |= change.deletes();
                return self.analysis.writes.extend(is_whole.then(|| path.clone()));
            }
            Place::Project if *extent == Extent::Some => return self.lose_unnamed(),
            Place::Project => {
                let is_saved_apart = path.strip_prefix(self.context.project).is_ok_and(is_tool_state);
                self.analysis.outside.extend(is_saved_apart.then(|| path.clone()));
                self.analysis.destructive = true;
                self.analysis.overwrites.extend((!change.deletes()).then(|| path.clone()));
                return self.analysis.destroys.push(path.clone());
            }
            _ if !destroys => return,
            Place::Outside if self.is_created(path) || self.expends(path, change) => return,
            Place::Scratch => return self.analysis.elsewhere.push(path.clone()),
            Place::History => Hazard::new(
                "git-folder",
                format!("{verb} {shown}, which holds a repository's history and unpushed commits"),
                "Use git's own commands, or clone afresh into another folder.",
            ),
            Place::AroundProject => Hazard::new(
                "outside-project",
                format!("{verb} {shown} and with it the whole project, history included"),
                "Name the files inside the project that should go.",
            ),
            Place::Device => Hazard::new(
                "disk",
                format!("{verb} the device {shown}"),
                "Check the device with `lsblk`, and leave this to the user.",
            ),
            Place::Outside => {
                let instead = if change.deletes() {
                    "Move it to a scratch folder instead, or leave it to the user."
                } else {
                    "Append to it, or change it with the Edit tool, which saves it first."
                };
                let does = format!("{verb} {shown}, which is outside the project");
                Hazard::new("outside-project", does, instead)
            }
        };
        self.analysis.elsewhere.push(path.clone());
        self.object(&hazard);
    }

    /// The kernel's own files are no data, and a folder around the project or the home folder is too much.
    pub(super) fn save_outside(&mut self, path: &Path) {
        let is_too_broad =
            [self.places.project, &self.places.home, &self.places.store].iter().any(|inner| inner.starts_with(path));
        if !is_too_broad && !["/proc", "/sys", "/dev"].iter().any(|kernel| path.starts_with(kernel)) {
            self.analysis.outside.push(path.to_owned());
        }
    }

    /// Saves a file outside the project that a program may write. Hidden ones are mostly credentials that it reads.
    /// What is not there yet, it may make.
    pub(super) fn argument(&mut self, path: &str) {
        for Target { path, .. } in self.resolver.targets(path, true) {
            let names = path.strip_prefix(&self.places.home).unwrap_or(&path);
            let is_hidden = names.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
            let is_small = || path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_ARGUMENT_BYTES);
            if self.places.of(&path, false) != Place::Outside {
                continue;
            }
            if !is_hidden && is_small() {
                self.save_outside(&path);
            } else if !exists(&path) && path.parent().is_some_and(|folder| folder != Path::new("/") && folder.is_dir())
            {
                self.created.insert(path);
            }
        }
    }

    pub(super) fn check_settings(&mut self, path: &Path, change: Change, contents: Option<&str>) {
        let after = match contents {
            _ if change.deletes() => Some(""),
            Some(text) if change != Change::Add && value::is_known(text) => Some(text),
            _ => None,
        };
        for file in self.context.protected.files_at(path) {
            if self.context.protected.is_lowered(&file, after, &self.source) {
                let instead = "Use the Edit tool, whose changes can be checked, or ask the user.";
                self.object(&lowers_protection(&self.places.shown(&file), instead));
            }
        }
    }
}

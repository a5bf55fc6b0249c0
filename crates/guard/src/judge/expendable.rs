//! What may go unasked outside the project: litter, what the conversation made, and what it copied first.

use std::fs::Metadata;
use std::path::Path;

use alfred_core::project::GitFolders;
use alfred_core::rebuildable::{is_tool_name, is_usual_name};

use super::paths::{Extent, Target, is_cache};
use super::places::Place;
use super::{Judge, exists, repository};
use crate::effects::{Change, Hazard, is_backup_of, remote_file};
use crate::sql::bare_name;
use crate::value::{self, is_listed};

/// What a file manager, an interpreter or a running program leaves in a folder, and makes again.
const LITTER: &str = ".DS_Store .metadata_never_index .localized Thumbs.db __pycache__ .pytest_cache SingletonLock \
    SingletonCookie SingletonSocket";
/// Where, in its own folder, an agent keeps an entry for each team and each list of tasks that it is working on.
const AGENT_STATE: [&str; 3] = ["teams", "tasks", "todos"];
/// Where an installed program's files go, beneath a prefix such as `~/.local`.
const INSTALLED: &str = "bin sbin lib libexec include share/man share/bash-completion share/zsh share/fish";
/// The scratch folders of another machine or a container.
const REMOTE_SCRATCH: [&str; 4] = ["/tmp/", "/var/tmp/", "/var/cache/", "/var/lib/apt/lists/"];
/// Files that mark a process, or that are on their way to another name.
const REMOTE_LEFTOVERS: [&str; 6] = [".pid", ".lock", ".sock", ".new", ".tmp", ".part"];
/// How many paths and copies of one command are kept in mind.
const MAX_REMEMBERED: usize = 200;

/// A copy that the command has made, and that is still there.
pub(super) struct Backup {
    machine: Option<String>,
    original: String,
    copy: String,
    /// The original has been destroyed since.
    is_needed: bool,
}

pub(super) fn is_litter(name: &str) -> bool {
    is_listed(name, LITTER)
        || [".pyc", ".pid", ".sock"].iter().any(|ending| name.ends_with(ending))
        || name.starts_with("._")
}

/// What a conversation notes of a call that makes `path`, unless that is there.
pub(super) fn making(path: &Path) -> Option<String> {
    path.ancestors().take_while(|folder| !exists(folder)).last().map(made)
}

fn made(path: &Path) -> String {
    format!("made {}", path.display())
}

fn backed_up(machine: Option<&str>, path: &str) -> String {
    format!("backed up {}:{path}", machine.unwrap_or_default())
}

fn adopted(name: &str) -> String {
    format!("moved data to {name}")
}

fn is_within(path: &str, folder: &str) -> bool {
    Path::new(path).starts_with(folder)
}

impl Judge<'_> {
    /// Whether `path`, which is outside the project, may be destroyed unasked. The checkpoint has to hold it then,
    /// since a copy can fail and a file's times do not tell everything.
    pub(super) fn expends(&mut self, path: &Path, change: Change) -> bool {
        let is_saved = self.analysis.outside.last().is_some_and(|last| last == path);
        let is_expendable = is_saved
            && (self.relies_on_copy(path)
                || self.is_agent_state(path)
                || (change == Change::Overwrite && self.installed.contains(path))
                || self.is_throwaway(path)
                || (!change.deletes() && self.was_backed_up(path))
                || self.is_kept_by_git(path));
        if is_expendable {
            self.expendable.push(path.to_owned());
            self.analysis.destructive = true;
            self.analysis.elsewhere.push(path.to_owned());
            self.analysis.overwrites.extend((!change.deletes()).then(|| path.to_owned()));
        }
        is_expendable
    }

    fn is_agent_state(&self, path: &Path) -> bool {
        let folder = alfred_base::files::resolve(&self.context.environment.agent.user_folder);
        path.parent().is_some_and(|parent| AGENT_STATE.iter().any(|name| parent.starts_with(folder.join(name))))
    }

    /// Notes a copy or a link that installs the project, so that what it replaces is most likely an earlier build.
    pub(super) fn note_install(&mut self, source: &Path, copy: &Path) {
        let home = &self.places.home;
        let prefixes = [home.join(".local"), home.join(".cargo"), home.join("go"), "/usr/local".into()];
        let mut inner = prefixes.iter().filter_map(|prefix| copy.strip_prefix(prefix).ok());
        let is_installed = copy.starts_with(home.join("bin"))
            || inner.any(|inner| INSTALLED.split(' ').any(|folder| inner.starts_with(folder)));
        self.installed.extend((is_installed && source.starts_with(self.places.project)).then(|| copy.to_owned()));
    }

    pub(super) fn is_created(&self, path: &Path) -> bool {
        path.ancestors().any(|folder| self.created.contains(folder))
    }

    /// Whether an earlier call made `path`, and nobody else has put or changed anything in it.
    pub(super) fn is_throwaway(&mut self, path: &Path) -> bool {
        if !path.ancestors().any(|folder| self.conversation.noted(&made(folder)).is_some()) {
            return false;
        }
        // A package manager's files and git's objects may be links to older ones.
        let is_shared = |entry: &walkdir::DirEntry| {
            entry.depth() > 0
                && (is_cache(&entry.file_name().to_string_lossy()) || entry.path().ends_with(".git/objects"))
        };
        let mut walk =
            walkdir::WalkDir::new(path).follow_root_links(false).into_iter().filter_entry(|entry| !is_shared(entry));
        !exists(path)
            || walk.all(|entry| {
                self.resolver.may_read()
                    && entry
                        .is_ok_and(|entry| entry.path().symlink_metadata().is_ok_and(|facts| self.is_its_work(&facts)))
            })
    }

    /// A file that is moved keeps its time of birth, and one that is unpacked has an older time of change.
    fn is_its_work(&self, facts: &Metadata) -> bool {
        let Ok(changed) = facts.modified() else { return false };
        let born = facts.created().unwrap_or(changed);
        self.conversation.was_working_at(born)
            && (facts.is_dir() || changed <= born || self.conversation.was_working_at(changed))
    }

    fn was_backed_up(&self, path: &Path) -> bool {
        let copied = self.conversation.noted(&backed_up(None, &path.to_string_lossy()));
        let changed = || path.metadata().and_then(|facts| facts.modified());
        copied.is_some_and(|copied| {
            changed().is_ok_and(|changed| changed <= copied || self.conversation.was_working_at(changed))
        })
    }

    /// Whether it is a file or a build's output in another worktree of the project's repository, with no work of
    /// the user's in it.
    fn is_kept_by_git(&self, path: &Path) -> bool {
        let history = |root: &Path| GitFolders::at(root).map(|git| alfred_base::files::resolve(&git.common));
        let Some(root) = repository::root_of(path).filter(|root| path != *root && !path.starts_with(root.join(".git")))
        else {
            return false;
        };
        let has_no_work = || match path.symlink_metadata() {
            Ok(facts) if facts.is_dir() => {
                let name = path.file_name().unwrap_or_default().as_encoded_bytes();
                (is_tool_name(name) || is_usual_name(name)) && repository::is_ignored(path)
            }
            Ok(facts) => repository::is_committed(path) || self.is_its_work(&facts),
            Err(_) => !exists(path),
        };
        history(root).is_some_and(|other| Some(other) == history(self.places.project)) && has_no_work()
    }

    pub(super) fn copy(&mut self, machine: Option<&str>, original: &str, copy: &str) {
        if machine.is_some() {
            return self.remember_copy(machine, original.into(), copy.into());
        }
        let Some(Target { path: destination, extent }) = self.targets(copy, true).pop() else { return };
        for Target { path, .. } in self.targets(original, false).into_iter().filter(|from| from.extent == Extent::Whole)
        {
            let name = if extent == Extent::Whole {
                path.file_name().unwrap_or_default()
            } else {
                value::base_name(copy).as_ref()
            };
            let copy = if destination.is_dir() { destination.join(name) } else { destination.clone() };
            if self.places.of(&path, false) == Place::Outside && self.places.of(&copy, false) != Place::Device {
                self.remember_copy(None, path.to_string_lossy().into(), copy.to_string_lossy().into());
            }
        }
    }

    fn remember_copy(&mut self, machine: Option<&str>, original: String, copy: String) {
        if self.backups.len() < MAX_REMEMBERED && value::is_known(&original) && original != copy {
            self.backups.push(Backup { machine: machine.map(String::from), original, copy, is_needed: false });
        }
    }

    /// Forgets the copies that go with `path`, and says whether one of them was all that was left of its original.
    pub(super) fn lose_copies(&mut self, machine: Option<&str>, path: &str) -> bool {
        let goes = |backup: &mut Backup| {
            backup.machine.as_deref() == machine && (is_within(&backup.copy, path) || is_within(path, &backup.copy))
        };
        self.backups.extract_if(.., goes).filter(|backup| backup.is_needed).count() > 0
    }

    fn copy_of(&mut self, machine: Option<&str>, path: &str) -> Option<&Backup> {
        let holds_it = |backup: &&mut Backup| backup.machine.as_deref() == machine && is_within(path, &backup.original);
        let backup = self.backups.iter_mut().find(holds_it)?;
        backup.is_needed = true;
        Some(backup)
    }

    /// To copy a file and destroy it is to move it, so the copy is no throwaway.
    fn relies_on_copy(&mut self, path: &Path) -> bool {
        let Some(Backup { original, copy, .. }) = self.copy_of(None, &path.to_string_lossy()) else { return false };
        let (original, copy) = (Path::new(original).to_owned(), Path::new(copy).to_owned());
        self.moves.push((original, copy));
        true
    }

    pub(super) fn remote_file(&mut self, machine: &str, path: &str, deletes: bool) {
        let is_worthless = REMOTE_SCRATCH.iter().any(|folder| path.starts_with(folder))
            || REMOTE_LEFTOVERS.iter().any(|ending| path.ends_with(ending))
            || path.split('/').any(|name| is_cache(name) || is_litter(name));
        let is_last_copy = self.lose_copies(Some(machine), path);
        let was_backed_up = !deletes && self.conversation.noted(&backed_up(Some(machine), path)).is_some();
        // The conversation has the text that it wrote. A system's settings are no throwaway, though.
        let is_own = self.has_created(&remote_file(machine, path)) && !(deletes && path.starts_with("/etc/"));
        if is_last_copy || !(is_worthless || was_backed_up || is_own || self.copy_of(Some(machine), path).is_some()) {
            let does = value::shown(&format!("destroys {path} on {machine}, where no checkpoint reaches"));
            self.object(&Hazard::new("remote-files", does, "Rename it there instead, or copy it away first."));
        }
    }

    pub(super) fn create(&mut self, thing: &str, is_new: bool) {
        if !self.notes.at_once.contains(&format!("asked about {thing}")) {
            self.things.insert(thing.to_owned());
            self.notes.on_success.extend((is_new && value::is_known(thing)).then(|| format!("created {thing}")));
        }
    }

    /// The same object can be spelled and reached in many ways, so nothing of that name is a throwaway any more.
    pub(super) fn adopt(&mut self, name: &str) {
        self.notes.at_once.push(adopted(name));
    }

    pub(super) fn has_created(&self, thing: &str) -> bool {
        let adopted = adopted(&bare_name(thing));
        let noted = |what: &str| self.conversation.noted(&format!("{what} {thing}")).is_some();
        (self.things.contains(thing) || noted("created"))
            && !noted("asked about")
            && !self.notes.at_once.contains(&adopted)
            && self.conversation.noted(&adopted).is_none()
    }

    /// What is dropped and created again takes the place of something that mattered, so it is no throwaway.
    pub(super) fn remove(&mut self, things: &[String], hazard: &Hazard) {
        if things.is_empty() || !things.iter().all(|thing| self.has_created(thing)) {
            self.notes.at_once.extend(things.iter().map(|thing| format!("asked about {thing}")));
            self.object(hazard);
        }
    }

    /// Adds the files and the backups that the command leaves behind to its notes.
    pub(super) fn note_files(&mut self) {
        let is_only_copy = |path: &Path| {
            self.backups.iter().any(|backup| backup.is_needed && Path::new(&backup.copy).starts_with(path))
        };
        let outside =
            self.created.iter().filter(|path| self.places.of(path, false) == Place::Outside && !is_only_copy(path));
        self.notes.at_once.extend(outside.take(MAX_REMEMBERED).filter_map(|path| making(path)));
        self.notes.at_once.dedup();
        let backups = self.backups.iter().filter(|backup| is_backup_of(&backup.original, &backup.copy));
        self.notes.on_success.extend(backups.map(|backup| backed_up(backup.machine.as_deref(), &backup.original)));
    }
}

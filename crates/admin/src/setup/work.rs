//! One run of `init`, `sync` or `uninstall`: what it found, what it plans, and carrying that out.

use std::collections::BTreeSet;
use std::fs::{File, OpenOptions};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use alfred_base::{Environment, files};
use alfred_clients::edit::plan::{self, ChangedMeanwhile, Plan};
use alfred_clients::registrar::{Draft, HOOKS_FOLDER};
use alfred_core::Project;
use alfred_core::checkpoint::Operation;
use alfred_router::Run;
use alfred_router::settings::Authority;
use anyhow::{Context, Result};

use super::{Clients, FileChange, Mode, Report, Scope, exclude};

pub(super) struct Work<'a> {
    pub(super) environment: &'a Environment,
    pub(super) project: &'a Project,
    pub(super) clients: Clients<'a>,
    pub(super) is_tracked: &'a dyn Fn(&Path) -> bool,
    pub(super) draft: Draft,
    /// What has to wait until no entry needs the files any more.
    pub(super) last: Plan,
    /// Our files that git should not show.
    pub(super) hidden: BTreeSet<PathBuf>,
    /// Whether to take a checkpoint even if nothing is overwritten.
    pub(super) needs_checkpoint: bool,
    /// What the checkpoint has to hold.
    pub(super) overwritten: Vec<PathBuf>,
    /// Whether other people's files in the hooks folder stay.
    pub(super) keeps_strays: bool,
    /// The program that is being registered, if one is.
    pub(super) program: String,
    /// Scopes that end up with nothing of ours, and so need no receipt.
    pub(super) vacated: Vec<Scope>,
    pub(super) report: Report,
}

impl Work<'_> {
    pub(super) fn run(
        environment: &Environment,
        project: &Project,
        mode: Mode,
        make_plan: impl Fn(&mut Work<'_>) -> Result<()>,
    ) -> Result<Report> {
        let _lock = (mode == Mode::Apply).then(|| lock(environment)).transpose()?;
        let tracked = exclude::list_tracked(project).map_err(|error| format!("cannot tell what git tracks: {error}"));
        let is_tracked = &|path: &Path| tracked.as_ref().is_ok_and(|names| exclude::is_listed(project, names, path));
        let (mut attempts_left, mut changes) = (3, Vec::new());
        loop {
            attempts_left -= 1;
            let mut work = Work {
                environment,
                project,
                clients: Clients::read(environment, project),
                is_tracked,
                draft: Draft { warnings: Vec::from_iter(tracked.as_ref().err().cloned()), ..Draft::default() },
                last: Plan::default(),
                hidden: BTreeSet::new(),
                needs_checkpoint: false,
                overwritten: Vec::new(),
                keeps_strays: false,
                program: String::new(),
                vacated: Vec::new(),
                report: Report::default(),
            };
            for scope in Scope::ALL {
                *work.draft.receipt(scope) = work.load_receipt(scope)?;
            }
            make_plan(&mut work).map_err(|error| anyhow::anyhow!("{error:#}\nNothing was changed."))?;
            work.draft.plan.then(std::mem::take(&mut work.last));
            for change in work.draft.plan.changes() {
                changes.retain(|earlier: &FileChange| earlier.path != change.path);
                changes.push(change);
            }
            let result = if mode == Mode::Apply { work.apply() } else { Ok(()) };
            // A running client rewrites some of its files often.
            if attempts_left == 0 || !result.as_ref().is_err_and(|error| error.is::<ChangedMeanwhile>()) {
                let Draft { notes, warnings, .. } = work.draft;
                return result.map(|()| Report { changes, notes, warnings, ..work.report });
            }
        }
    }

    fn apply(&mut self) -> Result<()> {
        if self.needs_checkpoint || !self.overwritten.is_empty() {
            self.take_checkpoint().context("nothing was changed, because the checkpoint failed")?;
        }
        for (&scope, receipt) in &self.draft.receipts {
            if !self.vacated.contains(&scope) && self.load_receipt(scope)? != *receipt {
                self.save_receipt(scope, receipt)?;
            }
        }
        if let Some(folder) = Path::new(&self.program).parent() {
            note_install_folder(self.environment, folder)?;
        }
        std::mem::take(&mut self.draft.plan).apply()?;
        self.vacated.iter().try_for_each(|&scope| self.save_receipt(scope, &self.draft.receipts[&scope].vacated()))
    }

    fn take_checkpoint(&mut self) -> Result<()> {
        let run = Run::new(self.environment.clone(), self.project.clone(), Authority::Event);
        // Named one by one, the files are saved even where git ignores all of `.claude`.
        let folder = walkdir::WalkDir::new(self.project.root.join(HOOKS_FOLDER)).follow_root_links(false);
        let files = folder.into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
        let files: Vec<PathBuf> = files.map(walkdir::DirEntry::into_path).collect();
        let name = run.checkpoints().create(Operation::Sync, "rewrite .claude/hooks/alfred", &files)?.name;
        if !self.overwritten.is_empty() {
            let typed = |path: &PathBuf| path.strip_prefix(&self.environment.cwd).unwrap_or(path).display().to_string();
            let paths: Vec<String> = self.overwritten.iter().map(typed).collect();
            let paths = shlex::try_join(paths.iter().map(String::as_str))?;
            let way_back = format!("alfred-hooks checkpoint restore {name} {paths}");
            self.draft.notes.push(format!("`{way_back}` brings back what was replaced or removed."));
        }
        self.report.checkpoint = Some(name);
        Ok(())
    }
}

/// For the launcher, when the client's PATH lacks that folder.
fn note_install_folder(environment: &Environment, folder: &Path) -> Result<()> {
    let (path, line) = (environment.state_home.join("install-folder"), format!("{}\n", folder.display()));
    if plan::read(&path)?.as_deref() != Some(line.as_bytes()) {
        files::replace_private(&path, line.as_bytes()).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// One lock for all projects, since they share the user's files.
fn lock(environment: &Environment) -> Result<File> {
    let path = environment.state_home.join("setup.lock");
    let locked = files::open_private(&path, OpenOptions::new().write(true))
        .and_then(|file| files::lock_until(&file, Instant::now() + Duration::from_secs(60)).map(|()| file));
    locked.with_context(|| format!("cannot lock {}; ALFRED_HOME has to be a writable folder", path.display()))
}

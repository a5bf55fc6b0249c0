//! One run of `init`, `sync` or `uninstall`: what it found, what it plans, and carrying that out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, OpenOptions};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use alfred_base::{Environment, files};
use alfred_clients::claude::places;
use alfred_clients::claude::registration::Registration;
use alfred_clients::edit::edited_file::EditedFile;
use alfred_clients::edit::plan::{self, ChangedMeanwhile, Plan};
use alfred_core::Project;
use alfred_core::checkpoint::Operation;
use alfred_router::Run;
use alfred_router::settings::Authority;
use anyhow::{Context, Result};

use super::exclude::Tracked;
use super::mcp::ServerList;
use super::receipt::{self, Receipt};
use super::{FileChange, Mode, Report, Scope};

pub(super) struct Work<'a> {
    pub(super) environment: &'a Environment,
    pub(super) project: &'a Project,
    /// Kept up to date with the planned edits.
    pub(super) registration: Registration,
    pub(super) tracked: Tracked<'a>,
    pub(super) plan: Plan,
    /// Steps that have to wait until no entry needs the files any more.
    pub(super) last: Plan,
    /// Our files that git should not show.
    pub(super) hidden: BTreeSet<PathBuf>,
    pub(super) needs_checkpoint: bool,
    /// What only the checkpoint will hold afterwards.
    pub(super) overwritten: Vec<PathBuf>,
    /// Whether other people's files in the hooks folder stay.
    pub(super) keeps_strays: bool,
    /// The program that is being registered.
    pub(super) program: Option<String>,
    /// Scopes that end up with nothing of ours, and so need no receipt.
    pub(super) vacated: Vec<Scope>,
    pub(super) report: Report,
    receipts: BTreeMap<Scope, Receipt>,
}

impl<'a> Work<'a> {
    pub(super) fn run(
        environment: &'a Environment,
        project: &'a Project,
        mode: Mode,
        make_plan: impl Fn(&mut Self) -> Result<()>,
    ) -> Result<Report> {
        let mut attempts_left = 3;
        let _lock = (mode == Mode::Apply).then(|| lock(environment)).transpose()?;
        let mut done = Vec::new();
        loop {
            attempts_left -= 1;
            let mut work = Self::new(environment, project)?;
            make_plan(&mut work).map_err(|error| anyhow::anyhow!("{error:#}\nNothing was changed."))?;
            work.plan.then(std::mem::take(&mut work.last));
            for change in work.plan.changes() {
                done.retain(|earlier: &FileChange| earlier.path != change.path);
                done.push(change);
            }
            let result = if mode == Mode::Apply { work.apply() } else { Ok(()) };
            // A running client rewrites `.claude.json` often.
            if attempts_left == 0 || !result.as_ref().is_err_and(|error| error.is::<ChangedMeanwhile>()) {
                return result.map(|()| Report { changes: done, ..work.report });
            }
        }
    }

    fn new(environment: &'a Environment, project: &'a Project) -> Result<Self> {
        let load = |scope| Ok((scope, Receipt::load(&receipt::path(environment, project, scope))?));
        Ok(Self {
            environment,
            project,
            registration: Registration::read(environment, project),
            tracked: Tracked::list(project),
            plan: Plan::default(),
            last: Plan::default(),
            hidden: BTreeSet::new(),
            needs_checkpoint: false,
            overwritten: Vec::new(),
            keeps_strays: false,
            program: None,
            vacated: Vec::new(),
            report: Report::default(),
            receipts: [Scope::User, Scope::Project, Scope::Local].into_iter().map(load).collect::<Result<_>>()?,
        })
    }

    pub(super) fn receipt(&mut self, scope: Scope) -> &mut Receipt {
        self.receipts.entry(scope).or_default()
    }

    pub(super) fn settings_path(&self, scope: Scope) -> PathBuf {
        places::settings_file(self.environment, &self.project.root, scope)
    }

    /// Plans what `edit` does to the settings file of `scope`. Its second argument is the
    /// receipt's [`Receipt::replaced_hooks`].
    pub(super) fn edit_settings(
        &mut self,
        scope: Scope,
        edit: impl FnOnce(&mut EditedFile<'_>, &mut Option<String>) -> Result<()>,
    ) -> Result<()> {
        let path = self.settings_path(scope);
        let receipt = self.receipts.entry(scope).or_default();
        let mut file = EditedFile::open(&self.plan, &path, &mut receipt.settings)?;
        edit(&mut file, &mut receipt.replaced_hooks)?;
        if let Some(source) = self.registration.sources.iter_mut().find(|source| source.path == path) {
            source.set(file.value().clone());
        }
        file.save(&mut self.plan, 0o644);
        Ok(())
    }

    /// Lists or unlists the MCP server. The hooks work without it, so a failure is a warning.
    pub(super) fn edit_mcp_server(&mut self, scope: Scope, program: Option<&str>) {
        let list = ServerList::of(self.environment, self.project, scope);
        let receipt = self.receipts.entry(scope).or_default();
        let listed_under = list.project.clone().filter(|_| program.is_some());
        let before_move =
            std::mem::replace(&mut receipt.listed_under, listed_under).filter(|root| !Path::new(root).exists());
        let edited = EditedFile::open(&self.plan, &list.path, &mut receipt.mcp).and_then(|mut file| {
            if before_move.is_some() {
                let left_behind = ServerList { path: list.path.clone(), project: before_move };
                left_behind.set(&mut file, None)?;
            }
            let is_free = list.set(&mut file, program)?;
            anyhow::ensure!(is_free, "{}: another server is called `alfred`; rename it", list.path.display());
            file.save(&mut self.plan, if scope == Scope::Project { 0o644 } else { 0o600 });
            Ok(())
        });
        if let Err(error) = edited {
            self.report.warnings.push(format!("the MCP server's entry was left as it is: {error:#}"));
        }
    }

    /// Fails if a file of the project that may hold our entries does not parse: a plan would take
    /// that scope for empty.
    pub(super) fn refuse_unreadable_registration(&self) -> Result<()> {
        for source in &self.registration.sources {
            if let Some(cause) = source.unreadable().filter(|_| source.scope != Scope::User) {
                anyhow::ensure!(!mentions_us(&source.path)?, "{cause}");
            }
        }
        Ok(())
    }

    pub(super) fn shown(&self, path: &Path) -> String {
        self.project.relative(path).display().to_string()
    }

    fn apply(&mut self) -> Result<()> {
        if self.needs_checkpoint {
            let name = self.take_checkpoint().context("nothing was changed, because the checkpoint failed")?;
            self.note_way_back(&name)?;
            self.report.checkpoint = Some(name);
        }
        let path = |scope| receipt::path(self.environment, self.project, scope);
        for (&scope, receipt) in &self.receipts {
            if !self.vacated.contains(&scope) && Receipt::load(&path(scope))? != *receipt {
                receipt.save(&path(scope))?;
            }
        }
        if let Some(folder) = self.program.as_deref().and_then(|program| Path::new(program).parent()) {
            note_install_folder(self.environment, folder)?;
        }
        std::mem::take(&mut self.plan).apply()?;
        self.vacated.iter().try_for_each(|&scope| Receipt::default().save(&path(scope)))
    }

    fn note_way_back(&mut self, checkpoint: &str) -> Result<()> {
        if !self.overwritten.is_empty() {
            let typed = |path: &PathBuf| path.strip_prefix(&self.environment.cwd).unwrap_or(path).display().to_string();
            let paths: Vec<String> = self.overwritten.iter().map(typed).collect();
            self.report.notes.push(format!(
                "`alfred-hooks checkpoint restore {checkpoint} {}` brings back what was replaced or removed.",
                shlex::try_join(paths.iter().map(String::as_str))?
            ));
        }
        Ok(())
    }

    fn take_checkpoint(&self) -> Result<String> {
        let run = Run::new(self.environment.clone(), self.project.clone(), Authority::Event);
        // Named one by one, the files are saved even where git ignores all of `.claude`.
        let folder = walkdir::WalkDir::new(self.project.root.join(places::HOOKS_FOLDER)).follow_root_links(false);
        let files = folder.into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
        let files: Vec<PathBuf> = files.map(walkdir::DirEntry::into_path).collect();
        Ok(run.checkpoints().create(Operation::Sync, "rewrite .claude/hooks/alfred", &files)?.name)
    }
}

pub(super) fn mentions_us(path: &Path) -> Result<bool> {
    let bytes = plan::read(path)?.unwrap_or_default();
    Ok(memchr::memmem::find(&bytes, places::PROGRAM.as_bytes()).is_some())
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

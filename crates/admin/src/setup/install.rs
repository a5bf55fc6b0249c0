//! Plans `init` and `sync`.

use alfred_clients::Need;
use alfred_clients::claude::entry::{self, Entry};
use alfred_clients::claude::places::{self, LAUNCHER};
use alfred_clients::claude::registration::Source;
use alfred_clients::edit::plan;
use alfred_router::settings::Authority;
use alfred_router::{Run, catalog, needs};
use anyhow::{Result, bail, ensure};

use super::mcp::ServerList;
use super::work::Work;
use super::{Scope, settings_file, stamped};

impl Work<'_> {
    pub(super) fn init(&mut self, scope: Scope) -> Result<()> {
        let program = self.find_program()?;
        let is_project = !self.environment.is_home_or_above(&self.project.root);
        ensure!(
            is_project || scope == Scope::User,
            "{} is not a project: run this in one, or use `--scope user` for all of them",
            self.project.root.display()
        );
        if is_project {
            self.refuse_unreadable_registration()?;
        }
        let needs = self.needs(Authority::Typed);
        if is_project && self.receipt(Scope::Local).earlier_logs.is_none() {
            self.receipt(Scope::Local).earlier_logs = Some(self.log_names());
        }
        match scope {
            Scope::User => self.init_user(&program)?,
            Scope::Project => self.init_project(&needs)?,
            Scope::Local => self.add_local_files()?,
        }
        if is_project {
            self.settle_local_scope(&program, &needs, scope == Scope::Local)?;
            self.settle_local_mcp_server(&program, scope);
            self.hide_from_git()?;
        }
        self.warn_of_obstacles();
        Ok(())
    }

    pub(super) fn sync(&mut self) -> Result<()> {
        let program = self.find_program()?;
        ensure!(
            !self.environment.is_home_or_above(&self.project.root),
            "{} is not a project: run this in one, or run `alfred-hooks init --scope user`",
            self.project.root.display()
        );
        if let Some(cause) = self.registration.sources.iter().find_map(Source::unreadable) {
            bail!("{cause}");
        }
        self.needs_checkpoint = true;
        let needs = self.needs(Authority::Typed);
        self.write_templates(true);
        let forwarder = stamped::library_forwarder(&self.project.root);
        if forwarder.path.symlink_metadata().is_err() {
            self.write_stamped(forwarder, Scope::Project)?;
        }
        if self.registration.has(Scope::User) {
            self.register_user(&program)?;
        }
        if self.registration.has(Scope::Project) {
            self.register(Scope::Project, &launcher(), &needs)?;
        }
        if self.registration.is_set_up() {
            self.settle_local_scope(&program, &needs, false)?;
        } else {
            self.report.notes.push("The hooks are not set up here: run `alfred-hooks init`.".into());
        }
        for scope in self.registration.scopes_with_commands() {
            for file in self.commands(scope)? {
                if file.path.symlink_metadata().is_err() {
                    self.write_stamped(file, scope)?;
                }
            }
        }
        self.remove_strays();
        self.hide_from_git()?;
        self.warn_of_obstacles();
        Ok(())
    }

    fn find_program(&mut self) -> Result<String> {
        Ok(self.program.insert(places::installed_program(self.environment)?).clone())
    }

    /// Registering runs nothing, so it need not wait for trust.
    fn needs(&mut self, authority: Authority) -> Vec<Need> {
        let strongest = if authority == Authority::None { Scope::User } else { Scope::Local };
        let environment = self.registration.as_hooks_get(self.environment, strongest);
        let run = Run::new(environment, self.project.clone(), authority);
        if authority == Authority::Typed {
            // A misspelt event would otherwise leave its chain unregistered in silence.
            let (configuration, warnings) = (&run.configuration, &mut self.report.warnings);
            warnings.extend(configuration.errors.iter().map(|error| format!("ignoring {error}")));
            warnings.extend(configuration.warnings.iter().cloned());
            warnings.extend(catalog::findings(&run).into_iter().map(|found| found.message));
        }
        needs::needs(run.settings())
    }

    /// One project's chains are no reason to run in all of them: those go to its local scope.
    fn register_user(&mut self, program: &str) -> Result<()> {
        let needs = self.needs(Authority::None);
        self.register(Scope::User, program, &needs)
    }

    fn register(&mut self, scope: Scope, program: &str, needs: &[Need]) -> Result<()> {
        let needs = self.not_wired_by_hand(scope, needs);
        self.edit_settings(scope, |file, _| settings_file::register(file, program, &needs))
    }

    /// Beside a working entry of the user's, ours would make the event run twice. Only project
    /// scope's launcher gives way to a direct entry by itself.
    fn not_wired_by_hand(&self, scope: Scope, needs: &[Need]) -> Vec<Need> {
        let by_hand: Vec<Entry> = self
            .entries(|source| source == scope)
            .filter(|entry| entry.is_ours() && !entry.is_from_init())
            .filter(|entry| scope != Scope::Project || entry.uses_launcher())
            .filter(|entry| entry.find_program(self.environment, &self.project.root).is_some())
            .collect();
        let is_wanted = |need: &&Need| !by_hand.iter().any(|entry| need.is_answered_by(entry));
        needs.iter().filter(is_wanted).cloned().collect()
    }

    fn init_user(&mut self, program: &str) -> Result<()> {
        self.register_user(program)?;
        self.edit_mcp_server(Scope::User, Some(program));
        self.write_commands(Scope::User)
    }

    fn init_project(&mut self, needs: &[Need]) -> Result<()> {
        let root = &self.project.root;
        let is_new = !self.registration.has(Scope::Project);
        self.write_templates(true);
        self.write_commands(Scope::Project)?;
        let needs = &self.not_wired_by_hand(Scope::Project, needs);
        self.write_stamped(stamped::library_forwarder(root), Scope::Project)?;
        let executor = stamped::executor_forwarder(root);
        match plan::read(&executor.path)? {
            Some(old) if stamped::was_ours(&old) => self.write_stamped(executor, Scope::Project)?,
            Some(_) => {
                self.displace(&executor.path)?;
                self.plan.create(&executor.path, executor.text.into_bytes(), executor.mode);
            }
            None => {}
        }
        let has_python =
            |work: &Self, scope| work.entries(|source| source == scope).any(|entry| entry.is_python_alfred());
        let replaces_python = has_python(self, Scope::Project) || has_python(self, Scope::Local);
        for scope in [Scope::Project, Scope::Local] {
            if scope == Scope::Project || has_python(self, scope) && !self.tracked.contains(&self.settings_path(scope))
            {
                self.edit_settings(scope, |file, replaced_hooks| {
                    *replaced_hooks = settings_file::hooks_with_python_alfred(file)?.or(replaced_hooks.take());
                    if scope == Scope::Project {
                        settings_file::register(file, &launcher(), needs)?;
                    }
                    settings_file::remove_python_alfred(file)
                })?;
            }
        }
        // The client gives a server's command no variable for the project, but starts it there.
        self.edit_mcp_server(Scope::Project, Some(&format!("./{LAUNCHER}")));
        for stray in self.remove_strays() {
            if is_new || replaces_python {
                self.displace(&stray)?;
            }
        }
        if is_new {
            self.report.notes.push("Commit these files to give the hooks to your team.".into());
        }
        Ok(())
    }

    /// Adds to the project without changing any file of the team's.
    fn add_local_files(&mut self) -> Result<()> {
        if self.registration.has(Scope::Project) {
            return Ok(());
        }
        self.write_templates(false);
        self.write_stamped(stamped::library_forwarder(&self.project.root), Scope::Local)?;
        if !self.registration.has(Scope::User) {
            self.write_commands(Scope::Local)?;
        }
        Ok(())
    }

    /// Leaves in local scope exactly what the other two scopes do not cover.
    fn settle_local_scope(&mut self, program: &str, needs: &[Need], is_requested: bool) -> Result<()> {
        let (environment, root) = (self.environment, &self.project.root);
        let works = |entry: &Entry| entry.find_program(environment, root).is_some();
        let user_changes = self.plan.changes().iter().any(|change| change.path == self.settings_path(Scope::User));
        let wanted = self.registration.uncovered(needs, |source| match source.scope {
            Scope::User => user_changes || source.ours.iter().all(works),
            Scope::Project => source.is_set_up() || source.ours.iter().all(works),
            Scope::Local => false,
        });
        let has_local = self.registration.has(Scope::Local);
        if !is_requested && !has_local && self.registration.missing(needs).is_empty() {
            return Ok(());
        }
        if wanted.is_empty() && is_requested && self.registration.is_set_up() {
            let scope = if self.registration.has(Scope::User) { Scope::User } else { Scope::Project };
            self.report
                .notes
                .push(format!("The hooks are registered in {scope} scope already, so local scope needs none."));
        }
        if wanted.is_empty() && !has_local {
            return Ok(());
        }
        let path = self.settings_path(Scope::Local);
        ensure!(
            wanted.is_empty() || !self.tracked.contains(&path),
            "{0} is committed, so a path of this machine cannot go in it: run `git rm --cached {0}`, or use `--scope project` or `--scope user`",
            self.shown(&path)
        );
        // Spelled like the user's entries, an event that both scopes have runs once.
        let of_user = self.entries(|scope| scope == Scope::User).find(|entry| entry.is_from_init() && works(entry));
        let program = of_user.as_ref().map_or(program, Entry::program);
        self.register(Scope::Local, program, &wanted)
    }

    fn settle_local_mcp_server(&mut self, program: &str, requested: Scope) {
        let is_listed = |scope| {
            ServerList::of(self.environment, self.project, scope).command().is_ok_and(|command| command.is_some())
        };
        if requested == Scope::Local && !is_listed(Scope::User) && !is_listed(Scope::Project) {
            self.edit_mcp_server(Scope::Local, Some(program));
        } else if is_listed(Scope::Local) && !super::is_linked(self.project) {
            self.edit_mcp_server(Scope::Local, None);
        }
    }

    /// Every hook entry, ours or not, of the chosen scopes.
    pub(super) fn entries(&self, is_chosen: impl Fn(Scope) -> bool) -> impl Iterator<Item = Entry> {
        let sources =
            self.registration.sources.iter().filter(move |source| is_chosen(source.scope) && !source.is_inherited);
        sources.flat_map(|source| entry::entries(&source.settings))
    }

    fn warn_of_obstacles(&mut self) {
        let rejections = self.registration.sources.iter().filter_map(|source| source.rejection.as_ref());
        self.report
            .warnings
            .extend(rejections.map(|cause| format!("Claude Code ignores a settings file, hooks and all: {cause}")));
        if let Some(source) = self.registration.disabled_by() {
            self.report.warnings.push(format!("no hook runs while {} sets disableAllHooks", source.path.display()));
        }
        if self.entries(|_| true).any(|entry| entry.is_python_alfred()) {
            self.report
                .notes
                .push("The Python Alfred still runs too; `alfred-hooks init --scope project` replaces it.".into());
        }
    }
}

pub(super) fn launcher() -> String {
    format!("${{CLAUDE_PROJECT_DIR}}/{LAUNCHER}")
}

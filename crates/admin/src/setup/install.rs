//! Plans `init` and `sync`.

use alfred_base::{Environment, files};
use alfred_clients::edit::{plan, stamp};
use alfred_clients::registrar::{LAUNCHER, PROGRAM, Request};
use alfred_clients::{Client, DEFAULT};
use alfred_router::settings::Authority;
use alfred_router::{catalog, needs};
use anyhow::{Context, Result, bail, ensure};

use super::work::Work;
use super::{Scope, own_files};

impl Work<'_> {
    /// With no client `named`, it is for the default one and those that are found.
    pub(super) fn init(&mut self, scope: Scope, named: &[&str]) -> Result<()> {
        let is_chosen = |client: &&&dyn Client| match named {
            [] => client.name() == DEFAULT.name() || client.is_found(self.environment),
            _ => named.contains(&client.name()),
        };
        self.report.clients = alfred_clients::ALL.iter().filter(is_chosen).map(|client| client.name()).collect();
        let root = &self.project.root;
        self.program = installed_program(self.environment)?;
        let is_project = !self.environment.is_home_or_above(root);
        let advice = "run this in one, or use `--scope user` for all of them";
        ensure!(is_project || scope == Scope::User, "{} is not a project: {advice}", root.display());
        // Where project scope is set up, local scope has the team's files and needs none of its own.
        let is_new = !self.clients.have(Scope::Project);
        if scope == Scope::Project || scope == Scope::Local && is_new {
            self.write_templates(scope == Scope::Project);
            self.write_stamped(own_files::library_forwarder(root), scope)?;
        }
        let commands = self.clients.new_commands(&self.report.clients, scope, &self.program);
        commands.into_iter().try_for_each(|file| self.write_stamped(file, scope))?;
        if scope == Scope::Project {
            self.forward_executor()?;
        }
        self.register(Some(scope), named.is_empty())?;
        if scope == Scope::Project {
            self.remove_strays()?;
            self.draft.notes.extend(is_new.then(|| "Commit these files to give the hooks to your team.".into()));
        }
        if is_project {
            self.note_what_was_there(scope, is_new)?;
            self.hide_from_git()?;
        }
        Ok(())
    }

    pub(super) fn sync(&mut self) -> Result<()> {
        let root = &self.project.root;
        self.program = installed_program(self.environment)?;
        let advice = "run this in one, or run `alfred-hooks init --scope user`";
        ensure!(!self.environment.is_home_or_above(root), "{} is not a project: {advice}", root.display());
        if let Some(cause) = self.clients.summaries().find_map(|summary| summary.unreadable) {
            bail!("{cause}");
        }
        self.needs_checkpoint = true;
        self.write_templates(true);
        let forwarder = own_files::library_forwarder(root);
        if !forwarder.exists() {
            self.write_stamped(forwarder, Scope::Project)?;
        }
        self.register(None, false)?;
        if !self.clients.summaries().any(|summary| summary.is_set_up) {
            self.draft.notes.push("The hooks are not set up here: run `alfred-hooks init`.".into());
        }
        for (scope, missing) in self.clients.missing_commands(&self.program) {
            missing.into_iter().try_for_each(|file| self.write_stamped(file, scope))?;
        }
        self.remove_strays()?;
        self.hide_from_git()
    }

    /// If they `are_found` and not named, one client's broken file does not keep the hooks from the others.
    fn register(&mut self, scope: Option<Scope>, are_found: bool) -> Result<()> {
        // Registering runs nothing, so it need not wait for trust.
        let open = |authority| self.clients.open(self.environment, self.project, authority);
        let (run, user_needs) = (open(Authority::Typed), &needs::needs(open(Authority::None).settings()));
        // A misspelt event would otherwise leave its chain unregistered in silence.
        let warnings = &mut self.draft.warnings;
        warnings.extend(run.configuration.errors.iter().map(|error| format!("ignoring {error}")));
        warnings.extend(run.configuration.warnings.iter().cloned());
        warnings.extend(catalog::findings(&run).into_iter().map(|found| found.message));
        let needs = &needs::needs(run.settings());
        let team_needs = &needs::needs(open(Authority::Team).settings());
        let request =
            Request { scope, program: &self.program, needs, team_needs, user_needs, is_tracked: self.is_tracked };
        for (client, own) in &mut self.clients.0 {
            let is_chosen = scope.is_none() || self.report.clients.contains(&client.name());
            match is_chosen.then(|| own.register(&request, &mut self.draft)) {
                Some(Err(error)) if are_found && client.name() != DEFAULT.name() => {
                    self.report.clients.retain(|name| *name != client.name());
                    self.draft
                        .warnings
                        .push(format!("{} is not set up: {error:#}. Correct that, and run this again", client.title()));
                }
                result => result.unwrap_or(Ok(()))?,
            }
        }
        Ok(())
    }

    /// Points a shell executor, if the project has one, at ours.
    fn forward_executor(&mut self) -> Result<()> {
        let file = own_files::executor_forwarder(&self.project.root);
        match plan::read(&file.path)? {
            Some(old) if stamp::was_ours(&old) => self.write_stamped(file, Scope::Project),
            Some(_) => {
                self.draft.plan.create(&file.path, file.text.into_bytes(), file.mode);
                self.displace(Scope::Project, &file.path)
            }
            None => Ok(()),
        }
    }

    /// Fills the receipt, so that `uninstall` leaves the project as `init` found it.
    fn note_what_was_there(&mut self, scope: Scope, is_new: bool) -> Result<()> {
        let logs = self.log_names();
        self.draft.receipt(Scope::Local).earlier_logs.get_or_insert(logs);
        let (own, mut displaced) = (self.own_files()?, self.overwritten.clone());
        // Beside the launcher, a file with a template's name is another version's and nobody's loss.
        displaced.retain(|path| !own.contains(path) || !self.project.root.join(LAUNCHER).exists());
        if scope == Scope::Project && is_new {
            // Project scope takes over local scope's files, and those of ours that were committed without it.
            let local = self.draft.receipt(Scope::Local);
            let (files, others) = (std::mem::take(&mut local.displaced), std::mem::take(&mut local.displaced_others));
            self.draft.receipt(scope).displaced.extend(files);
            self.draft.receipt(scope).displaced_others.extend(others);
            displaced.extend(own.into_iter().filter(|path| (self.is_tracked)(path)));
        }
        displaced.iter().try_for_each(|path| self.displace(scope, path))
    }
}

/// This program's absolute path. A link to it on PATH is preferred, because package managers keep
/// the link while the versioned folder behind it comes and goes.
fn installed_program(environment: &Environment) -> Result<String> {
    let running = std::env::current_exe().context("cannot find this program's own path")?;
    let real = files::resolve(&running);
    let path = environment.on_path(PROGRAM).find(|link| files::resolve(link) == real).unwrap_or(running);
    let fits = path.to_str().filter(|text| !text.contains(char::is_control) && path.ends_with(PROGRAM));
    fits.map(str::to_owned).with_context(|| {
        format!("cannot register {}: install it as `{PROGRAM}`, in a folder whose path is plain UTF-8", path.display())
    })
}

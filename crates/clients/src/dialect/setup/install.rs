//! Plans the entries, the MCP server and the undo command of each scope.

use std::path::Path;

use alfred_base::text;
use alfred_core::project::known_projects;
use anyhow::{Result, bail};

use super::entries::{self, Form};
use super::{Hooks, LOCAL_LIST, Setup};
use crate::edit::edited_file::EditedFile;
use crate::edit::plan::Plan;
use crate::edit::stamp;
use crate::registrar::{Draft, Found, LAUNCHER, Need, Request, Scope};

/// What a file is to run, for which scope, and with time for which needs.
type Wanted<'a> = (&'a str, Scope, &'a [Need]);

impl Setup<'_> {
    pub(super) fn install(&mut self, request: &Request<'_>, draft: &mut Draft) -> Result<()> {
        let serves_all = self.has(Scope::User) || request.scope == Some(Scope::User);
        let covering = [Scope::User, Scope::Project].into_iter().find(|&scope| self.has(scope));
        let (writes_users, writes_projects) = match (request.scope, covering) {
            (None, _) => (serves_all || self.listed_in.is_some(), self.has(Scope::Project)),
            (Some(Scope::Local), Some(scope)) if !self.has(Scope::Local) => {
                draft.notes.push(format!("{} has the hooks in {scope} scope already.", self.dialect.title));
                (false, false)
            }
            (Some(scope), _) => (scope != Scope::Project, scope == Scope::Project),
        };
        if writes_users {
            self.set(
                false,
                Some((request.program, if serves_all { Scope::User } else { Scope::Local }, request.needs)),
                draft,
            )?;
        }
        if writes_users && request.scope == Some(Scope::Local) {
            self.set_listed(true, &mut draft.plan)?;
        }
        if writes_projects {
            self.set(true, Some((&format!("./{LAUNCHER}"), Scope::Project, request.team_needs)), draft)?;
        }
        *self = Self::read(self.dialect, self.environment, self.project, &draft.plan);
        let hindrances = self.hindrances().into_iter();
        draft.warnings.extend(hindrances.map(|found| format!("{}: {}", found.message, found.fix.unwrap_or_default())));
        Ok(())
    }

    pub(super) fn uninstall(&mut self, scope: Scope, draft: &mut Draft) -> Result<()> {
        let hooks = if scope == Scope::Project { &self.shared } else { &self.user };
        if let Some(cause) = &hooks.unreadable {
            bail!("{cause}");
        }
        if scope == Scope::Project {
            self.set(true, None, draft)?;
        } else {
            if scope == Scope::Local {
                self.set_listed(false, &mut draft.plan)?;
            }
            let others = known_projects(self.environment).into_iter().map(|(root, _)| root);
            let mut roots = others.chain([self.project.root.clone()]);
            let is_needed = roots.any(|root| self.dialect.is_listed(&draft.plan, &root.join(LOCAL_LIST)));
            match self.user.ours().next() {
                _ if scope == Scope::Local && self.has(Scope::User) => {}
                Some(_) if is_needed && !self.has(Scope::User) => {}
                Some(entry) if is_needed => self.set(false, Some((&entry.program, Scope::Local, &[])), draft)?,
                _ => self.set(false, None, draft)?,
            }
        }
        *self = Self::read(self.dialect, self.environment, self.project, &draft.plan);
        Ok(())
    }

    /// Plans the user's files or the project's. With nothing `wanted`, all that is ours goes.
    fn set(&self, is_projects: bool, wanted: Option<Wanted<'_>>, draft: &mut Draft) -> Result<()> {
        let (files, hooks) = (&self.dialect.files, if is_projects { &self.shared } else { &self.user });
        if wanted.is_none() && hooks.scope().is_none() {
            return Ok(());
        }
        let Draft { plan, receipts, warnings, .. } = draft;
        let found = &mut receipts.entry(if is_projects { Scope::Project } else { Scope::User }).or_default().found;
        let mut paths = vec![hooks.path.clone()];
        // The entries come first and go last, so that a command that was killed can be run again.
        if wanted.is_some() {
            warnings.extend(self.set_hooks(hooks, wanted, plan, found)?);
        }
        if let Some((places, server)) = files.server {
            let (path, program) = (self.place(places, is_projects), wanted.map(|(program, ..)| program));
            if hooks.scope().is_none() && matches!(server.is_listed(plan, &path), Ok(true)) {
                found.had_server.insert(key(&path));
            }
            let is_users = if wanted.is_some() {
                found.had_server.contains(&key(&path))
            } else {
                found.had_server.remove(&key(&path))
            };
            // The hooks work without it.
            if !is_users
                && let Err(error) =
                    server.set(plan, &path, found.empty.entry(key(&path)).or_default(), program, mode(hooks))
            {
                warnings.push(format!("the MCP server's entry was left as it is: {error:#}"));
            }
            paths.push(path);
        }
        if let Some((places, text)) = files.command {
            let path = self.place(places, is_projects);
            set_stamped(plan, &path, wanted.map(|_| stamp::stamp(text)))?;
            paths.push(path);
        }
        if wanted.is_none() {
            warnings.extend(self.set_hooks(hooks, None, plan, found)?);
        }
        let mut folders = Vec::from_iter(paths.iter().flat_map(|path| path.ancestors().skip(1)));
        folders.sort();
        for folder in folders.into_iter().rev() {
            if wanted.is_some() && !folder.exists() {
                found.missing_folders.insert(key(folder));
            } else if wanted.is_none() && found.missing_folders.remove(&key(folder)) {
                plan.tidy(folder);
            }
        }
        found.empty.retain(|path, empty| {
            !empty.is_empty() && (wanted.is_some() || paths.iter().all(|ours| key(ours) != *path))
        });
        Ok(())
    }

    /// Returns a warning if they have to stay as they are.
    fn set_hooks(
        &self,
        hooks: &Hooks,
        wanted: Option<Wanted<'_>>,
        plan: &mut Plan,
        found: &mut Found,
    ) -> Result<Option<String>> {
        let (path, name) = (&hooks.path, key(&hooks.path));
        let syntax = match self.dialect.files.form {
            Form::Json { syntax, .. } => syntax,
            Form::Plugin(template) => {
                let is_set = set_stamped(
                    plan,
                    path,
                    wanted.map(|(program, scope, _)| entries::plugin_text(template, program, scope)),
                )?;
                return Ok((!is_set).then(|| format!("{} is edited or not ours, so it stays as it is", path.display())));
            }
        };
        let mut file = EditedFile::open_as(syntax, plan, path, found.empty.entry(name.clone()).or_default())?;
        match wanted {
            Some((program, scope, needs)) => {
                found
                    .had_version
                    .extend((hooks.scope().is_none() && file.value().get("version").is_some()).then_some(name));
                entries::write(self.dialect, &mut file, program, scope, needs)?;
            }
            None => entries::remove(self.dialect, &mut file, found.had_version.remove(&name))?,
        }
        file.save(plan, mode(hooks));
        Ok(None)
    }

    fn set_listed(&self, is_listed: bool, plan: &mut Plan) -> Result<()> {
        let path = self.project.root.join(LOCAL_LIST);
        if self.dialect.is_listed(plan, &path) != is_listed {
            let old = plan.result(&path)?;
            let text = text::decode(old.as_deref().unwrap_or_default());
            let others = text.split_whitespace().filter(|name| *name != self.dialect.name);
            let new =
                String::from_iter(others.chain(is_listed.then_some(self.dialect.name)).flat_map(|name| [name, "\n"]));
            plan.edit(&path, old, (!new.is_empty()).then(|| new.into_bytes()), 0o644);
        }
        Ok(())
    }
}

/// That of a new file beside `hooks`.
fn mode(hooks: &Hooks) -> u32 {
    if hooks.is_projects { 0o644 } else { 0o600 }
}

fn key(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Writes or removes a file of our own. Returns `false` if somebody else's, or an edited one, is in its place.
fn set_stamped(plan: &mut Plan, path: &Path, text: Option<String>) -> Result<bool> {
    let old = plan.result(path)?;
    let is_ours = old.as_deref().is_none_or(stamp::is_unedited);
    if is_ours && text.as_ref().is_none_or(|text| stamp::is_due(old.as_deref(), text)) {
        plan.edit(path, old, text.map(String::into_bytes), 0o644);
    }
    Ok(is_ours)
}

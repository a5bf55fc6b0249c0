//! Finds what keeps the client from running our hooks.

use alfred_base::{files, text};
use alfred_protocol::EventName;

use super::{Hooks, Setup, entries};
use crate::edit::plan::Plan;
use crate::registrar::{Finding, Need, Repair, Scope, or_ok};

impl Setup<'_> {
    pub(super) fn check(&self, needs: &[Need]) -> Vec<Finding> {
        let (title, name) = (self.dialect.title, self.dialect.name);
        let unreadable = [&self.user, &self.shared].into_iter().filter_map(|hooks| hooks.unreadable.as_ref());
        let mut findings = Vec::from_iter(
            unreadable.map(|cause| Finding::fault(format!("{title} cannot read {cause}"), "correct that line")),
        );
        let mut places = Vec::new();
        for hooks in self.in_use().filter(|hooks| hooks.unreadable.is_none()) {
            let (file, scope) = (self.project.relative(&hooks.path).display(), hooks.scope().unwrap_or(Scope::Local));
            let needs_init = |message| {
                let fix = format!("run `alfred-hooks init --scope {scope} --client {name}`");
                Finding::fault(message, fix).repaired_by(Repair::Register(scope))
            };
            let stale = Vec::from_iter(self.stale_events(hooks, needs).into_iter().map(EventName::as_str));
            if let Some(entry) = hooks.ours().find(|entry| !self.has_program(entry)) {
                findings.push(needs_init(format!(
                    "stale path: {file} runs {}, which is missing or not executable",
                    entry.program
                )));
            } else if !stale.is_empty() {
                findings.push(needs_init(format!(
                    "{file} lacks an entry, or gives it too little time: {}",
                    text::list(&stale, 4)
                )));
            }
            let lacks = self.lacks(hooks).map(|what| needs_init(format!("{title} {what}")));
            findings.extend(lacks.map(|finding| Finding { status: crate::registrar::Status::Warning, ..finding }));
            places.push(format!("{scope} scope ({file})"));
        }
        findings.extend(self.hindrances());
        or_ok(findings, format!("{title} runs each event once, from {}", places.join(" and ")))
    }

    /// What only the user can clear away.
    pub(super) fn hindrances(&self) -> Vec<Finding> {
        let (dialect, Some(first)) = (self.dialect, self.in_use().next()) else {
            return Vec::new();
        };
        let switches = dialect
            .files
            .switches
            .iter()
            .flat_map(|paths| dialect.places(self.environment, &self.project.root, *paths));
        let mut findings = Vec::from_iter(switches.filter_map(|path| {
            let setting = (dialect.files.switched_off_by)(&files::read_text(&path).ok()?)?;
            let message = format!(
                "{} runs no hook while {} sets {setting}",
                dialect.title,
                self.project.relative(&path).display()
            );
            Some(Finding::fault(message, "remove that setting"))
        }));
        let skips = |hooks| (dialect.files.skips)(self.environment, self.project, hooks);
        findings.extend(skips(first).filter(|_| self.in_use().all(|hooks| skips(hooks).is_some())));
        findings
    }

    pub(super) fn stale_events(&self, hooks: &Hooks, needs: &[Need]) -> Vec<EventName> {
        let is_covered = |&&(event, name): &&(EventName, &str)| {
            let timeout = entries::timeout(self.dialect.files.form, event, needs);
            hooks
                .entry(Some(name))
                .is_some_and(|entry| timeout.is_none_or(|(key, least)| entry.hook[key].as_u64() >= Some(least)))
        };
        self.dialect.events.iter().filter(|event| !is_covered(event)).map(|(event, _)| *event).collect()
    }

    /// What is missing beside `hooks`, which run without it.
    fn lacks(&self, hooks: &Hooks) -> Option<String> {
        let files = &self.dialect.files;
        let (paths, server) = files.server?;
        match server.is_listed(&Plan::default(), &self.place(paths, hooks.is_projects)) {
            Err(error) => Some(format!("cannot read {error:#}")),
            Ok(false) => {
                Some("does not have the `alfred` MCP server, so the model cannot search memories itself".to_owned())
            }
            Ok(true) => {
                let path = self.place(files.command?.0, hooks.is_projects);
                (!path.exists()).then(|| format!("does not offer the undo command without {}", path.display()))
            }
        }
    }
}

//! Checks that each event runs our program, and runs it once.

use std::collections::BTreeSet;

use alfred_base::{files, text};

use super::entry::{self, Entry};
use super::needs::is_answered_by;
use super::registration::{SettingsFiles, Source};
use crate::registrar::{Finding, HOOKS_FOLDER, Need, Registration, Repair, Scope, Status, or_ok};

/// An entry and its file.
type Placed<'a> = (&'a Source, &'a Entry);

impl SettingsFiles<'_> {
    pub(super) fn check_entries(&self, needs: &[Need]) -> Vec<Finding> {
        let sources = self.sources.iter().filter(|source| !source.ours.is_empty());
        let places = sources.map(|source| format!("{} scope ({})", source.scope, self.shown(&source.path)));
        let places: Vec<String> = places.chain(self.has_plugin().then(|| "the plugin".to_owned())).collect();
        if places.is_empty() {
            return self.summary().unreadable.is_none().then(|| self.unregistered()).into_iter().collect();
        }
        let mut findings: Vec<Finding> = self.sources.iter().flat_map(|source| self.check_programs(source)).collect();
        findings.extend(self.check_doubles(needs));
        findings.extend(self.check_python_alfred());
        let missing: Vec<&str> = self.missing(needs).iter().map(|need| need.event.as_str()).collect();
        // A rejected file has been named already, and may hold just what seems to be missing.
        if !missing.is_empty() && self.sources.iter().all(|source| source.rejection.is_none()) {
            findings.push(if self.is_set_up() {
                let cause = "an entry is missing, or its matcher or timeout is too narrow for the bound chains";
                Finding::needs_sync(format!("{cause}: {}", missing.join(", ")))
            } else {
                Finding::warning(
                    format!("only the entries that you wrote run, and they leave out {}", text::list(&missing, 4)),
                    "run `alfred-hooks init` to add the rest",
                )
            });
        }
        let is_project_scope_alone = self.has(Scope::Project) && !self.has(Scope::User) && !self.has_plugin();
        if is_project_scope_alone && self.environment.cwd != self.project.root {
            findings.push(Finding::warning(
                "Claude Code skips project scope when it starts in a subfolder such as this one",
                "start it in the project's root, or run `alfred-hooks init --scope user`",
            ));
        }
        or_ok(findings, format!("each event runs once, from {}", places.join(" and ")))
    }

    fn unregistered(&self) -> Finding {
        if self.environment.is_home_or_above(&self.project.root) {
            let fix = "run `alfred-hooks init` in a project, or `alfred-hooks init --scope user`";
            return Finding::fault("the hooks are not registered in user scope", fix);
        }
        Finding::fault("the hooks are not registered in any scope", "run `alfred-hooks init`")
            .repaired_by(Repair::Register(Scope::Local))
    }

    fn check_programs(&self, source: &Source) -> Option<Finding> {
        let (file, scope) = (self.shown(&source.path), source.scope);
        if let Some(entry) = source.ours.iter().find(|entry| self.program_of(entry).is_none()) {
            let message = format!("stale path: {file} runs {}, which is missing or not executable", entry.program());
            return Some(match (entry.is_from_init(), source.is_inherited) {
                (false, _) => Finding::fault(message, "correct or remove that entry, which you wrote"),
                (true, true) => Finding::fault(message, "run `alfred-hooks init` in the main checkout"),
                (true, false) => Finding::needs_init(message, scope),
            });
        }
        let running = files::resolve(&std::env::current_exe().ok()?);
        let direct = source.ours.iter().filter(|entry| !entry.uses_launcher());
        let mut programs = direct.filter_map(|entry| self.program_of(entry));
        let other = programs.find(|program| files::resolve(program).parent() != running.parent())?;
        let message = format!("{file} runs another copy of this program, {}", other.display());
        Some(Finding::warning(message, format!("run `alfred-hooks init --scope {scope}` with the copy that you want")))
    }

    fn check_doubles(&self, needs: &[Need]) -> Option<Finding> {
        // A launcher gives way to a direct entry, and the client merges entries that are spelled alike.
        let runs_twice = |a: &Entry, b: &Entry| a.uses_launcher() == b.uses_launcher() && !a.is_spelled_like(b);
        // `sync` takes our entry out only for one of the user's that does its whole job wherever ours runs.
        let gives_way = |(source, entry): Placed<'_>, (other_source, other): Placed<'_>| {
            let replaces = other_source.scope <= source.scope && needs.iter().any(|need| is_answered_by(need, other));
            entry.is_from_init() && (other.is_from_init() || replaces)
        };
        let twice = |(events, files)| format!("doubled: {events} would run twice, from {files}");
        if let Some(found) = self.pairs(|a, b| runs_twice(a.1, b.1) && !gives_way(a, b) && !gives_way(b, a)) {
            return Some(Finding::fault(twice(found), "remove the entry that you wrote"));
        }
        if let Some(found) = self.pairs(|(_, a), (_, b)| runs_twice(a, b)) {
            return Some(Finding::needs_sync(twice(found)));
        }
        let (events, files) =
            self.pairs(|(_, a), (_, b)| a.is_from_init() && a.hook == b.hook && a.matcher == b.matcher)?;
        let message = format!("doubled: {events} in {files}; the entries are alike, so each runs once");
        Some(Finding { status: Status::Warning, ..Finding::needs_sync(message) })
    }

    /// The events and files in which two of our entries for one event make a pair.
    fn pairs(&self, is_pair: impl Fn(Placed<'_>, Placed<'_>) -> bool) -> Option<(String, String)> {
        let all = Vec::from_iter(self.accepted().flat_map(|source| source.ours.iter().map(move |ours| (source, ours))));
        let (mut events, mut files) = (BTreeSet::new(), BTreeSet::new());
        for (position, (source, entry)) in all.iter().enumerate() {
            for (other_source, other) in &all[..position] {
                // A linked worktree may repeat the main checkout's entries, to do without them one day.
                let is_own_copy = other_source.is_inherited && entry.is_spelled_like(other);
                if entry.event == other.event && !is_own_copy && is_pair((source, entry), (other_source, other)) {
                    events.insert(entry.event.as_str());
                    files.extend([source, other_source].map(|source| self.shown(&source.path).to_string()));
                }
            }
        }
        (!events.is_empty()).then(|| (text::list(&Vec::from_iter(events), 4), Vec::from_iter(files).join(" and ")))
    }

    fn check_python_alfred(&self) -> Option<Finding> {
        let entries = self.accepted().flat_map(|source| entry::entries(&source.settings));
        let python: Vec<Entry> = entries.filter(Entry::is_python_alfred).collect();
        let folder = self.project.root.join(HOOKS_FOLDER);
        let fix = "run `alfred-hooks init --scope project`, which replaces it";
        let gone = python.iter().flat_map(Entry::files_in_hooks_folder).find(|script| !folder.join(script).exists());
        (!python.is_empty()).then(|| match gone {
            Some(script) => {
                Finding::fault(format!("the Python Alfred is registered, but its script {script} is missing"), fix)
            }
            None => Finding::warning("the Python Alfred runs too", fix),
        })
    }
}

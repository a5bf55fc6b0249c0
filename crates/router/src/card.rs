//! The project card: what the user and the model are told when a conversation starts.

use std::time::Instant;

use alfred_base::{VERSION, text};
use alfred_core::checkpoint::{Checkpoint, Operation};
use alfred_core::git_info::GitInfo;
use alfred_core::spec::{self, Progress};
use alfred_core::{language, moai};
use alfred_protocol::EventName;
use serde::Serialize;

use crate::run::Run;
use crate::{catalog, needs};

const LISTED_CHECKPOINTS: usize = 10;
const MOST_PROBLEMS: usize = 8;

#[derive(Debug, Serialize)]
pub struct Card {
    pub version: &'static str,
    pub root: String,
    pub name: String,
    /// MoAI's `personal` or `team`.
    pub mode: Option<String>,
    pub language: String,
    pub conversation_language: Option<String>,
    pub git: Option<GitInfo>,
    pub checkpoint_count: usize,
    /// The latest ten, newest first.
    pub checkpoints: Vec<Checkpoint>,
    pub specs: Progress,
    /// What the user should put right, each as a sentence.
    pub problems: Vec<String>,
}

impl Card {
    /// Never fails: what cannot be read becomes a problem. Changes that git's side has not counted
    /// by `deadline` are left out.
    pub fn gather(run: &Run, deadline: Instant) -> Self {
        let project = &run.project;
        let git = GitInfo::start(project);
        let mut problems = configuration_problems(run);
        problems.extend(run.memories().damage_notice());
        let config = or_problem(moai::Config::read(project), "Ignoring", &mut problems);

        let store = run.checkpoints();
        let checkpoints = store.count().and_then(|count| Ok((count, store.latest(LISTED_CHECKPOINTS)?)));
        let (checkpoint_count, checkpoints) = or_problem(checkpoints, "Checkpoints:", &mut problems);
        problems.extend(store.shortfalls().iter().map(ToString::to_string));
        let language =
            config.language.unwrap_or_else(|| language::detect(project).unwrap_or("Unknown Language").to_owned());
        let (specs, unreadable) = or_problem(spec::progress(project), "SPECs:", &mut problems);
        problems.extend(unreadable.iter().filter_map(|spec| Some(format!("{}: {}", spec.path, spec.error.as_ref()?))));
        Self {
            version: VERSION,
            root: project.root.display().to_string(),
            name: config.name.unwrap_or_else(|| text::one_line(&project.name(), 60)),
            mode: config.mode,
            language,
            conversation_language: config.conversation_language,
            checkpoint_count,
            checkpoints,
            specs,
            problems,
            git: git.and_then(|git| git.wait(deadline)),
        }
    }

    /// The card as the user sees it. Its first line is the title.
    pub fn for_user(&self) -> String {
        let mode = self.mode.as_ref().map(|mode| format!(" ({mode})")).unwrap_or_default();
        let mut lines = Vec::new();
        if let Some(git) = &self.git {
            let changes = git.changes.map_or_else(|| "not counted in time".to_owned(), |changes| changes.to_string());
            let last = git.subject.as_deref().map(|subject| format!(" · Last: {}", shortened(subject)));
            lines.push(format!("{} · Changes: {changes}{}", branch_line(git), last.unwrap_or_default()));
        }
        if self.checkpoint_count > 0 {
            // What an undo or a redo set aside is rarely what anyone wants back.
            let is_wanted = |checkpoint: &&Checkpoint| {
                (checkpoint.operation.is_agents() || checkpoint.operation == Operation::Manual)
                    && !checkpoint.summary.is_empty()
            };
            let latest = self.checkpoints.iter().find(is_wanted);
            let latest = latest.map(|checkpoint| format!(" · Latest: {}", text::one_line(&checkpoint.summary, 40)));
            let (count, latest) = (self.checkpoint_count, latest.unwrap_or_default());
            lines.push(format!("Checkpoints: {count}{latest} · Restore: `alfred-hooks undo`"));
        }
        lines.extend((self.specs.total > 0).then(|| self.specs.to_string()));
        lines.extend(
            self.problems.iter().take(MOST_PROBLEMS).map(|problem| format!("! {}", text::excerpt(problem, 500))),
        );
        let unshown = self.problems.len().saturating_sub(MOST_PROBLEMS);
        lines.extend((unshown > 0).then(|| format!("! {unshown} more; `alfred-hooks status --json` lists all")));
        let title =
            format!("alfred-hooks: {}{mode} · Version: {} · Language: {}", self.name, self.version, self.language);
        lines.iter().fold(title, |card, line| card + "\n  " + line)
    }

    /// The few lines that the model gets.
    pub fn for_model(&self) -> String {
        let mut lines = vec![format!("Project: {}. Language: {}.", self.name, self.language)];
        lines.extend(self.conversation_language.as_ref().map(|language| format!("Conversation language: {language}")));
        if let Some(git) = &self.git {
            let changes = git.changes.map(|changes| format!(", {}", text::count(changes, "uncommitted change")));
            lines.push(branch_line(git) + &changes.unwrap_or_default());
        }
        lines.extend((self.specs.total > 0).then(|| format!("{} in {}/", self.specs, spec::FOLDER)));
        if !self.checkpoints.is_empty() {
            lines.push("`alfred-hooks checkpoint list` shows what earlier steps changed, and `alfred-hooks undo` takes the last one back.".to_owned());
        }
        lines.join("\n")
    }
}

fn or_problem<T: Default>(result: anyhow::Result<T>, opening: &str, problems: &mut Vec<String>) -> T {
    result.unwrap_or_else(|error| {
        problems.push(format!("{opening} {error:#}"));
        T::default()
    })
}

fn configuration_problems(run: &Run) -> Vec<String> {
    let configuration = &run.configuration;
    let untrusted = (!configuration.untrusted.is_empty()).then(|| {
        format!(
            "Skipped until you run `alfred-hooks trust` in this project: {}",
            text::list(&configuration.untrusted, 8)
        )
    });
    let errors = configuration.errors.iter().map(|error| format!("Ignoring {error}"));
    let findings = if configuration.files.is_empty() { Vec::new() } else { catalog::findings(run) };
    errors
        .chain(untrusted)
        .chain(stale_registration(run))
        .chain(configuration.warnings.iter().cloned())
        .chain(findings.into_iter().map(|finding| finding.message))
        .collect()
}

fn stale_registration(run: &Run) -> Option<String> {
    let events = run.client.stale_events(&run.environment, &run.project, &needs::needs(run.settings()));
    let events: Vec<&str> = events.into_iter().map(EventName::as_str).collect();
    (!events.is_empty()).then(|| {
        format!(
            "The registered hooks no longer cover the chains bound to {}: run `alfred-hooks sync`",
            text::list(&events, 4)
        )
    })
}

fn branch_line(git: &GitInfo) -> String {
    let commit = git.commit.as_ref().map_or("no commits yet", |commit| &commit[..7]);
    format!("Branch: {} ({commit})", git.branch.as_deref().unwrap_or("detached HEAD"))
}

fn shortened(subject: &str) -> String {
    if subject.chars().count() > 50 {
        subject.chars().take(47).chain("...".chars()).collect()
    } else {
        subject.to_owned()
    }
}

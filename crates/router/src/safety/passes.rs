//! Questions that the client cannot put. Such a call is refused, and the user can type a command that lets it pass once.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use alfred_base::stamp::Stamp;
use alfred_base::state_file::StateFile;
use alfred_base::{Environment, files, text};
use alfred_clients::Asking;
use alfred_protocol::{Decision, Event, Outcome};
use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::run::Run;

/// How long a refused call can be allowed, and how long it then may pass.
const LIFETIME: Duration = Duration::from_secs(3600);
const SUMMARY_LENGTH: usize = 1000;

/// A call that was refused.
#[derive(Deserialize, Serialize)]
pub struct Refusal {
    /// Its command, or its tool and files, cleared of secrets.
    pub call: String,
    pub folder: String,
    digest: u64,
    is_allowed: bool,
    since: Timestamp,
}

/// What becomes of a call, by what has been said of it so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Prospect {
    Runs,
    Waits,
    Refused,
}

pub(super) fn prospect(run: &Run) -> Prospect {
    let Some(event) = run.progress.event().filter(|_| run.progress.is_asking()) else {
        return Prospect::Runs;
    };
    let has_pass = || {
        let digest = digest(run, event);
        is_pass(file(&run.environment, &id(digest)).read(), digest)
    };
    match run.client.abilities().asking_on(Some(event)) {
        Asking::Always => Prospect::Waits,
        _ if has_pass() => Prospect::Runs,
        Asking::OrRefuses => Prospect::Waits,
        Asking::Never => Prospect::Refused,
    }
}

/// Uses up the call's pass, or says how to get one.
pub(crate) fn settle(run: &Run, event: &Event<'_>, outcome: &mut Outcome) {
    let asking = run.client.abilities().asking_on(Some(event));
    let Some(Decision::Ask(reason)) = outcome.decision.as_ref().filter(|_| asking != Asking::Always) else {
        return;
    };
    let digest = digest(run, event);
    let file = file(&run.environment, &id(digest));
    if is_pass(file.take(), digest) {
        outcome.decision = None;
        return;
    }
    remove_older_than(&run.environment, LIFETIME);
    let folder = run.cwd(event).display().to_string();
    let refusal = Refusal { call: summary(event), folder, digest, is_allowed: false, since: Timestamp::now() };
    let way = match file.write(&refusal) {
        Ok(()) => format!(
            "To let this one call pass, the user can run `alfred-hooks guard allow {}` in a terminal of their own, and have you \
             repeat it unchanged.",
            id(digest)
        ),
        Err(error) => format!("The user can make the call themselves; it cannot be let through here ({error:#})."),
    };
    let cause = event
        .cannot_ask
        .map_or_else(|| format!("It is refused because {} cannot ask.", run.client.title()), str::to_owned);
    outcome.decision = Some(match asking {
        Asking::OrRefuses => {
            Decision::Ask(format!("{reason}\nIf this cannot be put to the user, it is refused. {way}"))
        }
        _ => Decision::Deny(format!("{reason}\n{cause} {way}")),
    });
}

/// Lets the call that was refused under `id` pass once.
pub fn allow(environment: &Environment, id: &str) -> Result<Refusal> {
    if let Some(client) = environment.agent.client {
        bail!(
            "this command is for the user alone, and {} runs it; type it in a terminal of your own",
            alfred_clients::named(client).title()
        );
    }
    let id = id.trim().trim_matches(['`', '.']).to_lowercase();
    let file = Some(file(environment, &id)).filter(|_| id.bytes().all(|digit| digit.is_ascii_hexdigit()));
    let found = file.as_ref().map(StateFile::read::<Refusal>).transpose()?.flatten().filter(Refusal::is_fresh);
    let (file, refusal) = file.zip(found).with_context(|| {
        format!("no call was refused under the id {:?} in the last hour; have the agent try again, and use the id that it gets", text::one_line(&id, 40))
    })?;
    let allowed = Refusal { is_allowed: true, since: Timestamp::now(), ..refusal };
    file.write(&allowed).map(|()| allowed)
}

pub(crate) fn remove_older_than(environment: &Environment, age: Duration) {
    let paths = fs::read_dir(folder(environment)).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| age.is_zero() || files::is_older_than(path, age)).for_each(|path| drop(fs::remove_file(path)));
}

impl Refusal {
    fn is_fresh(&self) -> bool {
        Timestamp::now().duration_since(self.since).unsigned_abs() < LIFETIME
    }
}

fn is_pass(stored: Result<Option<Refusal>>, digest: u64) -> bool {
    matches!(stored, Ok(Some(refusal)) if refusal.is_allowed && refusal.digest == digest && refusal.is_fresh())
}

/// It does not depend on the conversation, since a client without a terminal starts a new one for each prompt.
fn digest(run: &Run, event: &Event<'_>) -> u64 {
    let call = event.tool.as_ref().map(|tool| alfred_clients::made_up_id(&tool.name, tool.input.members()));
    Stamp::of_value((files::resolve(&run.cwd(event)), call)).0
}

fn id(digest: u64) -> String {
    format!("{:08x}", digest >> 32)
}

fn summary(event: &Event<'_>) -> String {
    let Some(tool) = &event.tool else { return String::new() };
    let members = || tool.input.members().map(|(name, json)| format!(" {name}={json}")).collect();
    let paths = String::from_iter(tool.paths().map(|path| format!(" {}", path.display())));
    let particulars: String = if paths.is_empty() { members() } else { paths };
    let command = tool.command.clone().filter(|_| tool.action == alfred_protocol::ToolAction::Shell);
    text::excerpt(&command.unwrap_or_else(|| format!("{}{particulars}", tool.name)), SUMMARY_LENGTH)
}

/// It is no project's, so that the user can type the command anywhere.
fn folder(environment: &Environment) -> PathBuf {
    environment.state_home.join("refusals")
}

fn file(environment: &Environment, id: &str) -> StateFile {
    StateFile(folder(environment).join(format!("{id}.json")))
}

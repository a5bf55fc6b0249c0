//! Takes a checkpoint, and before a tool call opens a record of that.

use std::path::{Path, PathBuf};

use alfred_base::text;
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::capture::Captured;
use super::journal::{Close, Open, Record, StoredPath, Subagent};
use super::snapshot::Snapshot;
use super::store::{Head, ObjectId, Store};
use super::{Checkpoint, Checkpoints, Coverage, Facts, OpenCall, Operation, Shortfall, Target};

/// The client stops a call well before this.
pub(super) const LONGEST_CALL: SignedDuration = SignedDuration::from_mins(15);

/// What is not known to be a formatter has done its work within this time, if it is one.
pub(super) const FORMATTING: SignedDuration = SignedDuration::from_secs(15);

/// A permission prompt may well wait overnight.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(24);

const SUMMARY_LENGTH: usize = 500;

/// A tool call that is about to run, or a typed command.
#[derive(Clone, Debug, Default)]
pub struct Call<'a> {
    pub operation: Operation,
    /// Empty for the default one.
    pub client: &'a str,
    pub session: &'a str,
    pub prompt: &'a str,
    pub agent: Option<&'a str>,
    pub agent_kind: &'a str,
    pub id: Option<&'a str>,
    /// Stands for what it does, where a question about it may come without its id.
    pub likeness: Option<String>,
    /// Where the client writes down what becomes of it.
    pub transcript: Option<PathBuf>,
    pub tool: &'a str,
    /// The command or the file. It is cleared of secrets when it is stored.
    pub summary: &'a str,
    pub facts: Facts,
    /// Whether it is a command that has been running since an earlier turn.
    pub is_resumed: bool,
}

/// A checkpoint just taken.
#[derive(Debug)]
pub struct Taken {
    pub checkpoint: Checkpoint,
    pub coverage: Coverage,
    /// What checkpoints leave out for good.
    pub shortfalls: Vec<Shortfall>,
    /// Whether [`Checkpoints::maintain`] is due.
    pub wants_maintenance: bool,
}

impl OpenCall {
    /// An edit whose conversation was killed stays open for long after its formatter's time.
    fn may_still_write(&self, now: Timestamp) -> bool {
        !self.awaits_formatter || self.waited || now < self.opened_at + 2 * FORMATTING
    }

    pub fn is_overdue(&self) -> bool {
        Timestamp::now().duration_since(self.opened_at).abs() > if self.waited { LONGEST_WAIT } else { LONGEST_CALL }
    }
}

impl Checkpoints<'_> {
    /// Takes the checkpoint before `call`.
    pub fn begin(&self, call: &Call<'_>, target: &Target) -> Result<Taken> {
        let mut store = self.lock()?;
        let Captured { snapshot, coverage, is_exposed, is_behind } = self.capture(&mut store, target)?;
        let mut open = Open { is_exposed, ..name_checkpoint(&mut store.head, call, snapshot) };
        let relative = |path: &Path| StoredPath(self.project.relative(path).to_owned());
        let named = target.destroys.iter().chain(target.writes.iter().filter(|path| !path.is_dir()));
        open.named = named.filter(|path| **path != self.project.root).map(|path| relative(path)).collect();
        open.named_folders = target.writes.iter().filter(|path| path.is_dir()).map(|path| relative(path)).collect();
        open.facts.names_all &= !target.destroys.contains(&self.project.root);
        let folders =
            target.files.iter().flat_map(|file| file.ancestors().skip(1).take_while(|folder| !folder.exists()));
        open.missing_folders = folders.map(relative).collect();
        // A hook that is registered twice begins each call twice, and the two would be in doubt about each other.
        let is_twin = |other: &mut OpenCall| {
            other.session == call.session && call.id.is_some() && other.call.as_deref() == call.id
        };
        for twin in
            Vec::from_iter(store.head.open.extract_if(.., is_twin)).into_iter().filter(|twin| !twin.is_provisional)
        {
            store.append(&Record::Close(Close { id: twin.id, time: Timestamp::now(), ..Close::default() }))?;
        }
        let checkpoint = open.checkpoint.clone();
        store.head.open.push(OpenCall {
            id: checkpoint.id.clone(),
            session: call.session.to_owned(),
            agent: call.agent.map(str::to_owned),
            call: call.id.map(str::to_owned),
            likeness: call.likeness.clone(),
            opened_at: Timestamp::now(),
            client: call.client.to_owned(),
            is_edit: !target.whole_project,
            is_resumed: call.is_resumed,
            transcript: call.transcript.as_ref().and_then(|path| Some(path.to_str()?.to_owned())),
            ..OpenCall::default()
        });
        store.append(&Record::Open(open))?;
        Ok(Taken {
            checkpoint,
            coverage,
            shortfalls: store.head.shortfalls.clone(),
            wants_maintenance: is_behind || store.has_grown(),
        })
    }

    /// Takes a checkpoint of the whole project, and of `extra` paths wherever they are.
    pub fn create(&self, operation: Operation, label: &str, extra: &[PathBuf]) -> Result<Checkpoint> {
        let whole_project = extra.is_empty() || self.refusal().is_none();
        let target = Target { whole_project, files: extra.to_vec(), ..Target::default() };
        let mut store = self.lock()?;
        let mut captured = self.capture(&mut store, &target)?;
        if captured.is_behind && whole_project {
            store.save_head()?;
            drop(store);
            self.lock_maintenance(true).and_then(|_maintenance| self.catch_up())?;
            store = self.lock()?;
            captured = self.capture(&mut store, &target)?;
        }
        let checkpoint = record(&mut store, &Call { operation, summary: label, ..Call::default() }, captured.snapshot)?;
        if store.unlock().spool.wants_sealing()
            && let Some(_maintenance) = self.lock_maintenance(false)?
        {
            self.seal()?;
        }
        Ok(checkpoint)
    }

    /// The calls that may still be running. It reads one small file and takes no lock.
    pub fn open_calls(&self) -> Result<Vec<OpenCall>> {
        Ok(match Head::peek(&self.folder) {
            Some(head) => head.open,
            None if self.folder.is_dir() => self.lock()?.head.open,
            None => Vec::new(),
        })
    }

    /// A target that covers all that `snapshots` cover.
    pub(super) fn target_like<'s>(&self, snapshots: impl IntoIterator<Item = &'s Snapshot>) -> Target {
        let mut target = Target::default();
        for snapshot in snapshots {
            target.whole_project |= snapshot.tree.is_some();
            target.files.extend(snapshot.overrides.keys().map(|path| self.project.root.join(&**path)));
        }
        target.files.sort();
        target.files.dedup();
        target
    }
}

/// Records the checkpoint before an undo, a redo or a restore of `subject`.
pub(super) fn record_reversal(
    store: &mut Store,
    operation: Operation,
    subject: &Checkpoint,
    snapshot: Snapshot,
) -> Result<Checkpoint> {
    let Checkpoint { session, prompt, summary, id, client, .. } = subject;
    let restored = format!("restore {id}");
    // It quotes the call's command, so it has to be forgotten with that call's turn.
    let call = if operation == Operation::Restore {
        Call { operation, summary: &restored, ..Call::default() }
    } else {
        Call { operation, client, session, prompt, summary, ..Call::default() }
    };
    record(store, &call, snapshot)
}

fn record(store: &mut Store, call: &Call<'_>, snapshot: Snapshot) -> Result<Checkpoint> {
    let open = name_checkpoint(&mut store.head, call, snapshot);
    let checkpoint = open.checkpoint.clone();
    store.append(&Record::Open(open))?;
    Ok(checkpoint)
}

pub(super) fn name_checkpoint(head: &mut Head, call: &Call<'_>, before: Snapshot) -> Open {
    let now = Timestamp::now();
    // Names differ by a millisecond at least. After a clock was set far back, they follow the clock.
    let (millisecond, last) = (now.as_millisecond(), head.named_at.as_millisecond());
    let unique = if (millisecond..millisecond + 60_000).contains(&last) { last + 1 } else { millisecond };
    head.named_at = Timestamp::from_millisecond(unique).unwrap_or(now);
    let name = format!("checkpoint/before-{}-{}", call.operation, head.named_at.strftime("%Y%m%dT%H%M%S%.3fZ"));
    let checkpoint = Checkpoint {
        id: ObjectId::of(format!("{name} {now}").as_bytes()).to_string()[..8].to_owned(),
        name,
        time: now,
        operation: call.operation,
        session: call.session.to_owned(),
        prompt: call.prompt.to_owned(),
        tool: call.tool.to_owned(),
        summary: text::excerpt(call.summary, SUMMARY_LENGTH),
        client: call.client.to_owned(),
    };
    let beside = head.open.iter().filter(|call| call.may_still_write(now)).map(|call| call.id.clone()).collect();
    let subagent = call.agent.map(|id| Subagent { id: id.to_owned(), kind: text::one_line(call.agent_kind, 100) });
    Open { checkpoint, before, beside, facts: call.facts.clone(), subagent, ..Open::default() }
}

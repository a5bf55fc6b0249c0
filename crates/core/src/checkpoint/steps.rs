//! Opens a step before a tool call, and closes it when the call has ended.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};

use super::capture::Captured;
use super::journal::{Close, Journal, Open, Record, Step, StoredPath};
use super::ownership::Judge;
use super::snapshot::{Reader, Snapshot};
use super::store::{Head, ObjectId, Store};
use super::{Checkpoint, Checkpoints, Coverage, Facts, OpenStep, Operation, Shortfall, Target, Unheld, losses};
use crate::text;

/// The client stops a call well before this.
pub(super) const LONGEST_CALL: SignedDuration = SignedDuration::from_mins(15);

const SUMMARY_LENGTH: usize = 500;

/// A tool call that is about to run.
#[derive(Clone, Debug)]
pub struct Call<'a> {
    pub operation: Operation,
    pub session: &'a str,
    pub prompt: &'a str,
    pub agent: Option<&'a str>,
    pub id: Option<&'a str>,
    pub tool: &'a str,
    /// The command or the file. It is cleared of secrets when it is stored.
    pub summary: &'a str,
    pub facts: Facts,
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

/// A step just closed.
#[derive(Debug, Default)]
pub struct Closed {
    /// What it destroyed that its checkpoint does not hold.
    pub lost: Vec<Unheld>,
    /// Whether [`Checkpoints::maintain`] is due.
    pub wants_maintenance: bool,
}

/// How an open step ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The client reported the call's end. What changed before `started` was not its doing.
    Reported {
        started: Option<Timestamp>,
    },
    /// The call returned, and its work goes on.
    Launched,
    /// Background work has ended. The user may have worked meanwhile, so only what it named counts.
    BackgroundDone,
    /// The call must be over, but nobody said so. What changed after `ended` was not its doing.
    Unreported {
        ended: Option<Timestamp>,
    },
    Denied,
    /// The step is closed already, and nothing more will be heard of it.
    Forgotten,
}

impl<'a> Call<'a> {
    fn typed(operation: Operation, summary: &'a str) -> Self {
        Self { operation, session: "", prompt: "", agent: None, id: None, tool: "", summary, facts: Facts::default() }
    }
}

impl OpenStep {
    /// How the step ends if nothing is known of its call.
    pub fn presumed_ending(&self) -> Ending {
        if self.waited { Ending::Denied } else { Ending::Unreported { ended: None } }
    }

    pub fn is_overdue(&self) -> bool {
        Timestamp::now().duration_since(self.opened_at).abs() > LONGEST_CALL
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
        let folders =
            target.files.iter().flat_map(|file| file.ancestors().skip(1).take_while(|folder| !folder.exists()));
        open.missing_folders = folders.map(relative).collect();
        let checkpoint = open.checkpoint.clone();
        store.head.open.push(OpenStep {
            id: checkpoint.id.clone(),
            session: call.session.to_owned(),
            agent: call.agent.map(str::to_owned),
            call: call.id.map(str::to_owned),
            opened_at: Timestamp::now(),
            is_provisional: false,
            waited: false,
            in_background: false,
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
        let checkpoint = record(&mut store, &Call::typed(operation, label), captured.snapshot)?;
        if store.unlock().spool.wants_sealing()
            && let Some(_maintenance) = self.lock_maintenance(false)?
        {
            self.seal()?;
        }
        Ok(checkpoint)
    }

    /// The steps whose calls may still be running. It reads one small file and takes no lock.
    pub fn open_steps(&self) -> Result<Vec<OpenStep>> {
        Ok(match Head::peek(&self.folder) {
            Some(head) => head.open,
            None if self.folder.is_dir() => self.lock()?.head.open,
            None => Vec::new(),
        })
    }

    /// Notes that the user is being asked whether step `id` may run.
    pub fn note_waiting(&self, id: &str) -> Result<()> {
        let mut store = self.lock()?;
        store.head.open.iter_mut().filter(|step| step.id == id).for_each(|step| step.waited = true);
        store.save_head()
    }

    /// Closes step `id`. A provisional ending gives way to a later one.
    pub fn close(&self, id: &str, ending: Ending, is_provisional: bool) -> Result<Closed> {
        let mut store = self.lock()?;
        let Some(position) = store.head.open.iter().position(|step| step.id == id) else {
            return Ok(Closed::default());
        };
        let step = Journal::open(&self.folder)?.steps().find(|step| step.open.checkpoint.id == id);
        let in_background = ending == Ending::Launched && step.as_ref().is_some_and(|step| !step.open.named.is_empty());
        if is_provisional || in_background {
            let open = &mut store.head.open[position];
            (open.is_provisional, open.in_background) = (true, in_background);
        } else {
            store.head.open.remove(position);
        }
        let Some(step) = step.filter(|_| ending != Ending::Forgotten) else {
            return store.save_head().map(|()| Closed::default());
        };
        let (close, is_behind) = self.end(&mut store, &step, ending).context("cannot record what the call changed")?;
        let mut lost = close.lost.clone();
        store.append(&Record::Close(close))?;
        if !lost.is_empty() {
            let (journal, reader) = (Journal::open(&self.folder)?, Reader::new(&store.objects));
            let work = Judge::new(self, &reader, &journal).work_of(&self.find(&journal, id)?)?;
            lost.retain(|lost| work.files.binary_search_by(|file| file.path.cmp(&lost.path)).is_ok());
        }
        Ok(Closed { lost, wants_maintenance: is_behind || store.has_grown() })
    }

    /// The record that closes `step` now, and whether background work has something to catch up with.
    pub(super) fn end(&self, store: &mut Store, step: &Step, ending: Ending) -> Result<(Close, bool)> {
        let Open { checkpoint, before, named, .. } = &step.open;
        let mut close = Close {
            id: checkpoint.id.clone(),
            time: Timestamp::now(),
            is_presumed: ending == Ending::Unreported { ended: None },
            ..Close::default()
        };
        if ending == Ending::Denied {
            return Ok((close, false));
        }
        let Captured { snapshot: mut after, is_behind, .. } = self.capture(store, &self.target_like([before]))?;

        let is_foreign = |path: &Path| match ending {
            Ending::Reported { started: Some(started) } => self.changed_at(path).0 < started,
            Ending::Unreported { ended } => {
                // A deletion leaves no time of its own, and bringing a file back does no harm.
                let (changed_at, exists) = self.changed_at(path);
                exists && changed_at > ended.unwrap_or(checkpoint.time + LONGEST_CALL)
            }
            Ending::BackgroundDone => !named.iter().any(|named| path.starts_with(&**named)),
            _ => false,
        };
        if !matches!(ending, Ending::Reported { started: None } | Ending::Launched) {
            let changed = Reader::new(&store.objects).compare(before, &after)?.into_iter().map(|change| change.path);
            close.foreign = changed.filter(|path| is_foreign(path)).map(StoredPath).collect();
        }
        let is_long_over = matches!(ending, Ending::Unreported { .. }) && close.time > checkpoint.time + LONGEST_CALL;
        if ending == Ending::BackgroundDone || is_long_over {
            let Snapshot { git, repositories, .. } = step.after().unwrap_or(before);
            (after.git, after.repositories) = (*git, repositories.clone());
        }
        close.after = Some(after);
        if step.open.is_exposed {
            losses::record(
                &Reader::new(&store.objects),
                &self.project.root,
                before,
                system_time(checkpoint.time),
                &mut close,
            )?;
        }
        Ok((close, is_behind))
    }

    /// A target that covers all that `snapshots` cover.
    pub(super) fn target_like<'s>(&self, snapshots: impl IntoIterator<Item = &'s Snapshot>) -> Target {
        let mut target = Target::default();
        for snapshot in snapshots {
            target.whole_project |= snapshot.tree.is_some();
            target.files.extend(snapshot.grafts.keys().map(|path| self.project.root.join(&**path)));
        }
        target.files.sort();
        target.files.dedup();
        target
    }

    /// When `path` last changed and whether it exists. For one that is gone, its folder's time is a bound.
    pub(super) fn changed_at(&self, path: &Path) -> (Timestamp, bool) {
        let path = self.project.root.join(path);
        let nearest = path.ancestors().find_map(|found| Some((found.symlink_metadata().ok()?, found == path)));
        let time = |metadata: &std::fs::Metadata| Timestamp::new(metadata.ctime(), metadata.ctime_nsec() as i32);
        nearest.map_or((Timestamp::MAX, false), |(metadata, exists)| (time(&metadata).unwrap_or_default(), exists))
    }
}

pub(super) fn system_time(time: Timestamp) -> std::time::SystemTime {
    std::time::UNIX_EPOCH + time.as_duration().unsigned_abs()
}

/// Records the checkpoint before an undo, a redo or a restore of `subject`.
pub(super) fn record_reversal(
    store: &mut Store,
    operation: Operation,
    subject: &Checkpoint,
    snapshot: Snapshot,
) -> Result<Checkpoint> {
    let Checkpoint { session, prompt, summary, id, .. } = subject;
    let restored = format!("restore {id}");
    // It quotes the step's command, so it has to be forgotten with that step's turn.
    let call = if operation == Operation::Restore {
        Call::typed(operation, &restored)
    } else {
        Call { session, prompt, ..Call::typed(operation, summary) }
    };
    record(store, &call, snapshot)
}

fn record(store: &mut Store, call: &Call<'_>, snapshot: Snapshot) -> Result<Checkpoint> {
    let open = name_checkpoint(&mut store.head, call, snapshot);
    let checkpoint = open.checkpoint.clone();
    store.append(&Record::Open(open))?;
    Ok(checkpoint)
}

fn name_checkpoint(head: &mut Head, call: &Call<'_>, before: Snapshot) -> Open {
    let now = Timestamp::now();
    // Names differ by a millisecond at least. After a clock was set far back, they follow the clock.
    let (millisecond, last) = (now.as_millisecond(), head.named_at.as_millisecond());
    let unique = if (millisecond..millisecond + 60_000).contains(&last) { last + 1 } else { millisecond };
    head.named_at = Timestamp::from_millisecond(unique).unwrap_or(now);
    let name =
        format!("checkpoint/before-{}-{}", call.operation.as_str(), head.named_at.strftime("%Y%m%dT%H%M%S%.3fZ"));
    let checkpoint = Checkpoint {
        id: ObjectId::of(format!("{name} {now}").as_bytes()).to_string()[..8].to_owned(),
        name,
        time: now,
        operation: call.operation,
        session: call.session.to_owned(),
        prompt: call.prompt.to_owned(),
        tool: call.tool.to_owned(),
        summary: text::excerpt(call.summary, SUMMARY_LENGTH),
    };
    Open {
        checkpoint,
        before,
        named: Vec::new(),
        missing_folders: Vec::new(),
        is_exposed: false,
        facts: call.facts.clone(),
    }
}

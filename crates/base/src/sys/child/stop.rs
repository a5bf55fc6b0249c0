//! Ends a step's processes: TERM, a short grace, KILL.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process, test_kill_process_group};

const GRACE: Duration = Duration::from_millis(500);

/// Names a step's attempt in the environment of all that it starts, which is how a process that
/// has left both the group and the family tree is still known.
const MARK_VARIABLE: &str = "ALFRED_STEP_ID";

/// The groups that are running, or `None` once the program is ending and may start no more.
static RUNNING: Mutex<Option<Vec<Identity>>> = Mutex::new(Some(Vec::new()));

#[derive(Clone, PartialEq)]
struct Identity {
    leader: Pid,
    mark: String,
}

/// A running process group, known to [`stop_children`] until it is dropped.
pub(super) struct Group(Identity);

impl Group {
    pub(super) fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        static SPAWNED: AtomicU32 = AtomicU32::new(0);
        // The clock tells us from an earlier process that had the same id.
        let clock = jiff::Timestamp::now().subsec_nanosecond();
        let mark = format!("{}-{clock}-{}", std::process::id(), SPAWNED.fetch_add(1, Ordering::Relaxed));
        // The lock is held across the spawn, so that a signal cannot slip in before the entry.
        let mut running = running();
        let running = running.as_mut().ok_or_else(|| io::Error::other("the hook is being stopped"))?;
        let child = command.env(MARK_VARIABLE, &mark).process_group(0).spawn()?;
        let identity = Identity { leader: Pid::from_child(&child), mark };
        running.push(identity.clone());
        Ok((child, Self(identity)))
    }

    /// `reap` is called during the grace, because a leader that nobody waits for looks alive.
    pub(super) fn stop(self, reap: impl FnMut()) {
        stop(std::slice::from_ref(&self.0), reap);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(running) = running().as_mut() {
            running.retain(|identity| *identity != self.0);
        }
    }
}

/// Ends every running step, and lets no other start. For a signal, or the hook's last deadline.
pub fn stop_children() {
    let groups = running().take().unwrap_or_default();
    if !groups.is_empty() {
        stop(&groups, || {});
    }
}

/// Whether [`stop_children`] has been called, so that a step's end says nothing about the step.
pub(super) fn is_stopping() -> bool {
    running().is_none()
}

fn running() -> MutexGuard<'static, Option<Vec<Identity>>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

fn stop(groups: &[Identity], mut reap: impl FnMut()) {
    let send = |signal, strays: &[Pid]| {
        for group in groups {
            let _ = kill_process_group(group.leader, signal);
        }
        for &stray in strays {
            let _ = kill_process(stray, signal);
        }
    };
    // They are listed first, while their parents are alive to show whose they are.
    let mut left = strays(groups);
    send(Signal::TERM, &left);
    let end = Instant::now() + GRACE;
    while Instant::now() < end {
        reap();
        left.retain(|&stray| test_kill_process(stray).is_ok());
        if left.is_empty() && groups.iter().all(|group| test_kill_process_group(group.leader).is_err()) {
            break;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    left.extend(strays(groups));
    send(Signal::KILL, &left);
    reap();
}

struct Process {
    id: i32,
    parent: i32,
    group: i32,
}

/// The processes that `groups` started and that are no longer in them.
fn strays(groups: &[Identity]) -> Vec<Pid> {
    let (members, mut others): (Vec<Process>, Vec<Process>) = processes()
        .into_iter()
        .partition(|process| groups.iter().any(|group| group.leader.as_raw_nonzero().get() == process.group));
    let mut found: Vec<Process> = others.extract_if(.., |process| is_marked(process.id, groups)).collect();
    loop {
        let is_ours = |id| members.iter().chain(&found).any(|process| process.id == id);
        let children: Vec<Process> = others.extract_if(.., |process| is_ours(process.parent)).collect();
        if children.is_empty() {
            return found.iter().filter_map(|process| Pid::from_raw(process.id)).collect();
        }
        found.extend(children);
    }
}

#[cfg(target_os = "linux")]
fn processes() -> Vec<Process> {
    let read = |entry: io::Result<std::fs::DirEntry>| {
        let id = entry.ok()?.file_name().to_str()?.parse().ok()?;
        let status = std::fs::read(format!("/proc/{id}/stat")).ok()?;
        // The name, in brackets, may hold anything. The state, parent and group follow it.
        let after_name = std::str::from_utf8(&status[memchr::memrchr(b')', &status)? + 1..]).ok()?;
        let mut fields = after_name.split_whitespace().skip(1).map(str::parse);
        Some(Process { id, parent: fields.next()?.ok()?, group: fields.next()?.ok()? })
    };
    std::fs::read_dir("/proc").into_iter().flatten().filter_map(read).collect()
}

/// Never, on a system without `/proc`.
fn is_marked(id: i32, groups: &[Identity]) -> bool {
    let variables = std::fs::read(format!("/proc/{id}/environ")).unwrap_or_default();
    let has = |entry: String| memchr::memmem::find(&variables, entry.as_bytes()).is_some();
    groups.iter().any(|group| has(format!("{MARK_VARIABLE}={}\0", group.mark)))
}

#[cfg(not(target_os = "linux"))]
fn processes() -> Vec<Process> {
    let table = Command::new("/bin/ps").args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid="]).output();
    let table = table.map(|output| output.stdout).unwrap_or_default();
    let read = |line: &str| {
        let mut fields = line.split_whitespace().map(str::parse);
        Some(Process { id: fields.next()?.ok()?, parent: fields.next()?.ok()?, group: fields.next()?.ok()? })
    };
    String::from_utf8_lossy(&table).lines().filter_map(read).collect()
}

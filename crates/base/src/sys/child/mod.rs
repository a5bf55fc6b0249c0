//! Runs one child process against a deadline, whatever it does with its pipes.

mod capture;
mod stop;

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

pub use capture::Capture;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use stop::Group;
pub use stop::stop_children;

/// What is kept of stderr, which is only ever shown.
const STDERR_LIMIT: usize = 64 << 10;

/// How long output is awaited from a process that the child left behind, such as `> >(tee log)`.
const LINGER: Duration = Duration::from_millis(50);

/// How often the child is looked at where the system has no descriptor that tells of its exit.
const EXIT_CHECK: Duration = Duration::from_millis(1);

/// A process that has ended.
#[derive(Debug)]
pub struct Finished {
    /// As a shell reports it, so 128 + the signal for a killed process. `None` after a timeout.
    pub code: Option<i32>,
    pub stdout: Capture,
    pub stderr: Capture,
}

/// Runs `command` in a process group of its own with `input` on stdin, keeping `stdout_limit`
/// bytes of its output. At `deadline` it is stopped with everything that it started.
///
/// It never returns after [`stop_children`], whose caller ends the program: the child's death is no
/// failure to retry or to count.
pub fn run(command: Command, input: &[u8], stdout_limit: usize, deadline: Instant) -> io::Result<Finished> {
    let finished = run_to_end(command, input, stdout_limit, deadline);
    while stop::is_stopping() {
        std::thread::park();
    }
    finished
}

fn run_to_end(mut command: Command, input: &[u8], stdout_limit: usize, deadline: Instant) -> io::Result<Finished> {
    let (stdin_reader, stdin_writer) = io::pipe()?;
    let (stdout_reader, stdout_writer) = io::pipe()?;
    let (stderr_reader, stderr_writer) = io::pipe()?;
    rustix::io::ioctl_fionbio(&stdin_writer, true)?;
    command.stdin(stdin_reader).stdout(stdout_writer).stderr(stderr_writer);
    let mut pipes = Pipes {
        stdin: Some(stdin_writer),
        unsent: input,
        outputs: [(Some(stdout_reader), Capture::new(stdout_limit)), (Some(stderr_reader), Capture::new(STDERR_LIMIT))],
    };
    pipes.send();
    let (mut child, group) = Group::spawn(&mut command)?;

    // `command` holds the child's ends of the pipes open until here. So a child that ignores its input
    // raises no SIGPIPE, and a silent one wakes us once, by its exit.
    let code = wait(&mut child, &mut pipes, deadline);
    pipes.stdin = None;
    drop(command);
    if matches!(code, Ok(Some(_))) {
        let until = Instant::now() + LINGER;
        while pipes.has_open_output() && Instant::now() < until {
            pipes.pump(None, until)?;
        }
    } else {
        group.stop(|| {
            let _ = pipes.pump(None, Instant::now());
            let _ = child.try_wait();
        });
    }
    let [(_, stdout), (_, stderr)] = pipes.outputs;
    Ok(Finished { code: code?, stdout, stderr })
}

fn wait(child: &mut Child, pipes: &mut Pipes<'_>, deadline: Instant) -> io::Result<Option<i32>> {
    let exit = exit_descriptor(child);
    loop {
        let until = if exit.is_some() { deadline } else { deadline.min(Instant::now() + EXIT_CHECK) };
        let exited = pipes.pump(exit.as_ref(), until)?;
        if (exited || exit.is_none())
            && let Some(status) = child.try_wait()?
        {
            return Ok(status.code().or(status.signal().map(|signal| 128 + signal)));
        }
        if Instant::now() >= deadline {
            return Ok(None);
        }
    }
}

#[cfg(target_os = "linux")]
fn exit_descriptor(child: &Child) -> Option<OwnedFd> {
    use rustix::process::{Pid, PidfdFlags, pidfd_open};
    pidfd_open(Pid::from_child(child), PidfdFlags::empty()).ok()
}

#[cfg(not(target_os = "linux"))]
fn exit_descriptor(_: &Child) -> Option<OwnedFd> {
    None
}

/// Our ends of the child's pipes. Each is dropped once it has nothing more to carry.
struct Pipes<'a> {
    stdin: Option<PipeWriter>,
    unsent: &'a [u8],
    outputs: [(Option<PipeReader>, Capture); 2],
}

impl Pipes<'_> {
    fn has_open_output(&self) -> bool {
        self.outputs.iter().any(|(pipe, _)| pipe.is_some())
    }

    fn send(&mut self) {
        let Some(stdin) = &mut self.stdin else { return };
        match stdin.write(self.unsent) {
            Ok(sent) => self.unsent = &self.unsent[sent..],
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Err(_) => self.unsent = &[],
        }
        if self.unsent.is_empty() {
            self.stdin = None;
        }
    }

    /// Waits until a pipe is ready or `until`, and serves each that is. Says whether `exit` is ready.
    fn pump(&mut self, exit: Option<&OwnedFd>, until: Instant) -> io::Result<bool> {
        let watched = [
            self.outputs[0].0.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::IN)),
            self.outputs[1].0.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::IN)),
            self.stdin.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::OUT)),
            exit.map(|exit| (exit.as_fd(), PollFlags::IN)),
        ];
        let mut polled: Vec<PollFd<'_>> =
            watched.iter().flatten().map(|&(pipe, flags)| PollFd::from_borrowed_fd(pipe, flags)).collect();
        let timeout = Timespec::try_from(until.saturating_duration_since(Instant::now())).ok();
        match poll(&mut polled, timeout.as_ref()) {
            Err(rustix::io::Errno::INTR) => return Ok(false),
            result => result?,
        };
        let mut events = polled.iter().map(PollFd::revents);
        let [stdout, stderr, stdin, exit] =
            watched.map(|slot| slot.and_then(|_| events.next()).unwrap_or(PollFlags::empty()));

        for ((pipe, capture), events) in self.outputs.iter_mut().zip([stdout, stderr]) {
            let is_open =
                if events.contains(PollFlags::IN) { receive(pipe.as_mut(), capture) } else { events.is_empty() };
            if !is_open {
                *pipe = None;
            }
        }
        if !stdin.is_empty() {
            self.send();
        }
        Ok(!exit.is_empty())
    }
}

/// Reads once, and says whether there may be more.
fn receive(pipe: Option<&mut PipeReader>, capture: &mut Capture) -> bool {
    let mut buffer = [0; 32 << 10];
    match pipe.map_or(Ok(0), |pipe| pipe.read(&mut buffer)) {
        Ok(length) => {
            capture.push(&buffer[..length]);
            length > 0
        }
        Err(error) => error.kind() == ErrorKind::Interrupted,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, input: &[u8], timeout: Duration) -> Finished {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        run(command, input, 1 << 20, Instant::now() + timeout).unwrap()
    }

    const AMPLE: Duration = Duration::from_secs(30);

    #[test]
    fn input_larger_than_a_pipe_comes_back_whole() {
        let input = "0123456789".repeat(50_000);
        let finished = shell("cat; echo done >&2; exit 3", input.as_bytes(), AMPLE);
        assert_eq!(finished.code, Some(3));
        assert_eq!(finished.stdout.text(), input);
        assert_eq!(finished.stderr.text(), "done\n");
    }

    #[test]
    fn a_child_may_ignore_its_input() {
        assert_eq!(shell("exec <&-; true", &vec![b'x'; 1 << 20], AMPLE).code, Some(0));
    }

    #[test]
    fn a_signal_is_reported_as_a_shell_would() {
        assert_eq!(shell("kill -9 $$", b"", AMPLE).code, Some(137));
    }

    #[test]
    fn a_grandchild_that_holds_the_pipe_is_not_awaited() {
        let finished = shell("echo early; (sleep 5; echo late) &", b"", AMPLE);
        assert_eq!((finished.code, finished.stdout.text().as_str()), (Some(0), "early\n"));
    }

    #[test]
    fn endless_output_ends_at_the_deadline_in_bounded_memory() {
        let finished = shell("yes", b"", Duration::from_millis(200));
        assert_eq!(finished.code, None);
        assert!(finished.stdout.text().len() < 2 << 20);
    }
}

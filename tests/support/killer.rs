//! Kills processes at seeded random instants.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::Output;

/// Counts the kills that hit a running process, and aims within the time that a whole run takes.
pub(crate) struct Killer {
    state: u64,
    kills_left: u32,
    span: Duration,
}

impl Killer {
    /// `ALFRED_FAULT_KILLS` sets how many kills a test makes; `scripts/faults` asks for 1,000.
    pub(crate) fn new(seed: u64) -> Self {
        let kills = std::env::var("ALFRED_FAULT_KILLS").map_or(12, |kills| kills.parse().unwrap());
        Self { state: seed | 1, kills_left: kills, span: Duration::from_millis(20) }
    }

    pub(crate) fn is_done(&self) -> bool {
        self.kills_left == 0
    }

    /// A number below `bound`.
    pub(crate) fn random(&mut self, bound: u64) -> u64 {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) % bound
    }

    /// Runs `command` and sends its process group SIGKILL. If that hit, the result has no exit code.
    pub(crate) fn run(&mut self, command: &mut Command, stdin: &[u8]) -> Output {
        let delay = self.span.mul_f64(self.random(1100) as f64 / 1000.0);
        let started = Instant::now();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut child = command.spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(stdin);
        while started.elapsed() < delay && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(50));
        }
        if child.try_wait().unwrap().is_none() {
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
        }
        let ran_for = started.elapsed();
        let output = Output::from(child.wait_with_output().unwrap());
        if output.code.is_some() {
            self.span = ran_for;
        } else {
            // Reaching a little further each time finds the end of a run that is longer than thought.
            self.span = self.span.mul_f64(1.1);
            self.kills_left = self.kills_left.saturating_sub(1);
        }
        output
    }
}

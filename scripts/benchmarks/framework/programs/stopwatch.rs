//! Times processes for scripts/bench. Python cannot: its own overhead is a tenth of a hook's time,
//! and a child inherits its parent's peak memory.
//!
//! A request is a line of NUL-separated fields: the folder, the number of variables, each
//! `NAME=value`, then the program and its arguments, with `\x01` for a newline. The child reads the
//! file `stdin` and writes `stderr`, in the stopwatch's own folder. The answer is a line of exit
//! code, wall ns, CPU ns, peak bytes and length of stdout, followed by stdout.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

unsafe extern "C" {
    fn wait4(pid: i32, status: *mut i32, options: i32, usage: *mut [i64; 18]) -> i32;
}

/// The unit of `ru_maxrss`.
const MEMORY_UNIT: i64 = if cfg!(target_os = "macos") { 1 } else { 1024 };

fn main() -> io::Result<()> {
    for request in io::stdin().lines() {
        let request = request?.replace('\x01', "\n");
        let fields: Vec<&str> = request.split('\0').collect();
        let (variables, argv) = fields[2..].split_at(fields[1].parse().expect("a count"));
        let mut command = Command::new(argv[0]);
        command.args(&argv[1..]).current_dir(fields[0]).env_clear();
        command.envs(variables.iter().filter_map(|variable| variable.split_once('=')));
        command.stdin(File::open("stdin")?).stdout(Stdio::piped()).stderr(File::create("stderr")?);

        let (mut output, mut status, mut usage) = (Vec::new(), 0, [0; 18]);
        let started = Instant::now();
        let mut child = command.spawn()?;
        child.stdout.take().expect("a pipe").read_to_end(&mut output)?;
        // SAFETY: both pointers are to live values, and `usage` has the size of `struct rusage`.
        unsafe { wait4(child.id() as i32, &mut status, 0, &mut usage) };
        let wall = started.elapsed().as_nanos();

        // macOS keeps the microseconds in 32 bits, followed by padding.
        let cpu = ((usage[0] + usage[2]) * 1_000_000 + i64::from(usage[1] as i32 + usage[3] as i32)) * 1000;
        let code = ExitStatus::from_raw(status).code().unwrap_or(-1);
        let mut stdout = io::stdout().lock();
        writeln!(stdout, "{code} {wall} {cpu} {} {}", usage[4] * MEMORY_UNIT, output.len())?;
        stdout.write_all(&output)?;
        stdout.flush()?;
    }
    Ok(())
}

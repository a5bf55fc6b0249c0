//! Other processes.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use bstr::ByteSlice;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

/// Gives the command a session of its own, so that our parent neither waits for it nor kills it.
#[expect(unsafe_code, reason = "`setsid` has to run between fork and exec")]
pub fn detach(command: &mut Command) -> &mut Command {
    // SAFETY: `setsid` is async-signal-safe, and the closure allocates nothing.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) }
}

/// Keeps the command from the signals that are sent to our group, such as Ctrl-C's.
pub fn own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// Carries on as `command`, with this process's stdio. Returns only if that cannot start.
pub fn exec(command: &mut Command) -> io::Error {
    command.exec()
}

/// Whether a process has this id, whoever owns it.
pub fn is_alive(id: i32) -> bool {
    Pid::from_raw(id.max(0)).is_some_and(|process| test_kill_process(process) != Err(Errno::SRCH))
}

pub fn parent() -> u32 {
    std::os::unix::process::parent_id()
}

/// Whether process `parent` has a child that started within the last `age`, with `variable` set. `None` if it has
/// ended, or the system does not show that.
pub fn has_young_child(parent: u32, variable: &str, age: Duration) -> Option<bool> {
    let uptime: f64 = fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.parse().ok()?;
    let (parent, setting) = (parent.to_string(), format!("{variable}="));
    let is_it = |process: &Path| {
        // After a name that may hold anything, the 2nd field is the parent, and the 20th the start in hundredths.
        let status = fs::read(process.join("stat")).ok()?;
        let fields = Vec::from_iter(status.rsplit_once_str(")")?.1.to_str().ok()?.split_whitespace());
        let started = fields.get(19)?.parse::<f64>().ok()? / 100.0;
        let is_young_child = fields[1] == parent && started >= uptime - age.as_secs_f64();
        let variables = is_young_child.then(|| fs::read(process.join("environ")))?.ok()?;
        Some(variables.split_str("\0").any(|found| found.starts_with(setting.as_bytes())))
    };
    let mut processes = fs::read_dir("/proc").ok()?.flatten().map(|entry| entry.path());
    Path::new("/proc").join(&parent).exists().then(|| processes.any(|process| is_it(&process) == Some(true)))
}

/// Ends the process without waiting for other threads or running any clean-up.
pub fn exit_now(code: i32) -> ! {
    signal_hook::low_level::exit(code)
}

/// Has users looked up in `/etc/passwd` alone. A static glibc crashes in the modules that know other places.
#[cfg_attr(target_env = "gnu", expect(unsafe_code, reason = "the C library has no other way to be told"))]
pub(crate) fn look_up_users_in_files() {
    #[cfg(target_env = "gnu")]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const std::ffi::c_char, services: *const std::ffi::c_char) -> i32;
        }
        // SAFETY: both are C strings that last as long as the process.
        unsafe { __nss_configure_lookup(c"passwd".as_ptr(), c"files".as_ptr()) };
    }
}

/// A command that shows `title` and `message` on the desktop, as plain text.
pub fn notifier(title: &str, message: &str) -> Command {
    let mut command;
    if cfg!(target_os = "macos") {
        // The text goes in as arguments, so that it is never read as AppleScript.
        let script = ["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];
        command = Command::new("osascript");
        command.args(script.iter().flat_map(|line| ["-e", line])).args(["--", title, message]);
    } else {
        // The body is read as markup, after backslash escapes.
        let message = message.replace('\\', "\\\\").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        command = Command::new("notify-send");
        command.args(["--app-name=alfred-hooks", "--", title, &message]);
    }
    command
}

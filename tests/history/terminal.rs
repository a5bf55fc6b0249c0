//! The built binary in a terminal of its own, whose screen a test can read.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::support::{BINARY, Sandbox};

pub(super) struct Terminal {
    keyboard: File,
    child: Child,
    /// The emulator, and all that has been written to it.
    output: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
}

impl Terminal {
    #[expect(unsafe_code, reason = "a terminal becomes a process's own between fork and exec")]
    pub(super) fn start(sandbox: &Sandbox, arguments: &[&str], [rows, columns]: [u16; 2]) -> Self {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
        let name = pty::ptsname(&master, Vec::new()).unwrap();
        let flags = rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC;
        let device = File::from(rustix::fs::open(name, flags, rustix::fs::Mode::empty()).unwrap());
        tcsetwinsize(&master, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let mut command = sandbox.command(BINARY);
        command.args(arguments).env("TERM", "xterm-256color").env("GIT_PAGER", "cat");
        command.stdin(device.try_clone().unwrap()).stdout(device.try_clone().unwrap()).stderr(device);
        let own_it =
            || Ok(rustix::process::setsid().and_then(|_| rustix::process::ioctl_tiocsctty(rustix::stdio::stdin()))?);
        // SAFETY: both are bare system calls.
        let child = unsafe { command.pre_exec(own_it) }.spawn().unwrap();
        let size = [rows, columns].map(|length| length.try_into().unwrap());
        let output = Arc::new(Mutex::new((vt100::Parser::new(size[0], size[1], 0), Vec::new())));
        let (keyboard, shared) = (File::from(master), Arc::clone(&output));
        let mut screen = keyboard.try_clone().unwrap();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut buffer) {
                let mut output = shared.lock().unwrap();
                output.0.process(&buffer[..length]);
                output.1.extend(&buffer[..length]);
            }
        });
        Self { keyboard, child, output }
    }

    pub(super) fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub(super) fn resize(&mut self, [rows, columns]: [u16; 2]) -> &mut Self {
        self.output.lock().unwrap().0.screen_mut().set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        tcsetwinsize(&self.keyboard, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        self
    }

    #[track_caller]
    pub(super) fn until(&mut self, is_so: impl Fn(&vt100::Screen) -> bool) -> &mut Self {
        let deadline = Instant::now() + Duration::from_secs(30);
        while !is_so(self.output.lock().unwrap().0.screen()) {
            let screen = self.output.lock().unwrap().0.screen().contents();
            assert!(Instant::now() < deadline, "{screen}");
            std::thread::sleep(Duration::from_millis(10));
        }
        self
    }

    #[track_caller]
    pub(super) fn shows(&mut self, text: &str) -> &mut Self {
        self.until(|screen| screen.contents().contains(text))
    }

    /// Waits for exit 0, and returns all that was written.
    pub(super) fn ends(&mut self) -> String {
        assert!(self.child.wait().unwrap().success());
        self.until(|screen| !screen.alternate_screen() && !screen.hide_cursor());
        String::from_utf8_lossy(&self.output.lock().unwrap().1).into_owned()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}

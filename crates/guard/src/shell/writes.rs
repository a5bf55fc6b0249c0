//! Records changes to files, on whichever machine the command runs.

use std::rc::Rc;

use super::{Machine, Shell, State};
use crate::effects::{Change, Effect, remote_file};
use crate::value::{self, CONTENTS};

impl Shell<'_> {
    pub(crate) fn create_folder(&mut self, path: &str, state: &State) {
        self.writes_as_listed();
        if state.machine == Machine::Local && self.spend(state.folder.len() + 256) {
            let path = value::normalised(&state.path(path));
            self.created_folders.insert(path.clone());
            self.record(Effect::NewFolder(path));
        }
    }

    pub(crate) fn change(&mut self, path: &str, change: Change, state: &State) {
        self.write(path, change, None, state);
    }

    pub(crate) fn change_all(&mut self, paths: impl IntoIterator<Item: AsRef<str>>, change: Change, state: &State) {
        paths.into_iter().for_each(|path| self.change(path.as_ref(), change, state));
    }

    /// Records a change to a file, on whichever machine the command runs.
    pub(crate) fn write(&mut self, path: &str, change: Change, contents: Option<Rc<str>>, state: &State) {
        if path.is_empty() || (!change.deletes() && is_stream(path)) || !self.spend(state.folder.len() + 256) {
            return;
        }
        self.writes_as_listed();
        let path = state.path(path);
        match &state.machine {
            Machine::Local => {
                self.remember(&path, change, contents.as_ref());
                self.record(Effect::File { path, change, contents });
            }
            Machine::Remote(machine) => {
                self.change_remote(machine, &path, change);
                if change == Change::Overwrite
                    && contents.is_some_and(|text| !value::starts_unknown(&text))
                    && value::is_known(&path)
                {
                    self.record(Effect::Create {
                        thing: remote_file(machine, &value::normalised(&path)),
                        is_new: true,
                    });
                }
            }
            Machine::NewContainer(mounts) => {
                let path = value::normalised(&path);
                for (source, inside) in mounts.iter() {
                    let beneath = |outer: &str, inner| {
                        Some(std::path::Path::new(inner).strip_prefix(outer).ok()?.to_string_lossy())
                    };
                    let holds_mount = || beneath(&path, inside).map(|_| "".into());
                    let Some(rest) = beneath(inside, &path).or_else(holds_mount) else {
                        continue;
                    };
                    if source.starts_with('/') || value::starts_unknown(source) {
                        self.record(Effect::File { path: format!("{source}/{rest}"), change, contents: None });
                    } else {
                        self.change_remote(&format!("the volume {source}"), &path, change);
                    }
                }
            }
        }
    }

    pub(crate) fn change_remote(&mut self, machine: &str, path: &str, change: Change) {
        // Whether a file exists there cannot be checked, so only a system's own files are assumed to.
        let is_system_file = ["/etc/", "/dev/", "/boot/", "/var/lib/"].iter().any(|folder| path.starts_with(folder));
        if change.deletes()
            || change == Change::Rewrite
            || (change == Change::Overwrite && is_system_file && !self.is_following())
        {
            let (path, deletes) = (value::normalised(path), change.deletes());
            self.record(Effect::RemoteFile { machine: machine.into(), path, deletes });
        }
    }

    fn remember(&mut self, path: &str, change: Change, contents: Option<&Rc<str>>) {
        let path = value::normalised(path);
        let text = match (contents, self.written.remove(&path)) {
            (Some(text), Some(earlier)) if change == Change::Add => format!("{earlier}{text}").into(),
            (Some(text), None) if change == Change::Add && std::path::Path::new(&path).is_file() => {
                format!("{CONTENTS}{path}\n{text}").into()
            }
            (Some(text), _) => Rc::clone(text),
            // `touch` and an edit in place leave most of it.
            (None, Some(earlier)) if matches!(change, Change::Add | Change::Rewrite) => earlier,
            (None, _) => return,
        };
        if self.spend(text.len()) {
            self.written.insert(path, text);
        }
    }
}

/// Whether writing to `path` sends text somewhere, and replaces nothing.
fn is_stream(path: &str) -> bool {
    let prefixes =
        ["/dev/std", "/dev/fd/", "/dev/tty", "/dev/pts/", "/dev/tcp/", "/dev/udp/", "/dev/cu.", "/proc/sys/", "/sys/"];
    matches!(path, "/dev/null" | "/dev/zero" | "/dev/full" | "/dev/console" | "/dev/kmsg")
        || prefixes.iter().any(|prefix| path.starts_with(prefix))
}

//! The files that setup writes whole.
//!
//! `.claude/hooks/alfred` is wholly ours, and holds the templates. The slash commands and two scripts
//! that forward to ours stand among the user's files, and are stamped.

use std::fs;
use std::path::{Path, PathBuf};

use alfred_base::sys::{Kind, Stat};
use alfred_clients::edit::stamp::stamp;
use alfred_clients::registrar::{HOOKS_FOLDER, PROGRAM};
use include_dir::{Dir, include_dir};

static SCRIPTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../templates/hooks");

pub(crate) struct OwnFile {
    pub(crate) path: PathBuf,
    pub(super) text: String,
    pub(super) mode: u32,
}

impl OwnFile {
    pub(super) fn stamped(path: PathBuf, text: &str) -> Self {
        Self { path, text: stamp(text), mode: 0o644 }
    }

    /// Whether anything stands at its path.
    pub(crate) fn exists(&self) -> bool {
        self.path.symlink_metadata().is_ok()
    }

    pub(crate) fn is_in_place(&self) -> bool {
        let like = (Kind::File, self.text.len() as u64, self.mode & 0o100);
        Stat::of_link(&self.path).is_ok_and(|stat| (stat.kind, stat.size, stat.permissions & 0o100) == like)
            && fs::read(&self.path).is_ok_and(|bytes| bytes == self.text.as_bytes())
    }
}

pub(crate) fn templates(root: &Path) -> Vec<OwnFile> {
    let own: [(&Path, &str); 2] = [
        (PROGRAM.as_ref(), include_str!("../../../../templates/plugin/alfred-hooks")),
        (".gitattributes".as_ref(), "# A script that is checked out with CRLF does not run.\n* text eol=lf\n"),
    ];
    let scripts = SCRIPTS.files().map(|file| (file.path(), file.contents_utf8().unwrap_or_default()));
    let file = |(name, text): (&Path, &str)| OwnFile {
        path: root.join(HOOKS_FOLDER).join(name),
        text: text.into(),
        mode: if text.starts_with("#!") { 0o755 } else { 0o644 },
    };
    own.into_iter().chain(scripts).map(file).collect()
}

/// Where the shell executor's scripts look for their library.
pub(super) fn library_forwarder(root: &Path) -> OwnFile {
    let text = include_str!("../../../../templates/forwarders/common.sh");
    OwnFile::stamped(root.join(".claude/hooks/_lib/common.sh"), text)
}

/// Where they look for the executor.
pub(super) fn executor_forwarder(root: &Path) -> OwnFile {
    let text = include_str!("../../../../templates/forwarders/chain-executor.sh");
    OwnFile { mode: 0o755, ..OwnFile::stamped(root.join(".claude/hooks/_orchestration/chain-executor.sh"), text) }
}

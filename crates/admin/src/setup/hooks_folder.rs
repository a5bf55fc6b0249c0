//! `.claude/hooks/alfred`, the one folder that is wholly ours, against its embedded templates.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use alfred_clients::claude::places::{HOOKS_FOLDER, PROGRAM};
use include_dir::{Dir, include_dir};

static SCRIPTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../templates/hooks");

pub(crate) struct Template {
    pub(crate) path: PathBuf,
    pub(super) bytes: &'static [u8],
}

pub(crate) fn templates(root: &Path) -> Vec<Template> {
    let folder = root.join(HOOKS_FOLDER);
    let own: [(&Path, &[u8]); 2] = [
        (PROGRAM.as_ref(), include_bytes!("../../../../templates/plugin/alfred-hooks")),
        (".gitattributes".as_ref(), b"# A script that is checked out with CRLF does not run.\n* text eol=lf\n"),
    ];
    let scripts = SCRIPTS.files().map(|file| (file.path(), file.contents()));
    own.into_iter().chain(scripts).map(|(name, bytes)| Template { path: folder.join(name), bytes }).collect()
}

/// What the folder holds besides the templates.
pub(super) fn strays(root: &Path) -> Vec<PathBuf> {
    let templates = templates(root);
    let listing = fs::read_dir(root.join(HOOKS_FOLDER)).into_iter().flatten().flatten();
    let mut strays: Vec<PathBuf> = listing
        .map(|entry| entry.path())
        .filter(|path| templates.iter().all(|template| template.path != *path))
        .collect();
    strays.sort();
    strays
}

impl Template {
    pub(super) fn mode(&self) -> u32 {
        if self.bytes.starts_with(b"#!") { 0o755 } else { 0o644 }
    }

    pub(crate) fn is_in_place(&self) -> bool {
        let is_like = |metadata: fs::Metadata| {
            metadata.is_file()
                && metadata.len() == self.bytes.len() as u64
                && metadata.mode() & 0o100 == self.mode() & 0o100
        };
        self.path.symlink_metadata().is_ok_and(is_like) && fs::read(&self.path).is_ok_and(|bytes| bytes == self.bytes)
    }
}

//! A project's exact state, to compare before and after.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use super::{Output, Sandbox};

/// Each path's mode and content or link target, and what git says of HEAD, refs, stash and index in
/// each repository.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Tree {
    pub(crate) files: BTreeMap<PathBuf, String>,
    pub(crate) git: String,
}

impl Sandbox {
    pub(crate) fn tree(&self) -> Tree {
        let walk = walkdir::WalkDir::new(&self.project).min_depth(1).into_iter();
        let files = walk.filter_entry(|entry| entry.file_name() != ".git").map(|entry| {
            let entry = entry.unwrap();
            let content = match entry.file_type() {
                kind if kind.is_symlink() => {
                    format!("{:?}", fs::read_link(entry.path()).unwrap())
                }
                kind if kind.is_file() => match fs::read(entry.path()).unwrap() {
                    bytes if bytes.len() > 10_000 => format!("{} bytes, {:x}", bytes.len(), crc32fast::hash(&bytes)),
                    bytes => bytes.escape_ascii().to_string(),
                },
                _ => String::new(),
            };
            let path = entry.path().strip_prefix(&self.project).unwrap().to_owned();
            (path, format!("{:o} {content}", entry.path().symlink_metadata().unwrap().mode()))
        });
        let script = "git symbolic-ref -q HEAD; git rev-parse HEAD; git for-each-ref; \
                      git stash list --format='%H %gs'; git ls-files --stage";
        let nested = walkdir::WalkDir::new(&self.project).min_depth(2).sort_by_file_name().into_iter().flatten();
        let nested =
            nested.filter(|entry| entry.file_name() == ".git").map(|entry| entry.path().parent().unwrap().to_owned());
        let git = [self.project.clone()].into_iter().chain(nested).map(|folder| {
            let state = Output::of(self.command("bash").args(["-c", script]).current_dir(&folder), b"").stdout;
            if folder == self.project {
                state
            } else {
                format!("{}:\n{state}", folder.strip_prefix(&self.project).unwrap().display())
            }
        });
        Tree { files: files.collect(), git: git.collect() }
    }
}

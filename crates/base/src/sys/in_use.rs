//! Finds the programs that have files open, and the folders that containers have mounted.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use foldhash::HashMap;

use super::Stat;
use crate::text;

/// As far as the system shows it to this user.
#[derive(Default)]
pub struct InUse {
    /// By file name, since a program in a container knows the file by another path.
    open: HashMap<OsString, Vec<Opened>>,
    volumes: BTreeSet<PathBuf>,
}

struct Opened {
    process: u32,
    name: String,
    path: PathBuf,
    /// A path that leads us to the same file.
    handle: PathBuf,
    writes: bool,
}

impl InUse {
    pub fn find() -> Result<Self> {
        let mut found = Self::default();
        let result = if cfg!(target_os = "linux") { found.read_proc() } else { found.ask_lsof() };
        result.context("cannot tell which files are in use").map(|()| found)
    }

    /// A program that has `file` open, or with `writers_only` one that may write to it.
    pub fn user_of(&self, file: &Path, writers_only: bool) -> Option<String> {
        let mut same_name = self.open.get(file.file_name()?)?.iter().filter(|opened| opened.writes || !writers_only);
        let ours = Stat::of_link(file).ok()?.id;
        same_name.find(|opened| Stat::of(&opened.handle).is_ok_and(|theirs| theirs.id == ours)).map(Opened::who)
    }

    /// The folder around `path` that a running container has mounted.
    pub fn volumes_around<'p>(&self, path: &'p Path) -> impl Iterator<Item = &'p Path> {
        path.ancestors().filter(|folder| self.volumes.contains(*folder))
    }

    /// A program that has something in `folder` open, or a container that has it mounted.
    pub fn user_within(&self, folder: &Path) -> Option<String> {
        let user = self.open.values().flatten().find(|opened| opened.path.starts_with(folder)).map(Opened::who);
        user.or_else(|| self.volumes.contains(folder).then(|| "a container".to_owned()))
    }

    fn add(&mut self, opened: Opened) {
        if let Some(name) =
            opened.path.file_name().filter(|_| opened.path.is_absolute() && opened.process != std::process::id())
        {
            self.open.entry(name.to_owned()).or_default().push(opened);
        }
    }

    /// Processes come and go meanwhile, and those of other users hide their files.
    fn read_proc(&mut self) -> Result<()> {
        let own_mounts = fs::read("/proc/self/mountinfo")?;
        let mut tables = BTreeSet::new();
        for entry in fs::read_dir("/proc")? {
            let folder = entry?.path();
            let Some(process) = folder.file_name().and_then(|name| name.to_str()?.parse().ok()) else { continue };
            let name = fs::read_to_string(folder.join("comm")).unwrap_or_default();
            let descriptors = fs::read_dir(folder.join("fd")).into_iter().flatten().map_while(Result::ok);
            for handle in descriptors.map(|entry| entry.path()).chain([folder.join("cwd")]) {
                if let (Ok(path), Ok(link)) = (fs::read_link(&handle), handle.symlink_metadata()) {
                    self.add(Opened { process, name: name.clone(), path, handle, writes: link.mode() & 0o200 != 0 });
                }
            }
            tables.extend(fs::read(folder.join("mountinfo")).ok().filter(|table| *table != own_mounts));
        }
        let ours: Vec<Mount<'_>> = own_mounts.lines().filter_map(Mount::parse).collect();
        for theirs in
            tables.iter().flat_map(|table| table.lines()).filter_map(Mount::parse).filter(|mount| mount.is_writable)
        {
            let same_disk = ours.iter().filter(|mount| mount.device == theirs.device);
            let places =
                same_disk.filter_map(|mount| Some(mount.point.join(theirs.root.strip_prefix(&mount.root).ok()?)));
            // A sandbox mounts folders where they are.
            self.volumes.extend(places.filter(|place| *place != theirs.point));
        }
        Ok(())
    }

    /// It prints a field a line: each process's id and command, then the access and name of each of its files.
    fn ask_lsof(&mut self) -> Result<()> {
        let listing = Command::new("/usr/sbin/lsof").args(["-nPw", "-F", "pcan"]).output()?.stdout;
        let (mut process, mut name, mut writes) = (0, String::new(), false);
        for (field, value) in listing.lines().filter_map(<[u8]>::split_first) {
            match field {
                b'p' => process = value.to_str()?.parse()?,
                b'c' => name = value.to_str_lossy().into_owned(),
                b'a' => writes = matches!(value, b"w" | b"u"),
                b'n' => {
                    let path = super::path(value).to_owned();
                    self.add(Opened { process, name: name.clone(), handle: path.clone(), path, writes });
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Opened {
    fn who(&self) -> String {
        format!("{} (process {})", text::one_line(&self.name, 40), self.process)
    }
}

/// A line of `proc_pid_mountinfo(5)`.
struct Mount<'a> {
    device: &'a [u8],
    /// The mounted folder, from the root of its file system.
    root: PathBuf,
    point: PathBuf,
    is_writable: bool,
}

impl<'a> Mount<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let path = |field: &[u8]| {
            let escapes = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")];
            super::path_buf(escapes.iter().fold(field.to_vec(), |path, (code, plain)| path.replace(code, plain)))
        };
        let [_, _, device, root, point, options, ..] = line.split_str(" ").collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self { device, root: path(root), point: path(point), is_writable: options.starts_with(b"rw") })
    }
}

//! Private files, atomic writes and locks.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use memmap2::Mmap;
use tempfile::NamedTempFile;

use crate::sys::{self, Kind, Stat};
use crate::text;

static FOUND_FOLDERS: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// From now on this process does not make one of `folders`, or of the folders that are now in them, again
/// once it is gone. For work that goes on unseen, and must not bring back what the user has removed.
pub fn respect_removal_of(folders: &[&Path]) {
    let inside = folders.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let found = folders.iter().map(|folder| folder.to_path_buf()).chain(inside.filter(|path| path.is_dir()));
    FOUND_FOLDERS.get_or_init(|| found.collect());
}

/// Creates `path` and its parents with mode 0700.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    match FOUND_FOLDERS.get().into_iter().flatten().find(|found| path.starts_with(found) && !found.exists()) {
        Some(gone) => Err(io::Error::new(ErrorKind::NotFound, format!("{} was removed", gone.display()))),
        None => sys::create_folders(path, 0o700),
    }
}

/// Opens `path`, creating it with mode 0600 and its folder with 0700 if they are missing.
pub fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let options = sys::with_mode(options.create(true), 0o600);
    create_with_folder(path, |path| options.open(path))
}

/// Has `create` make `path`, a second time if its private folder had to be made first.
pub fn create_with_folder<T>(path: &Path, create: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    match (create(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            create_private_folder(folder).and_then(|()| create(path))
        }
        (result, _) => result,
    }
}

/// Appends in one write, so that concurrent writers never interleave. Returns the open file.
pub fn append_private(path: &Path, bytes: &[u8]) -> io::Result<File> {
    let mut file = open_private(path, OpenOptions::new().append(true))?;
    file.write_all(bytes)?;
    Ok(file)
}

/// Replaces a private file so that readers, a kill and a power cut all find it whole: old or new.
pub fn replace_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    Draft::private(path, bytes)?.commit()
}

/// As [`replace_private`], without the wait for the disk, so a power cut may leave the file empty.
/// For what can be rebuilt, and for a hook's usual path.
pub fn replace_private_unsynced(path: &Path, bytes: &[u8]) -> io::Result<()> {
    Draft::private(path, bytes)?.rename()
}

/// Replaces one of the user's files atomically and durably, through a symlink and keeping its mode.
/// A new file, and its folders, get `new_mode` and the usual folder mode.
pub fn replace(path: &Path, bytes: &[u8], new_mode: u32) -> io::Result<()> {
    Draft::of_users_file(path, bytes, new_mode)?.commit()
}

/// As [`replace`], without the wait for the disk.
pub fn replace_unsynced(path: &Path, bytes: &[u8], new_mode: u32) -> io::Result<()> {
    Draft::of_users_file(path, bytes, new_mode)?.rename()
}

/// A file's next content, in a temporary file beside it.
struct Draft {
    file: NamedTempFile,
    target: PathBuf,
}

impl Draft {
    fn private(path: &Path, bytes: &[u8]) -> io::Result<Self> {
        create_private_folder(folder_of(path))?;
        Self::new(path.to_owned(), bytes, 0o600)
    }

    fn of_users_file(path: &Path, bytes: &[u8], new_mode: u32) -> io::Result<Self> {
        let path = resolve(path);
        fs::create_dir_all(folder_of(&path))?;
        let mode = Stat::of(&path).map_or(new_mode, |stat| stat.permissions);
        Self::new(path, bytes, mode)
    }

    fn new(target: PathBuf, bytes: &[u8], mode: u32) -> io::Result<Self> {
        let mut file = tempfile::Builder::new().prefix(".alfred-tmp-").tempfile_in(folder_of(&target))?;
        file.write_all(bytes)?;
        file.as_file().set_permissions(sys::permissions(mode))?;
        Ok(Self { file, target })
    }

    fn rename(self) -> io::Result<()> {
        self.file.persist(self.target)?;
        Ok(())
    }

    /// The content reaches the disk before its name does, and the name before the caller goes on.
    fn commit(self) -> io::Result<()> {
        sync(self.file.as_file())?;
        let folder = File::open(folder_of(&self.target));
        self.rename()?;
        match folder {
            // A folder may allow writing and not reading.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(()),
            folder => sync(&folder?),
        }
    }
}

/// Some network and user-space file systems cannot sync. Files are still replaced there.
fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(error) if matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::InvalidInput) => Ok(()),
        result => result,
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Turns "no such file" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

/// Reads a file that a person wrote, less its byte order mark.
pub fn read_text(path: &Path) -> io::Result<String> {
    io::read_to_string(text::without_mark(&fs::read(path)?))
}

/// Maps one of our own files, which we append to or replace by rename but never shorten.
#[expect(unsafe_code, reason = "mapping a file has no safe interface")]
pub fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: the mapped part of the file stays in place, as the function's contract says.
    unsafe { Mmap::map(file) }
}

/// Takes `file`'s exclusive lock, which the kernel frees when the file closes or the process dies.
pub fn lock_until(file: &File, deadline: Instant) -> io::Result<()> {
    let mut pause = Duration::from_micros(200);
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if Instant::now() + pause < deadline => {
                std::thread::sleep(pause);
                pause = (pause * 2).min(Duration::from_millis(4));
            }
            Err(TryLockError::WouldBlock) => {
                return Err(io::Error::new(ErrorKind::TimedOut, "another process holds the lock"));
            }
            Err(TryLockError::Error(error)) => return Err(error),
            Ok(()) => return Ok(()),
        }
    }
}

/// Where an absolute path leads: symlinks and `..` are followed as far as the path exists.
pub fn resolve(path: &Path) -> PathBuf {
    resolve_from(Path::new(""), path)
}

/// As [`resolve`], without looking at `real` again, which has no symlink in it and may be the start of `path`.
pub fn resolve_from(real: &Path, path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    fn follow(resolved: &mut PathBuf, path: &Path, links: &mut usize) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(resolved.pop()),
                Component::RootDir | Component::Prefix(_) => resolved.push(component),
                Component::Normal(name) => {
                    resolved.push(name);
                    if *links < MOST_LINKS
                        && let Ok(target) = fs::read_link(&resolved)
                    {
                        *links += 1;
                        resolved.pop();
                        follow(resolved, &target, links);
                    }
                }
            }
        }
    }
    let (mut resolved, rest) = path.strip_prefix(real).map_or((PathBuf::new(), path), |rest| (real.to_owned(), rest));
    follow(&mut resolved, rest, &mut 0);
    resolved
}

/// As [`resolve`], except that a symlink at the end stands for itself.
pub fn resolve_folders(path: &Path) -> PathBuf {
    match path.parent().zip(path.file_name()) {
        Some((folder, name)) => resolve(folder).join(name),
        None => resolve(path),
    }
}

/// The names in `folder`, or none if it is not there.
pub fn names_in(folder: &Path) -> io::Result<Vec<std::ffi::OsString>> {
    if_present(fs::read_dir(folder))?.into_iter().flatten().map(|entry| Ok(entry?.file_name())).collect()
}

/// `path`, which starts at `base`, spelled as its folders list it, as far as it exists.
pub fn as_listed(base: &Path, path: &Path) -> io::Result<PathBuf> {
    let mut listed = PathBuf::new();
    for name in path {
        let folder = base.join(&listed);
        let inode = |name: &std::ffi::OsStr| Stat::of_link(&folder.join(name)).ok().map(|found| found.id);
        let names = if inode(name).is_some() { names_in(&folder)? } else { Vec::new() };
        let is_another = !names.iter().any(|other| other == name);
        listed.push(names.iter().find(|other| is_another && inode(other) == inode(name)).map_or(name, |other| other));
    }
    Ok(listed)
}

/// How long ago the file or folder was last written. A time in the future, as after the clock was set
/// back, counts as just now.
pub fn age(path: &Path) -> io::Result<Duration> {
    Ok(path.symlink_metadata()?.modified()?.elapsed().unwrap_or_default())
}

/// Whether `path` is known to be older than `limit`.
pub fn is_older_than(path: &Path, limit: Duration) -> bool {
    age(path).is_ok_and(|age| age > limit)
}

/// The bytes that deleting `path` would free: files that have other hard links are not counted.
pub fn disk_use(path: &Path) -> u64 {
    walkdir::WalkDir::new(path)
        .into_iter()
        .filter_map(|entry| Stat::of_link(entry.ok()?.path()).ok())
        .filter(|stat| stat.kind == Kind::File && stat.links == 1)
        .map(|stat| stat.size)
        .sum()
}

#[cfg(test)]
mod tests {
    use crate::sys::symlink;

    use super::*;

    #[test]
    fn resolve_follows_links_even_to_what_does_not_exist() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("a/b")).unwrap();
        symlink("a/b", root.join("link")).unwrap();
        symlink("new", root.join("dangling")).unwrap();
        symlink("loop", root.join("loop")).unwrap();
        assert_eq!(resolve(&root.join("link/../c")), root.join("a/c"));
        assert_eq!(resolve(&root.join("dangling")), root.join("new"));
        assert_eq!(resolve(&root.join("loop")), root.join("loop"));
    }
}

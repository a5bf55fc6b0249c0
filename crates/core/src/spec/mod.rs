//! SPECs: the files `.moai/specs/SPEC-<ID>/spec.md`, and how many of them are completed.

mod front_matter;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use alfred_base::stamp::Stamp;
use alfred_base::sys::Dir;
use alfred_base::{cache_file, files, text};
use anyhow::{Context, Result};
use rayon::prelude::*;
use serde::Serialize;

use crate::project::Project;

/// Where SPECs live, from the project's root.
pub const FOLDER: &str = ".moai/specs";

/// Front matter and title are looked for in this many bytes.
const HEAD_LENGTH: u64 = 64 << 10;

#[derive(Clone, Debug, Serialize)]
pub struct Spec {
    /// The folder's name without `SPEC-`, and without words after the front matter's `id`.
    pub id: String,
    pub title: Option<String>,
    /// In lower case.
    pub status: Option<String>,
    pub priority: Option<String>,
    /// From the project's root.
    pub path: String,
    /// What is wrong with the file. It counts all the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Progress {
    pub total: usize,
    pub completed: usize,
    /// Rounded down.
    pub percentage: usize,
}

#[derive(Debug, Serialize)]
pub struct SpecList {
    #[serde(flatten)]
    pub progress: Progress,
    pub specs: Vec<Spec>,
}

impl Spec {
    /// The SPEC in the folder `SPEC-<id>`, if there is one.
    pub fn find(project: &Project, id: &str) -> Option<Self> {
        Self::read(project, &Path::new(&format!("SPEC-{id}")).join("spec.md"))
    }

    pub fn is_completed(&self) -> bool {
        self.status.as_deref() == Some("completed")
    }

    /// `file` starts at [`FOLDER`].
    fn read(project: &Project, file: &Path) -> Option<Self> {
        let id = file.parent()?.to_string_lossy().strip_prefix("SPEC-")?.to_owned();
        let path = Path::new(FOLDER).join(file);
        let (bytes, error) = match read_head(&project.root.join(&path)) {
            Ok(bytes) => {
                let bytes = bytes?;
                // The head may end within a character.
                let is_text =
                    !bytes.contains(&0) && str::from_utf8(&bytes).err().is_none_or(|error| error.error_len().is_none());
                (bytes, (!is_text).then(|| "not UTF-8 text; save it as UTF-8".to_owned()))
            }
            Err(error) => (Vec::new(), Some(format!("cannot read it: {error}"))),
        };
        let head = front_matter::parse(&text::decode(&bytes), &id);
        let shorten = |value: Option<String>| value.map(|value| text::excerpt(&value, 200));
        Some(Self {
            id: head.id,
            title: shorten(head.title),
            status: shorten(head.status),
            priority: shorten(head.priority),
            path: path.to_string_lossy().into_owned(),
            error: error.or_else(|| head.is_unclosed.then(|| "the front matter has no closing `---` line".to_owned())),
        })
    }
}

/// The start of a SPEC's file, or `None` if there is nothing of that name.
pub(crate) fn read_head(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let Some(metadata) = files::if_present(path.metadata())? else {
        return if path.is_symlink() { Err(io::Error::other("a broken link")) } else { Ok(None) };
    };
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let mut bytes = Vec::with_capacity(metadata.len().min(HEAD_LENGTH) as usize + 1);
    File::open(path)?.take(HEAD_LENGTH).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

impl Progress {
    fn of(completed: impl Iterator<Item = bool>) -> Self {
        let (total, completed) =
            completed.fold((0, 0), |(total, count), is_completed| (total + 1, count + usize::from(is_completed)));
        Self { total, completed, percentage: (completed * 100usize).checked_div(total).unwrap_or(0) }
    }
}

impl std::fmt::Display for Progress {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "SPEC Progress: {}/{} ({}%)", self.completed, self.total, self.percentage)
    }
}

/// Where each SPEC's file would be, from [`FOLDER`], in no particular order.
fn candidates(project: &Project) -> Result<Vec<PathBuf>> {
    let folder = project.root.join(FOLDER);
    let names = files::names_in(&folder).with_context(|| format!("cannot list {}", folder.display()))?;
    let names = names.iter().filter(|name| name.as_encoded_bytes().starts_with(b"SPEC-"));
    Ok(names.map(|name| Path::new(name).join("spec.md")).collect())
}

/// Every SPEC, by id.
pub fn list(project: &Project) -> Result<SpecList> {
    let mut specs: Vec<Spec> = candidates(project)?.par_iter().filter_map(|file| Spec::read(project, file)).collect();
    specs.sort_by(|first, second| first.id.cmp(&second.id));
    Ok(SpecList { progress: Progress::of(specs.iter().map(Spec::is_completed)), specs })
}

/// The progress that [`list`] gives, and the SPECs that have an error, at one `stat` for each unchanged file.
pub fn progress(project: &Project) -> Result<(Progress, Vec<Spec>)> {
    let files = candidates(project)?;
    if files.is_empty() {
        return Ok(Default::default());
    }
    let (folder, now) = (Dir::open(&project.root.join(FOLDER))?, SystemTime::now());
    let cache = project.state.join("specs-1.cache");
    // Each number is a file's stamp, with the lowest bit standing for "completed".
    let known = cache_file::read_numbers(&cache);
    let (mut numbers, mut completed, mut unreadable) = (Vec::new(), Vec::new(), Vec::new());
    for file in files {
        let stamp = Stamp::or_missing(folder.stat(&file), now);
        let mut is_lasting = stamp != Stamp::MISSING && stamp != Stamp::UNSETTLED;
        let cached = known.binary_search_by_key(&(stamp.0 >> 1), |number| number >> 1);
        let is_completed = cached.ok().map(|position| known[position] & 1 == 1).or_else(|| {
            let spec = Spec::read(project, &file)?;
            let is_completed = spec.is_completed();
            is_lasting &= spec.error.is_none();
            unreadable.extend(spec.error.is_some().then_some(spec));
            Some(is_completed)
        });
        completed.extend(is_completed);
        numbers.extend(is_completed.filter(|_| is_lasting).map(|is_completed| stamp.0 & !1 | u64::from(is_completed)));
    }
    numbers.sort_unstable();
    if numbers != known {
        cache_file::write_numbers(&cache, &numbers);
    }
    Ok((Progress::of(completed.into_iter()), unreadable))
}

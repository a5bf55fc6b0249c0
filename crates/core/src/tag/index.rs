//! Every TAG in the project, kept between runs and checked against each file's stamp.
//!
//! While no folder and no source of ignore rules has changed, the list of files still holds, and a
//! refresh is one `stat` a path. Otherwise the tree is walked again, and only changed files are read.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use alfred_base::stamp::Stamp;
use alfred_base::{Environment, parallel};
use anyhow::{Context, Result};
use foldhash::HashMap;
use grep_regex::RegexMatcher;
use once_cell::sync::Lazy;

use super::occurrence::{Occurrence, decode_links, encode_line, encode_text};
use super::walk::{self, LineSearcher};
use crate::ignored::Ignored;
use crate::{Project, spec};

static OPENING: Lazy<RegexMatcher> = Lazy::new(|| {
    let builder = grep_regex::RegexMatcherBuilder::new().line_terminator(Some(b'\n')).clone();
    builder.build("@(?:SPEC|TEST|CODE|DOC):").expect("the pattern is valid")
});

/// The project's TAGs, as a series of encoded [`Record`]s in the order of their paths.
#[derive(Debug, Default)]
pub struct Index {
    bytes: Vec<u8>,
    /// Files and folders that could not be read, each with the cause.
    pub unreadable: Vec<String>,
}

#[derive(Clone)]
struct Record<'a> {
    path: Cow<'a, [u8]>,
    stamp: Stamp,
    /// A folder or an ignore file, whose change calls for a walk.
    shapes_walk: bool,
    /// As [`encode_line`] writes them.
    tags: Cow<'a, [u8]>,
}

impl Index {
    /// The TAGs as the files have them now.
    pub fn refresh(environment: &Environment, project: &Project) -> Result<Self> {
        let root = File::open(&project.root).with_context(|| format!("cannot open {}", project.root.display()))?;
        let now = SystemTime::now();
        let old = Self::last_known(project).unwrap_or_default();
        let records: Vec<Record<'_>> = old.records().collect();
        let stamps = parallel::map(&records, |record| Stamp::at(&root, or_here(&record.path), now));
        let changed = || records.iter().zip(&stamps).filter(|(record, stamp)| !stamp.is_unchanged_from(record.stamp));
        if !records.is_empty() && changed().next().is_none() {
            return Ok(old);
        }
        let (records, unreadable) = if records.is_empty() || changed().any(|(record, _)| record.shapes_walk) {
            let unchanged = records
                .iter()
                .zip(&stamps)
                .filter(|(record, stamp)| !record.shapes_walk && stamp.is_unchanged_from(record.stamp));
            let unchanged = unchanged.map(|(record, _)| (&*record.path, record)).collect();
            walk_project(environment, project, &root, now, &unchanged)
        } else {
            let (mut records, mut searcher, mut unreadable) = (records, LineSearcher::new(), Vec::new());
            for (record, stamp) in
                records.iter_mut().zip(stamps).filter(|(record, stamp)| !stamp.is_unchanged_from(record.stamp))
            {
                let path = project.root.join(OsStr::from_bytes(&record.path));
                let read = record.read(&path, stamp, &mut searcher);
                unreadable.extend(read.err().map(|error| format!("{}: {error}", path.display())));
            }
            (records, unreadable)
        };
        Ok(Self { unreadable, ..Self::save(project, records) })
    }

    /// The TAGs as they were at the last refresh, if there was one.
    pub(super) fn last_known(project: &Project) -> Option<Self> {
        Some(Self { bytes: alfred_base::cache_file::read(&cache_file(project))?, unreadable: Vec::new() })
    }

    /// Whether a refresh in the background is due. If so, no other is for the next few minutes.
    pub fn claim_refresh(project: &Project) -> bool {
        const INTERVAL: Duration = Duration::from_secs(300);
        let marker = project.state.join("tags-refreshed");
        let age = marker.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|time| time.elapsed().ok());
        age.is_none_or(|age| age > INTERVAL) && alfred_base::files::replace_private_unsynced(&marker, b"").is_ok()
    }

    /// Takes in one edited file without looking at any other. The next refresh walks the tree.
    pub(super) fn with_file(&self, project: &Project, path: &[u8], text: &[u8]) -> Self {
        let edited =
            Record { path: path.into(), stamp: Stamp::UNSETTLED, shapes_walk: true, tags: encode_text(text).into() };
        Self::save(project, self.records().filter(|record| *record.path != *path).chain([edited]).collect())
    }

    /// The TAGs that are links of a chain, by file and line.
    pub(super) fn links(&self) -> impl Iterator<Item = Occurrence<'_>> {
        decode(&self.bytes).flat_map(|(_, _, path, tags)| decode_links(path, tags))
    }

    fn records(&self) -> impl Iterator<Item = Record<'_>> {
        decode(&self.bytes).map(|(stamp, shapes_walk, path, tags)| Record {
            path: path.into(),
            stamp,
            shapes_walk,
            tags: tags.into(),
        })
    }

    fn save(project: &Project, mut records: Vec<Record<'_>>) -> Self {
        records.sort_unstable_by(|first, second| first.path.cmp(&second.path));
        let mut bytes = Vec::new();
        for record in records {
            bytes.extend(record.stamp.0.to_le_bytes());
            bytes.push(record.shapes_walk.into());
            for field in [record.path, record.tags] {
                bytes.extend((field.len() as u32).to_le_bytes());
                bytes.extend_from_slice(&field);
            }
        }
        alfred_base::cache_file::write(&cache_file(project), bytes.clone());
        Self { bytes, unreadable: Vec::new() }
    }
}

impl Record<'_> {
    /// A file that cannot be read stays unsettled, so that every refresh names it again.
    fn read(&mut self, file: &Path, stamp: Stamp, searcher: &mut LineSearcher) -> std::io::Result<()> {
        let mut tags = Vec::new();
        let read = searcher.search(file, &OPENING, |number, line| encode_line(number, line, &mut tags));
        (self.stamp, self.tags) = (if read.is_ok() { stamp } else { Stamp::UNSETTLED }, tags.into());
        read
    }
}

fn walk_project<'a>(
    environment: &Environment,
    project: &Project,
    root: &File,
    now: SystemTime,
    unchanged: &HashMap<&[u8], &Record<'a>>,
) -> (Vec<Record<'a>>, Vec<String>) {
    let watch = |path: &[u8]| Record {
        path: path.to_owned().into(),
        stamp: Stamp::at(root, or_here(path), now),
        shapes_walk: true,
        tags: Cow::default(),
    };
    let (ignored, specs) = (Ignored::new(environment, project), watch(spec::FOLDER.as_bytes()));
    let (mut records, unreadable) =
        walk::walk(environment, &project.root, &ignored, &[], |visit, searcher, records| {
            if visit.is_folder {
                records.push(watch(visit.relative));
                // An ignore file may ignore itself, and then the walk does not come to it.
                let separator: &[u8] = if visit.relative.is_empty() { b"" } else { b"/" };
                let ignore_files =
                    [&b".gitignore"[..], b".ignore"].map(|name| watch(&[visit.relative, separator, name].concat()));
                records.extend(ignore_files.into_iter().filter(|record| record.stamp != Stamp::MISSING));
                return Ok(());
            }
            if let Some(&record) = unchanged.get(visit.relative) {
                records.push(record.clone());
                return Ok(());
            }
            let mut record = Record { shapes_walk: false, ..watch(visit.relative) };
            let read = record.read(visit.path, record.stamp, searcher);
            records.push(record);
            read
        });
    records.extend(ignored.sources().iter().map(|file| watch(file.as_os_str().as_bytes())).chain([specs]));
    if !unreadable.is_empty() {
        records.push(Record { stamp: Stamp::UNSETTLED, ..watch(b"") });
    }
    (records, unreadable)
}

fn cache_file(project: &Project) -> PathBuf {
    project.state.join("tags-1.cache")
}

fn or_here(path: &[u8]) -> &[u8] {
    if path.is_empty() { b"." } else { path }
}

fn decode(mut bytes: &[u8]) -> impl Iterator<Item = (Stamp, bool, &[u8], &[u8])> {
    fn field<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
        let length = u32::from_le_bytes(*bytes.split_off(..4)?.first_chunk()?);
        bytes.split_off(..length as usize)
    }
    std::iter::from_fn(move || {
        let head = bytes.split_off(..9)?;
        Some((Stamp(u64::from_le_bytes(*head.first_chunk()?)), head[8] != 0, field(&mut bytes)?, field(&mut bytes)?))
    })
}

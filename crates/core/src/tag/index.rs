//! Every TAG in the project, kept between runs and checked against each file's stamp.

use std::collections::BTreeSet;
use std::time::Duration;

use alfred_base::{Environment, files};
use anyhow::Result;
use bstr::ByteSlice;
use grep_regex::RegexMatcher;
use once_cell::sync::Lazy;

use super::cache::Cache;
use super::occurrence::{self, Occurrence};
use super::search::search_lines;
use super::{syntax, walk};
use crate::project::Project;

static OPENING: Lazy<RegexMatcher> = Lazy::new(|| {
    let builder = grep_regex::RegexMatcherBuilder::new().line_terminator(Some(b'\n')).clone();
    builder.build("@(?:SPEC|TEST|CODE|DOC):").expect("the pattern is valid")
});

/// The project's TAGs.
#[derive(Clone, Debug, Default)]
pub struct Index {
    /// Each file that has any, as [`occurrence`] encodes it, which puts them in the order of their paths.
    files: BTreeSet<Vec<u8>>,
    /// Files and folders that could not be read, each with the cause.
    pub unreadable: Vec<String>,
}

impl Index {
    /// The TAGs as the files have them now.
    pub fn refresh(environment: &Environment, project: &Project) -> Result<Self> {
        // Without the cache, every file is read.
        let cache = Cache::open(project).ok();
        let records = cache.as_ref().map(|cache| (&cache.records, cache.top));
        let found = walk::walk(environment, project, &[], records, &|path, file| {
            let mut tags = Vec::new();
            search_lines(file, &OPENING, |number, line| occurrence::encode_line(path, number, line, &mut tags))?;
            Ok(tags)
        })?;
        if let Some(cache) = cache {
            cache.save(found.top);
        }
        Ok(Self { files: found.files, unreadable: Vec::from_iter(found.unreadable) })
    }

    /// The TAGs as they were at the last refresh, if there was one.
    pub(super) fn last_known(project: &Project) -> Option<Self> {
        let (cache, mut index) = (Cache::open(project).ok()?, Self::default());
        cache.collect(cache.top, &mut index.files).map(|()| index)
    }

    /// Whether a refresh in the background is due. If so, no other is for the next few minutes.
    pub fn claim_refresh(project: &Project) -> bool {
        const INTERVAL: Duration = Duration::from_secs(300);
        let marker = project.state.join("tags-refreshed");
        !files::age(&marker).is_ok_and(|age| age <= INTERVAL) && files::replace_private_unsynced(&marker, b"").is_ok()
    }

    /// Takes in the encoded `tags` of one edited file, without looking at any other.
    pub(super) fn with_file(&self, project: &Project, path: &[u8], tags: &[u8]) -> Self {
        let (start, rest) = syntax::split_always_read(path).unwrap_or((b"", path));
        if let Some(cache) = Cache::open(project).ok().filter(|cache| cache.records.weight > 0) {
            cache.set(&Vec::from_iter([start].into_iter().chain(rest.split_str("/"))), tags);
        }
        let mut index = self.clone();
        index.files.retain(|file| occurrence::split(file).0 != path);
        index.files.insert(tags.to_owned());
        index
    }

    /// The TAGs that are links of a chain, by file and line.
    pub(super) fn links(&self) -> impl Iterator<Item = Occurrence<'_>> {
        self.files.iter().flat_map(|file| occurrence::decode_links(file))
    }

    /// The TAGs in the files beneath `folder`, quotations included.
    pub(super) fn beneath(&self, folder: &str) -> impl Iterator<Item = Occurrence<'_>> {
        let prefix = Vec::from(format!("{folder}/"));
        let files = self.files.range(prefix.clone()..).take_while(move |file| file.starts_with(&prefix));
        files.flat_map(|file| occurrence::decode(file))
    }
}

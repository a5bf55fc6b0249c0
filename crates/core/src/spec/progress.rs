//! Counts completed SPECs at one `stat` for each file that has not changed.

use std::fs::File;
use std::path::PathBuf;
use std::time::SystemTime;

use alfred_base::stamp::Stamp;
use alfred_base::{cache_file, parallel};
use anyhow::Result;

use super::{FOLDER, Progress, Spec, candidates};
use crate::Project;

/// Where each SPEC's file would be, from [`FOLDER`], and its stamp. The count of git's changes comes
/// by most of them anyway.
#[derive(Default)]
pub struct Seen(pub(crate) Vec<(PathBuf, Stamp)>);

/// The progress that [`super::list`] gives, and the SPECs that have an error.
pub fn progress(project: &Project, seen: Option<Seen>) -> Result<(Progress, Vec<Spec>)> {
    let Seen(files) = seen.map_or_else(|| look(project), Ok)?;
    if files.is_empty() {
        return Ok(Default::default());
    }
    let cache = project.state.join("specs-1.cache");
    // Each number is a file's stamp, with the lowest bit standing for "completed".
    let known = cache_file::read_numbers(&cache);
    let (mut numbers, mut completed, mut unreadable) = (Vec::new(), Vec::new(), Vec::new());
    for (file, stamp) in files {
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

fn look(project: &Project) -> Result<Seen> {
    let files = candidates(project)?;
    if files.is_empty() {
        return Ok(Seen::default());
    }
    let (folder, now) = (File::open(project.root.join(FOLDER))?, SystemTime::now());
    let stamps = parallel::map(&files, |file| Stamp::at(&folder, file, now));
    Ok(Seen(files.into_iter().zip(stamps).collect()))
}

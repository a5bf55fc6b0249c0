//! Counts completed SPECs at one `stat` for each file that has not changed.

use std::time::SystemTime;

use alfred_base::cache_file;
use alfred_base::stamp::Stamp;
use alfred_base::sys::Dir;
use anyhow::Result;

use super::{FOLDER, Progress, Spec, candidates};
use crate::project::Project;

/// The progress that [`super::list`] gives, and the SPECs that have an error.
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

//! Notices damage before a new checkpoint comes to rely on what it destroyed.
//!
//! Only this store writes its files, so one whose size or time is not as it was left is suspect.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use alfred_base::files;
use alfred_base::sys::Stat;

use super::{Head, LINKED, OWN_OBJECTS, RETIRED, Spool};

/// A file's size and time.
pub(crate) type Mark = (u64, i64, i64);

pub(super) fn mark(stat: &Stat) -> Mark {
    (stat.size, stat.modified.seconds, stat.modified.nanoseconds.into())
}

/// Checks the spool's content if its file has changed, as it also has after a kill. Returns whether
/// the spool had to be replaced.
pub(super) fn heal_spool(spool: &Spool, head: &Head) -> io::Result<bool> {
    if spool.mark()? == head.spool_mark {
        return Ok(false);
    }
    let mut lost = foldhash::HashSet::default();
    for (id, span) in spool.objects() {
        lost.extend(spool.read_intact(id, span)?.is_none().then_some(id));
    }
    if !lost.is_empty() {
        spool.retain(|id| !lost.contains(&id), true)?;
    }
    Ok(!lost.is_empty())
}

/// Moves packs that have changed to where they are still read but no longer relied on, and notes
/// the others in `head`. Returns whether anything that was there has changed or gone.
pub(super) fn set_aside_changed_packs(store: &Path, head: &mut Head) -> io::Result<bool> {
    let folder = store.join(OWN_OBJECTS).join("pack");
    let mut found = BTreeMap::new();
    for entry in files::names_in(&folder)? {
        let name = entry.to_string_lossy().into_owned();
        if name.starts_with("pack-")
            && !name.ends_with(".lock")
            && let Some(stat) = files::if_present(Stat::of(&folder.join(entry)))?
        {
            found.insert(name, mark(&stat));
        }
    }
    let changed: Vec<&String> =
        head.packs.iter().filter(|(name, mark)| found.get(*name) != Some(mark)).map(|(name, _)| name).collect();
    for file in
        changed.iter().flat_map(|name| ["idx", "pack"].map(|extension| Path::new(name).with_extension(extension)))
    {
        let aside = store.join(RETIRED).join("pack");
        files::create_private_folder(&aside)?;
        files::if_present(fs::rename(folder.join(&file), aside.join(&file)))?;
        found.remove(&*file.to_string_lossy());
    }
    let had_links = std::mem::replace(&mut head.has_links, store.join(LINKED).exists());
    let has_lost = !changed.is_empty() || had_links && !head.has_links;
    head.packs = found;
    if has_lost {
        head.forget_links();
    }
    Ok(has_lost)
}

//! Visits a folder: lists it if it has changed, takes in its rules, and records its children.

use std::io;

use alfred_base::stamp::Stamp;
use alfred_base::sys::{self, Stat};

use super::cache::{Child, Record, Seen};
use super::census::Count;
use super::policy::{Candidate, Policy};
use super::visit::{Inherited, Tally, Visit, Walk, tally};
use super::{Class, Pace};
use crate::checkpoint::entry::Entry;
use crate::checkpoint::{Gap, database};
use crate::ignored::{FolderRules, Rules};
use crate::project::GitFolders;
use crate::rebuildable;
use crate::scan::{self, join};

/// A folder that git does not ignore is never crowded by fewer ignored files than this.
const FEWEST_IN_CROWD: usize = 10_000;

impl Walk<'_> {
    /// `entry` has the folder's standing, and `gap` says why it is not saved, if that is known already.
    pub(super) fn folder(
        &self,
        path: &[u8],
        stat: &Stat,
        mut entry: Entry,
        mut gap: Option<Gap>,
        old: Option<Seen>,
        inherited: &Inherited<'_>,
    ) -> Visit {
        let standing = entry.flags;
        let leave_out = |gap| {
            let seen = self.left_out(path, stat, gap, standing);
            Ok(Some((seen, tally(seen.entry, stat))))
        };
        let old = old.filter(|old| old.entry.is_folder());
        let record: Option<Record<'_>> = old.and_then(|old| self.cache?.record(old.slot));
        let stamp = Stamp::of(stat, self.saver.started);
        let is_listed = record.as_ref().is_some_and(|old| stamp.is_unchanged_from(old.stamp));
        let is_entered = |gap| gap != Gap::Crowded && self.policy.includes_beneath(path);
        let may_leave_out = || !path.is_empty() && !self.policy.includes(path, true);
        let may_be_mount = !is_listed || inherited.rules_changed || is_entered(Gap::OtherMount);
        let is_mount = || self.root.is_mount(sys::path(path)).unwrap_or(stat.id.device != inherited.device);
        if gap.is_none() && may_be_mount && may_leave_out() && is_mount() {
            gap = Some(Gap::OtherMount);
        }
        if let Some(gap) = gap.filter(|gap| !is_entered(*gap)) {
            return leave_out(gap);
        }
        let class = self.class_of(standing, 0);
        if record.is_none() && class != Class::Source && !self.saver.clock.may_read(class, 0) {
            self.saver.clock.run_out(class);
            return leave_out(Gap::NoTime);
        }

        let known = record.as_ref().map_or(&[][..], |record| &record.children);
        let listed = match (!is_listed).then(|| self.list(path, standing, inherited)) {
            None => None,
            Some(Ok(Some(names))) => Some(names),
            Some(Ok(None)) => return leave_out(Gap::Crowded),
            Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Some(Err(_)) => return leave_out(Gap::Unreadable),
        };
        let wanted = scan::children(known, listed.as_deref());
        let has = |name: &[u8]| scan::has(&wanted, name);

        let mut new = Record::new(stamp, wanted.len());
        let mut next = Inherited { standing, siblings: &wanted, device: stat.id.device, ..*inherited };
        let own_rules = self.working_tree_at(path, has(b".git"));
        if let Some((rules, has_git)) = &own_rules {
            // Outer rules and the outer index end here, as they do for git.
            let basis = rules.basis(self.saver.started);
            (new.rules_stamp, new.index_stamp) = (basis.rules.with(()), basis.index);
            next.repository = Some((rules, path.len() + usize::from(!path.is_empty())));
            next.standing = if standing & Entry::DATA == 0 { 0 } else { Entry::ENCLOSED };
            (next.rules, next.has_git) = (None, *has_git);
            next.index_changed = record.as_ref().is_none_or(|old| !basis.index.is_unchanged_from(old.index_stamp));
        } else if matches!(self.policy, Policy::Named) {
            next.standing = Entry::ENCLOSED;
        }
        let start = next.repository.map_or(0, |(_, start)| start.min(path.len()));
        let rules = FolderRules::new(next.rules, &path[start..]);
        if next.repository.is_some() && next.standing & Entry::IGNORED == 0 && has(b".gitignore") {
            let file = self.stamp_at(&join(path, b".gitignore"));
            (new.rules_stamp, next.rules) = (file.and(new.rules_stamp), Some(&rules));
        }
        next.rules_changed |= old.is_some_and(|old| old.entry.flags & Entry::STANDING != standing)
            || record.as_ref().is_some_and(|old| !new.rules_stamp.is_unchanged_from(old.rules_stamp));
        // Nothing in an ignored folder is tracked, or the folder would be.
        next.index_changed &= next.standing & Entry::IGNORED == 0;

        // A marker that turns up among files that are held does not make them a tool's.
        let was_marked = || rebuildable::is_so_marked(|name| known.iter().any(|(known, _)| *known == name));
        let is_peoples = !(known.is_empty() || inherited.rules_changed && was_marked());
        if gap.is_none()
            && own_rules.is_none()
            && !is_peoples
            && self.is_rebuildable(path, &has, &next)?
            && may_leave_out()
        {
            gap = Some(Gap::Rebuildable);
            if !is_entered(Gap::Rebuildable) {
                return leave_out(Gap::Rebuildable);
            }
        }
        let databases = self.databases_in(path, &wanted, &has);
        let next = Inherited { left_out: gap, databases: &databases, ..next };
        let visit = |path: &[u8], (name, old): &Child<'_>| self.visit(path, name, *old, &next);
        let children = scan::visit_all(path, &wanted, self.is_parallel, visit)?;

        entry.mode = stat.permissions as u16;
        let mut sum = tally(entry, stat);
        for ((name, _), child) in wanted.iter().zip(children) {
            // A name that has just vanished may be back at once, so the folder is listed again.
            let Some((seen, tally)) = child else {
                new.stamp = Stamp::UNSETTLED;
                continue;
            };
            entry.flags |= seen.entry.flags & Entry::FROM_BENEATH;
            if seen.entry.has(Entry::FROM_BENEATH) {
                self.report(|| join(path, name), seen.entry);
            }
            sum.weight += tally.weight;
            sum.data_paths += tally.data_paths;
            sum.data_bytes += tally.data_bytes;
            new.children.push((name, seen));
        }
        if self.saver.clock.pace == Pace::Census {
            let is_top = inherited.standing & Entry::DATA == 0;
            let count = Count::of(path, entry, is_top, sum, &new.children, self.saver.checkpoints.settings);
            self.saver.findings().counts.extend(count);
            return Ok(Some((Seen { entry, slot: 0 }, sum)));
        }
        new.weight = sum.weight;
        let (seen, weight) = self.record_folder(entry, &new, old.zip(record.as_ref()))?;
        Ok(Some((seen, Tally { weight, ..sum })))
    }

    /// The rules of the working tree that starts at `path`, if one does, and whether it is git's.
    fn working_tree_at(&self, path: &[u8], has_dot_git: bool) -> Option<(Rules<'_>, bool)> {
        let is_project = path.is_empty() && matches!(self.policy, Policy::WorkingTree(_));
        let git = match self.policy {
            _ if is_project => self.saver.checkpoints.project.git.clone(),
            Policy::GitFolder => return None,
            _ => Some(has_dot_git.then(|| GitFolders::at(&self.absolute(path)))??),
        };
        if let Some(git) = git.as_ref().filter(|_| !is_project) {
            self.saver.findings().repositories.push((self.absolute(path), git.clone()));
        }
        let has_git = git.is_some();
        matches!(self.policy, Policy::WorkingTree(_))
            .then(|| (Rules::new(self.saver.checkpoints.environment, self.absolute(path), git), has_git))
    }

    /// Whether the folder is a tool's own, and git ignores it. Many ignore their own content, and not themselves.
    fn is_rebuildable(&self, path: &[u8], has: &impl Fn(&[u8]) -> bool, next: &Inherited<'_>) -> io::Result<bool> {
        let name = path.rsplit(|byte| *byte == b'/').next().unwrap_or_default();
        if !(rebuildable::is_so_marked(has) || has(b".gitignore") && rebuildable::is_tool_name(name)) {
            return Ok(false);
        }
        let Some((rules, start)) = next.repository.filter(|_| next.has_git && next.standing & Entry::IGNORED == 0)
        else {
            return Ok(true);
        };
        let any_file = join(&path[start..], b".gitignore");
        Ok(rules.matches(next.rules, &any_file, false) && !rules.is_tracked(&path[start..], true)?)
    }

    pub(super) fn databases_in<'n>(
        &self,
        folder: &[u8],
        wanted: &[Child<'n>],
        has: &impl Fn(&[u8]) -> bool,
    ) -> Vec<&'n [u8]> {
        let mut owners: Vec<&[u8]> = wanted.iter().filter_map(|(name, _)| database::owner_of(name)).collect();
        owners.dedup();
        owners.retain(|owner| has(owner) && database::is_at(&self.absolute(&join(folder, owner))));
        owners
    }

    /// Stores the folder's listing and its cache record, unless the old ones will do.
    fn record_folder(
        &self,
        mut entry: Entry,
        new: &Record<'_>,
        old: Option<(Seen, &Record<'_>)>,
    ) -> io::Result<(Seen, u64)> {
        fn entries<'a>(record: &'a Record<'_>) -> impl Iterator<Item = (&'a [u8], Entry)> {
            record.children.iter().map(|(name, seen)| (*name, seen.entry))
        }
        if let Some((old, record)) = old
            && self.cache.is_some_and(|cache| cache.keeps(record, new))
        {
            entry.id = old.entry.id;
            return Ok((Seen { entry, ..old }, record.weight));
        }
        let listing = new.listing();
        entry.id = match old.filter(|(_, record)| entries(record).eq(entries(new))) {
            Some((old, _)) => old.entry.id,
            None => self.saver.objects.store(&listing)?,
        };
        let (slot, weight) = self.cache.map_or((0, 0), |cache| cache.add(new, &listing));
        Ok((Seen { entry, slot }, weight))
    }

    /// The names in order, or `None` if they are more ignored ones than the whole project may have.
    fn list(&self, path: &[u8], standing: u8, inherited: &Inherited<'_>) -> io::Result<Option<Vec<Vec<u8>>>> {
        let is_data = standing & Entry::DATA != 0 || matches!(self.policy, Policy::Named);
        let limit =
            (self.saver.checkpoints.settings.max_ignored_files as usize).max(if is_data { 0 } else { FEWEST_IN_CROWD });
        let mut names = Vec::new();
        for name in scan::list(self.root_path, path)? {
            let name = name?;
            let is_ignored = || {
                let candidate = Candidate { path: &join(path, &name), name: &name, is_folder: false };
                Inherited { standing, ..*inherited }.standing(&candidate, None).map(|flags| flags & Entry::DATA != 0)
            };
            // The census has to see the rest, to find what in there git does not ignore.
            let may_stop = names.len() == limit && !path.is_empty();
            if may_stop && (is_data || self.saver.clock.pace != Pace::Census && is_ignored()?) {
                return Ok(None);
            }
            names.extend((!self.policy.omits(path, &name)).then_some(name));
        }
        names.sort_unstable();
        Ok(Some(names))
    }
}

//! Copies, moves and links, which destroy only what is already at their destination.

use std::path::{Path, PathBuf};

use super::paths::{Extent, Target};
use super::places::Place;
use super::{Judge, exists};
use crate::effects::Change;

/// Moves and links past this many are not remembered, since each later target is compared with all.
const MAX_REMEMBERED: usize = 2000;

impl Judge<'_> {
    pub(super) fn transfer(&mut self, sources: &[String], destination: &str, into: bool, moves: bool, replaces: bool) {
        let Some(Target { path: destination, extent: Extent::Whole }) = self.targets(destination, true).pop() else {
            // Wherever they go, the sources leave.
            for source in sources.iter().filter(|_| moves) {
                for target in self.targets(source, false) {
                    self.vacate(&target);
                }
            }
            return;
        };
        let is_folder = into || destination.is_dir();
        if sources.is_empty() && !is_folder {
            self.replace(destination.clone(), replaces);
        }
        for source in sources {
            let targets = self.targets(source, false);
            if targets.is_empty() && !is_folder {
                self.replace(destination.clone(), replaces);
            }
            for target in targets {
                let keeps_name = is_folder && target.extent == Extent::Whole && !source.ends_with("/.");
                let name = target.path.file_name().filter(|_| keeps_name);
                let new_path = name.map_or_else(|| destination.clone(), |name| destination.join(name));
                if moves {
                    self.move_away(&target, &new_path);
                }
                if destination == Path::new("/dev/null") || (is_folder && target.extent != Extent::Whole) {
                    continue;
                }
                // What arrives in a folder that is already there is not named.
                self.analysis.facts.names_all &= !new_path.is_dir();
                if !new_path.is_dir() {
                    self.note_install(&target.path, &new_path);
                    self.replace(new_path, replaces);
                } else if !moves && replaces && new_path != target.path {
                    self.merge(&target.path, &new_path);
                }
            }
        }
    }

    fn replace(&mut self, path: PathBuf, replaces: bool) {
        self.target(&whole(path), if replaces { Change::Overwrite } else { Change::Add }, None);
    }

    /// A folder copied onto another replaces the files that both have.
    fn merge(&mut self, source: &Path, destination: &Path) {
        let mut walk = walkdir::WalkDir::new(source).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            if !self.resolver.may_read() {
                return self.target(&whole(destination.to_owned()), Change::Clean, None);
            }
            let Ok(entry) = entry else { continue };
            let counterpart = destination.join(entry.path().strip_prefix(source).unwrap_or(entry.path()));
            match (entry.file_type().is_dir(), exists(&counterpart)) {
                (true, false) => walk.skip_current_dir(),
                (false, true) => self.replace(counterpart, true),
                _ => {}
            }
        }
    }

    fn vacate(&mut self, source: &Target) {
        let is_whole = source.extent == Extent::Whole;
        match self.places.of(&source.path, !is_whole) {
            Place::Store | Place::History => self.target(source, Change::DeleteTree, None),
            Place::Project if is_whole => {
                self.check_settings(&source.path, Change::Delete, None);
                self.analysis.writes.push(source.path.clone());
            }
            _ => {}
        }
    }

    fn move_away(&mut self, source: &Target, new_path: &Path) {
        let is_whole = source.extent == Extent::Whole;
        if new_path.starts_with("/dev/null") {
            self.target(source, Change::DeleteTree, None);
        } else {
            self.vacate(source);
        }
        // Undo removes what was moved in, and so has to put it back where it was.
        let [from, to] = [&source.path, new_path].map(|path| self.places.of(path, false));
        if is_whole && matches!((from, to), (Place::Outside, _) | (Place::Scratch, Place::Project | Place::Outside)) {
            self.save_outside(&source.path);
        }
        if is_whole && to == Place::Outside && !exists(new_path) {
            self.save_outside(new_path);
        }
        if self.moves.len() < MAX_REMEMBERED && (is_whole || !source.path.starts_with(self.places.project)) {
            self.moves.push((source.path.clone(), new_path.to_owned()));
        }
    }

    /// What was moved into `path` earlier in the command goes with it.
    pub(super) fn destroy_what_was_moved_to(&mut self, path: &Path) {
        let mut destroyed = vec![path.to_owned()];
        let mut moves = std::mem::take(&mut self.moves);
        for (from, to) in moves.iter().rev() {
            let origin = |path: &PathBuf| {
                to.starts_with(path).then(|| from.clone()).or_else(|| Some(from.join(path.strip_prefix(to).ok()?)))
            };
            destroyed.extend(destroyed.iter().find_map(origin));
        }
        for origin in destroyed.drain(1..) {
            self.target(&whole(origin), Change::DeleteTree, None);
        }
        moves.retain(|(_, to)| !to.starts_with(path));
        self.moves = moves;
    }

    pub(super) fn link(&mut self, path: &str, target: &str, replaces: bool) {
        let Some(mut link) = self.targets(path, false).pop().map(|link| link.path) else {
            return;
        };
        if link.is_dir() && !link.is_symlink() {
            link.push(crate::value::base_name(target));
        }
        // Pointing a link somewhere else loses nothing.
        self.analysis.facts.names_all &= !link.is_symlink();
        let target = self.targets(target, true).pop();
        if !link.is_symlink() {
            target.iter().for_each(|target| self.note_install(&target.path, &link));
            self.replace(link.clone(), replaces);
        }
        if let Some(target) = target.filter(|_| self.resolver.links.len() < MAX_REMEMBERED) {
            self.resolver.links.push((link, target.path));
        }
    }
}

fn whole(path: PathBuf) -> Target {
    Target { path, extent: Extent::Whole }
}

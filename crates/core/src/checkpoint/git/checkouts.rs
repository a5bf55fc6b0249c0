//! Tells the files that git put in place from those that somebody wrote.

use std::path::Path;

use git2::Odb;

use super::Repository;
use crate::checkpoint::entry::Entry;
use crate::checkpoint::store::{has, open_odb};

/// Working trees and their repositories' objects, the innermost first.
pub(crate) struct Checkouts<'a>(Vec<(&'a Path, Odb<'static>)>);

impl<'a> Checkouts<'a> {
    /// A repository that cannot be read has supplied nothing.
    pub(crate) fn of(repositories: impl DoubleEndedIterator<Item = &'a Repository>) -> Self {
        let open = |repository: &'a Repository| {
            let tree = repository.work_tree.as_ref().and(repository.label.parent())?;
            Some((tree, open_odb(&repository.folders.common, &["objects"]).ok()?))
        };
        Self(repositories.rev().filter_map(open).collect())
    }

    /// Whether `path` lies beneath one of the trees, and is a folder, its `.git`, or content that its repository has.
    pub(crate) fn supply(&self, path: &Path, entry: Entry) -> bool {
        let found = self.0.iter().find(|(tree, _)| path.starts_with(tree) && path != *tree);
        found.is_some_and(|(_, objects)| entry.is_folder() || path.ends_with(".git") || has(objects, entry.id))
    }
}

//! The paths in a repository's index, to which no ignore rule applies.

use std::io;
use std::path::Path;

use bstr::ByteSlice;

use crate::git_info::{ask, index::Index};
use crate::project::GitFolders;

pub(super) enum Tracked {
    Read(Index),
    /// In order. Only git reads a split or sparse index, and can say what is wrong with a damaged one.
    Listed(Vec<Vec<u8>>),
}

impl Tracked {
    pub(super) fn load(root: &Path, git: &GitFolders) -> io::Result<Self> {
        if let Some(index) = Index::read(git) {
            return Ok(Self::Read(index));
        }
        let listing = ask::output(ask::command(root, git).args(["ls-files", "-z"]), b"")?;
        Ok(Self::Listed(listing.split_str("\0").filter(|path| !path.is_empty()).map(<[u8]>::to_vec).collect()))
    }

    /// Whether `path` is tracked, or for a path that ends in `/`, anything beneath it.
    pub(super) fn has(&self, path: &[u8]) -> bool {
        match self {
            Self::Read(index) => index.has(path),
            Self::Listed(paths) => paths
                .get(paths.partition_point(|other| &other[..] < path))
                .is_some_and(|found| found == path || path.ends_with(b"/") && found.starts_with(path)),
        }
    }
}

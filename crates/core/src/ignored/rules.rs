//! One repository's ignore rules and its list of tracked paths, each loaded only if it comes to be needed.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use alfred_base::Environment;
use alfred_base::stamp::Stamp;
use alfred_base::sys::{self, Stat};
use bstr::ByteSlice;
use once_cell::sync::OnceCell;

use super::config::Config;
use super::patterns::Patterns;
use crate::git_info::{ask, index::Index};
use crate::project::GitFolders;
use crate::{log_file, rebuildable};

/// The rules that hold for one working tree, and end at the edge of a repository inside it.
pub(crate) struct Rules<'a> {
    pub(super) environment: &'a Environment,
    pub(super) root: PathBuf,
    git: Option<GitFolders>,
    /// Whether our own rules are added to git's.
    pub(super) has_defaults: bool,
    config: Loaded<Config>,
    /// The strongest first.
    excludes: Loaded<Vec<Patterns>>,
    tracked: Loaded<Tracked>,
}

/// Stamps of what decides a working tree's verdicts, its `.gitignore` files aside.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Basis {
    pub(crate) rules: Stamp,
    pub(crate) index: Stamp,
}

/// The `.gitignore` files from one folder up to the root.
pub(crate) struct FolderRules<'a> {
    parent: Option<&'a FolderRules<'a>>,
    /// From the working tree's root.
    folder: &'a [u8],
    patterns: Loaded<Patterns>,
}

/// Something read at most once. A failure is kept, and is the answer every time.
struct Loaded<T>(OnceCell<io::Result<T>>);

impl<'a> Rules<'a> {
    pub(crate) fn new(environment: &'a Environment, root: PathBuf, git: Option<GitFolders>) -> Self {
        let (config, excludes, tracked) = (Loaded::new(), Loaded::new(), Loaded::new());
        Self { environment, root, git, has_defaults: true, config, excludes, tracked }
    }

    /// The configuration is read, small as it is, since nothing else tells which files hold rules.
    pub(crate) fn basis(&self, now: SystemTime) -> Basis {
        let Some(git) = &self.git else {
            return Basis { rules: Stamp::MISSING, index: Stamp::MISSING };
        };
        let rules = self.config().map_or(Stamp::UNSETTLED, |config| {
            let stamps: Vec<Stamp> =
                config.excludes.iter().map(|file| Stamp::or_missing(Stat::of(file), now)).collect();
            let is_unsettled = stamps.contains(&Stamp::UNSETTLED);
            if is_unsettled { Stamp::UNSETTLED } else { Stamp::of_value((stamps, config.folds_case)) }
        });
        Basis { rules, index: Stamp::or_missing(Stat::of(&git.private.join("index")), now) }
    }

    /// Whether the nearest rule that speaks of `path` ignores it. Rules that cannot be read ignore
    /// nothing here, so that a walk saves more and never less.
    pub(crate) fn matches(&self, folders: Option<&FolderRules<'_>>, path: &[u8], is_folder: bool) -> bool {
        let nearest_first = std::iter::successors(folders, |rules| rules.parent).filter_map(|rules| {
            Some((rules.folder.len(), rules.patterns.get(|| self.patterns_in(rules.folder)).ok()?))
        });
        self.decide(nearest_first, path, is_folder).unwrap_or(false)
    }

    /// Whether the index has `path`, or for a folder anything beneath it.
    pub(crate) fn is_tracked(&self, path: &[u8], is_folder: bool) -> io::Result<bool> {
        Ok(self.index_has(path)? || is_folder && self.tracks_content_of(path)?)
    }

    pub(super) fn tracks_content_of(&self, folder: &[u8]) -> io::Result<bool> {
        self.index_has(&[folder, b"/"].concat())
    }

    /// As [`Self::matches`], given the `.gitignore` files above `path` with the lengths of their folders' paths.
    pub(super) fn decide<'p>(
        &self,
        mut nearest_first: impl Iterator<Item = (usize, &'p Patterns)>,
        path: &[u8],
        is_folder: bool,
    ) -> io::Result<bool> {
        let beneath = |folder: usize| &path[folder + usize::from(folder > 0)..];
        if let Some(verdict) = nearest_first.find_map(|(folder, rules)| rules.verdict(beneath(folder), is_folder)) {
            return Ok(verdict);
        }
        let excludes = self.excludes.get(|| self.load_excludes())?;
        Ok(excludes.iter().find_map(|rules| rules.verdict(path, is_folder)) == Some(true))
    }

    pub(super) fn patterns_in(&self, folder: &[u8]) -> io::Result<Patterns> {
        Patterns::of_folder(&self.root.join(sys::path(folder)), self.config()?.folds_case)
    }

    fn index_has(&self, path: &[u8]) -> io::Result<bool> {
        let Some(git) = &self.git else {
            return Ok(false);
        };
        Ok(self.tracked.get(|| Tracked::load(&self.root, git))?.has(path))
    }

    fn config(&self) -> io::Result<&Config> {
        let load = |git| Config::load(self.environment, &self.root, git);
        self.config.get(|| self.git.as_ref().map_or(Ok(Config::default()), load))
    }

    fn load_excludes(&self) -> io::Result<Vec<Patterns>> {
        let config = self.config()?;
        // Outside git nothing else says that these are not the user's work.
        let tools = rebuildable::TOOL_NAMES.split_ascii_whitespace().filter(|_| self.git.is_none());
        // Chains write their logs between and during calls.
        let logs = format!("/{}/", log_file::FOLDER);
        let defaults: Vec<&str> = tools.chain([&*logs]).collect();
        let defaults = self.has_defaults.then(|| Ok(Patterns::parse(defaults.join("\n").as_bytes(), false)));
        let files = config.excludes.iter().map(|file| Patterns::of_file(file, config.folds_case));
        defaults.into_iter().chain(files).collect()
    }
}

impl<'a> FolderRules<'a> {
    pub(crate) fn new(parent: Option<&'a FolderRules<'a>>, folder: &'a [u8]) -> Self {
        Self { parent, folder, patterns: Loaded::new() }
    }
}

impl<T> Loaded<T> {
    fn new() -> Self {
        Self(OnceCell::new())
    }

    fn get(&self, load: impl FnOnce() -> io::Result<T>) -> io::Result<&T> {
        self.0.get_or_init(load).as_ref().map_err(|error| io::Error::other(error.to_string()))
    }
}

/// The paths in a repository's index, to which no ignore rule applies.
enum Tracked {
    Read(Index),
    /// In order. Only git reads a split or sparse index, and can say what is wrong with a damaged one.
    Listed(Vec<Vec<u8>>),
}

impl Tracked {
    fn load(root: &Path, git: &GitFolders) -> io::Result<Self> {
        if let Some(index) = Index::read(git) {
            return Ok(Self::Read(index));
        }
        let listing = ask::output(ask::command(root, git).args(["ls-files", "-z"]), b"")?;
        Ok(Self::Listed(listing.split_str("\0").filter(|path| !path.is_empty()).map(<[u8]>::to_vec).collect()))
    }

    /// Whether `path` is tracked, or for a path that ends in `/`, anything beneath it.
    fn has(&self, path: &[u8]) -> bool {
        match self {
            Self::Read(index) => index.has(path),
            Self::Listed(paths) => paths
                .get(paths.partition_point(|other| &other[..] < path))
                .is_some_and(|found| found == path || path.ends_with(b"/") && found.starts_with(path)),
        }
    }
}

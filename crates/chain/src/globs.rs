//! The globs of conditions.

use std::path::Path;

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobMatcher};

/// A path fits if it fits one of them, and none of those that start with `!`.
pub(crate) struct Globs {
    wanted: Vec<GlobMatcher>,
    excepted: Vec<GlobMatcher>,
}

impl Globs {
    pub(crate) fn new(globs: &[String]) -> Result<Self> {
        let wanted = globs.iter().filter(|glob| !glob.starts_with('!')).map(|glob| compile(glob));
        let excepted = globs.iter().filter_map(|glob| glob.strip_prefix('!')).map(compile);
        Ok(Self { wanted: wanted.collect::<Result<_>>()?, excepted: excepted.collect::<Result<_>>()? })
    }

    /// `path` is absolute.
    pub(crate) fn fit(&self, root: &Path, path: &Path) -> bool {
        let relative = path.strip_prefix(root).unwrap_or(path);
        let fits =
            |glob: &GlobMatcher| glob.is_match(if glob.glob().glob().starts_with('/') { path } else { relative });
        (self.wanted.is_empty() || self.wanted.iter().any(fits)) && !self.excepted.iter().any(fits)
    }
}

fn compile(glob: &str) -> Result<GlobMatcher> {
    let whole = match glob.trim_start_matches("./") {
        folder if folder.ends_with('/') => format!("{folder}**"),
        name if !glob.contains('/') => format!("**/{name}"),
        path => path.to_owned(),
    };
    let compiled = GlobBuilder::new(&whole).literal_separator(true).build();
    Ok(compiled.with_context(|| format!("`{glob}` is not a glob"))?.compile_matcher())
}

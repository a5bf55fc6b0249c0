//! The two settings of git that bear on what it ignores, from every level of its configuration.
//!
//! libgit2 takes the files' places from the process and not from an [`Environment`], and starting it
//! would add a sixth to the system calls of every edit.

mod syntax;

use std::io;
use std::path::{Path, PathBuf};

use alfred_base::sys::{self, Links};
use alfred_base::{Environment, files};
use bstr::ByteSlice;

use super::glob::Glob;
use super::source;
use crate::git_info;
use crate::project::GitFolders;

/// Git's own limit, which ends a circle of includes.
const INCLUDE_DEPTH: usize = 10;

#[derive(Default)]
pub(super) struct Config {
    /// The files of rules for the whole working tree, the strongest first.
    pub(super) excludes: Vec<PathBuf>,
    /// `core.ignoreCase`.
    pub(super) folds_case: bool,
}

struct Loader<'a> {
    environment: &'a Environment,
    git: &'a GitFolders,
    config: Config,
    excludes_file: Option<Vec<u8>>,
    has_worktree_config: bool,
    remote_urls: Vec<Vec<u8>>,
    asks_for_urls: bool,
}

impl Config {
    pub(super) fn load(environment: &Environment, root: &Path, git: &GitFolders) -> io::Result<Self> {
        let mut loader = Loader::run(environment, git, Vec::new())?;
        // A condition on the remotes also sees those that are defined after it.
        if loader.asks_for_urls {
            loader = Loader::run(environment, git, loader.remote_urls)?;
        }
        let personal = match &loader.excludes_file {
            None => Some(user_folder(environment).join("ignore")),
            Some(name) if name.is_empty() => None,
            Some(name) => Some(root.join(loader.expand(name)?)),
        };
        let excludes = std::iter::once(git.common.join("info/exclude")).chain(personal).collect();
        Ok(Self { excludes, ..loader.config })
    }
}

impl<'a> Loader<'a> {
    fn run(environment: &'a Environment, git: &'a GitFolders, remote_urls: Vec<Vec<u8>>) -> io::Result<Self> {
        let (config, excludes_file, has_worktree_config, asks_for_urls) = Default::default();
        let mut loader =
            Self { environment, git, config, excludes_file, has_worktree_config, remote_urls, asks_for_urls };
        // To git, a variable that is empty is not unset.
        let variable = |name: &str| Some(environment.variables().find(|(candidate, _)| *candidate == name)?.1);
        if variable("GIT_CONFIG_NOSYSTEM").and_then(|value| syntax::boolean(Some(sys::bytes(value)))) != Some(true) {
            loader.read(variable("GIT_CONFIG_SYSTEM").map_or(Path::new("/etc/gitconfig"), Path::new), 0)?;
        }
        if let Some(file) = variable("GIT_CONFIG_GLOBAL") {
            loader.read(Path::new(file), 0)?;
        } else {
            loader.read(&user_folder(environment).join("config"), 0)?;
            loader.read(&environment.home.join(".gitconfig"), 0)?;
        }
        // Only the repository can switch an extension on.
        loader.has_worktree_config = false;
        loader.read(&git.common.join("config"), 0)?;
        if loader.has_worktree_config {
            loader.read(&git.private.join("config.worktree"), 0)?;
        }
        let count = environment.variable("GIT_CONFIG_COUNT").map_or(Ok(0), str::parse::<usize>);
        for number in 0..count.map_err(|_| io::Error::other("GIT_CONFIG_COUNT is not a number"))? {
            let [key, value] = ["KEY", "VALUE"].map(|part| {
                let name = format!("GIT_CONFIG_{part}_{number}");
                variable(&name).map(sys::bytes).ok_or_else(|| io::Error::other(format!("{name} is not set")))
            });
            loader.set(key?, Some(value?), Path::new(""), 0)?;
        }
        Ok(loader)
    }

    fn read(&mut self, file: &Path, depth: usize) -> io::Result<()> {
        if depth > INCLUDE_DEPTH {
            return Err(io::Error::other(format!("{} is included too deeply", file.display())));
        }
        let variables = syntax::parse(&source::read(file, Links::Follow)?);
        for (name, value) in variables.map_err(|error| source::failure(file, &error))? {
            self.set(&name, value.as_deref(), file, depth)?;
        }
        Ok(())
    }

    fn set(&mut self, name: &[u8], value: Option<&[u8]>, file: &Path, depth: usize) -> io::Result<()> {
        let invalid = || io::Error::other(format!("git's setting {} has no valid value", name.as_bstr()));
        let is = |wanted: &str| name.eq_ignore_ascii_case(wanted.as_bytes());
        if is("core.excludesFile") {
            self.excludes_file = Some(value.ok_or_else(invalid)?.to_owned());
        } else if is("core.ignoreCase") {
            self.config.folds_case = syntax::boolean(value).ok_or_else(invalid)?;
        } else if is("extensions.worktreeConfig") {
            self.has_worktree_config = syntax::boolean(value).ok_or_else(invalid)?;
        } else if subsection(name, "remote.", ".url").is_some() {
            self.remote_urls.extend(value.map(<[u8]>::to_vec));
        } else if is("include.path")
            || subsection(name, "includeIf.", ".path").map_or(Ok(false), |condition| self.holds(condition, file))?
        {
            let included = self.expand(value.ok_or_else(invalid)?)?;
            self.read(&file.parent().unwrap_or(file).join(included), depth + 1)?;
        }
        Ok(())
    }

    /// Whether the condition of an `includeIf` in `file` is met. One that git does not know is not.
    fn holds(&mut self, condition: &[u8], file: &Path) -> io::Result<bool> {
        let matches = |pattern: &[u8], text: &[u8], folds_case| {
            Glob::new(pattern, folds_case).is_some_and(|glob| glob.matches(text))
        };
        let with_content = |pattern: &[u8]| [pattern, if pattern.ends_with(b"/") { b"**" } else { b"" }].concat();
        Ok(match condition.split_once_str(":") {
            Some((kind @ (b"gitdir" | b"gitdir/i"), pattern)) => {
                let beneath = |folder: &Path, rest: &[u8]| {
                    let literal = sys::bytes(folder)
                        .iter()
                        .flat_map(|&byte| br"\?[*".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
                    literal.chain(rest.iter().copied()).collect()
                };
                let pattern: Vec<u8> = match pattern {
                    [b'.', b'/', ..] => beneath(files::resolve(file).parent().unwrap_or(file), &pattern[1..]),
                    [b'~', b'/', ..] => beneath(&files::resolve(&self.environment.home), &pattern[1..]),
                    [b'~', ..] => sys::bytes(&self.expand(pattern)?).to_owned(),
                    [b'/', ..] => pattern.to_owned(),
                    _ => [b"**/", pattern].concat(),
                };
                let (pattern, folder) = (with_content(&pattern), &self.git.private);
                let is_in = |folder: &Path| matches(&pattern, sys::bytes(folder), kind == b"gitdir/i");
                is_in(folder) || is_in(&files::resolve(folder))
            }
            Some((b"onbranch", pattern)) => {
                git_info::branch(self.git).is_some_and(|name| matches(&with_content(pattern), name.as_bytes(), false))
            }
            Some((b"hasconfig", rest)) => rest.strip_prefix(b"remote.*.url:").is_some_and(|pattern| {
                self.asks_for_urls = true;
                self.remote_urls.iter().any(|url| matches(pattern, url, false))
            }),
            _ => false,
        })
    }

    /// A path that may start at the user's home. Another user's, or git's own prefix, is not known here.
    fn expand(&self, path: &[u8]) -> io::Result<PathBuf> {
        let (first, rest) = path.split_once_str("/").unwrap_or((path, b""));
        let user = self.environment.variable("USER").unwrap_or_default();
        match first.strip_prefix(b"~") {
            Some(name) if name.is_empty() || name == user.as_bytes() => {
                Ok(self.environment.home.join(sys::path(rest.trim_start_with(|c| c == '/'))))
            }
            None if first != b"%(prefix)" => Ok(sys::path(path).into()),
            _ => Err(io::Error::other(format!("cannot expand {} in git's configuration", path.as_bstr()))),
        }
    }
}

fn user_folder(environment: &Environment) -> PathBuf {
    environment.path("XDG_CONFIG_HOME").unwrap_or_else(|| environment.home.join(".config")).join("git")
}

/// What lies between `section` and `key` in a variable's name.
fn subsection<'n>(name: &'n [u8], section: &str, key: &str) -> Option<&'n [u8]> {
    let (start, rest) = name.split_at_checked(section.len())?;
    let (middle, end) = rest.split_at(rest.len().checked_sub(key.len())?);
    (start.eq_ignore_ascii_case(section.as_bytes()) && end.eq_ignore_ascii_case(key.as_bytes())).then_some(middle)
}

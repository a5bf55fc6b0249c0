//! The process's environment, read once and passed down.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

use crate::{files, sys};

/// Variables and folders of this process. It holds the client's API key, so it has no `Debug`.
#[derive(Clone)]
pub struct Environment {
    variables: Vec<(OsString, OsString)>,
    /// The working folder, or `/` if it has been deleted.
    pub cwd: PathBuf,
    pub home: PathBuf,
    /// `$ALFRED_HOME`: private state, and the user's `config.json`.
    pub state_home: PathBuf,
    pub agent: Agent,
}

/// What the coding agent that started this process says of itself. Its client module fills this in.
#[derive(Clone, Default)]
pub struct Agent {
    /// The name of its client, unless a person started this process.
    pub client: Option<&'static str>,
    /// The folder that it started in.
    pub project_folder: Option<PathBuf>,
    /// The user's `.claude` folder, which holds their own scripts whichever the agent.
    pub user_folder: PathBuf,
    pub process: Option<i32>,
    /// The conversation whose shell runs this process.
    pub session: Option<String>,
    /// Whether this process runs in its sandbox for shell commands.
    pub is_sandboxed: bool,
    /// Whether it runs on another machine than the user's.
    pub is_remote: bool,
}

impl Environment {
    pub fn capture() -> Result<Self> {
        if !std::env::vars_os().any(|(name, value)| name == "HOME" && !value.is_empty()) {
            sys::look_up_users_in_files();
        }
        let folders =
            etcetera::base_strategy::choose_native_strategy().context("cannot find the home folder; set HOME")?;
        let mut environment = Self {
            variables: std::env::vars_os().collect(),
            cwd: std::env::current_dir().unwrap_or_else(|_| "/".into()),
            home: folders.home_dir().to_owned(),
            state_home: folders.data_dir().join("alfred-hooks"),
            agent: Agent::default(),
        };
        if let Some(chosen) = environment.path("ALFRED_HOME") {
            environment.state_home = chosen;
        }
        Ok(environment)
    }

    /// An environment with no variables, whose state lives in `home/state`.
    pub fn isolated(home: &Path, cwd: &Path) -> Self {
        let agent = Agent { user_folder: home.join("agent"), ..Agent::default() };
        Self {
            variables: Vec::new(),
            cwd: cwd.to_owned(),
            home: home.to_owned(),
            state_home: home.join("state"),
            agent,
        }
    }

    pub fn with_variable(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.retain(|(existing, _)| existing != name);
        self.variables.push((name.into(), value.into()));
        self
    }

    /// A variable's value. An empty one counts as unset.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variable_os(name)?.to_str()
    }

    /// A variable that names a path, made absolute. `~` is expanded, because the client's settings
    /// set variables without a shell.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        let path = Path::new(self.variable_os(name)?);
        Some(match path.strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => self.cwd.join(path),
        })
    }

    /// The executable files called `name` on PATH, in order. Relative folders are passed over, since
    /// they would let a project's own files stand in for a program.
    pub fn on_path(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        let folders = std::env::split_paths(self.variable_os("PATH").unwrap_or_default());
        folders
            .filter(|folder| folder.is_absolute())
            .map(move |folder| folder.join(name))
            .filter(|path| sys::is_executable(path))
    }

    /// Whether `folder`, which has no symlink in it, is the home folder or one above it.
    pub fn is_home_or_above(&self, folder: &Path) -> bool {
        files::resolve(&self.home).starts_with(folder)
    }

    /// Every variable, for a child process.
    pub fn variables(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.variables.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    fn variable_os(&self, name: &str) -> Option<&OsStr> {
        let (_, value) = self.variables().find(|(candidate, _)| *candidate == name)?;
        Some(value).filter(|value| !value.is_empty())
    }
}

//! A home folder for unit tests.

use std::path::PathBuf;
use std::process::{Command, Output};

use alfred_base::Environment;
use bstr::ByteSlice;

use crate::project::Project;

/// A home that holds the folder `project`, where scripts start.
pub(crate) struct Place {
    _folder: tempfile::TempDir,
    pub(crate) environment: Environment,
    pub(crate) root: PathBuf,
}

impl Place {
    pub(crate) fn new(script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let root = home.join("project");
        std::fs::create_dir(&root).unwrap();
        let environment = Environment::isolated(&home, &root).with_variable("GIT_CONFIG_SYSTEM", home.join("system"));
        let place = Self { _folder: folder, environment, root };
        place.shell(script);
        place
    }

    /// With a repository in `project`, on the branch `main`.
    pub(crate) fn in_git(script: &str) -> Self {
        Self::new(&format!("git init -q -b main --template=; mkdir .git/info; {script}"))
    }

    #[expect(clippy::disallowed_methods, reason = "tests pass PATH on")]
    pub(crate) fn run(&self, script: &str) -> Output {
        let mut shell = Command::new("bash");
        shell.current_dir(&self.root).env_clear().envs(self.environment.variables());
        shell.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &self.environment.home);
        shell.env("GIT_AUTHOR_NAME", "A").env("GIT_COMMITTER_NAME", "A").env("EMAIL", "a@example.com");
        shell.args(["-ec", script]).output().unwrap()
    }

    #[track_caller]
    pub(crate) fn shell(&self, script: &str) -> Vec<u8> {
        let output = self.run(script);
        assert!(output.status.success(), "{script}: {}", output.stderr.as_bstr());
        output.stdout
    }

    pub(crate) fn write(&self, path: &[u8], content: &[u8]) {
        let path = self.root.join(alfred_base::sys::path(path));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    /// The project around `folder`, which starts at the home.
    pub(crate) fn locate(&self, folder: &str) -> Project {
        Project::locate(&self.environment, &self.environment.home.join(folder))
    }
}

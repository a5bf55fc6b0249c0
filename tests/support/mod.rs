//! A project, a home and a state folder of a test's own, and the built binary run in them.

mod killer;
mod payload;
mod tree;

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub(crate) use killer::Killer;
use serde_json::Value;
pub(crate) use tree::Tree;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_alfred-hooks");

/// The developer's, less their own clients, which `init` would find. A folder that has one is replaced by links to the rest.
static PATH: LazyLock<String> = LazyLock::new(|| {
    const CLIENTS: [&str; 7] = ["claude", "codex", "gemini", "copilot", "opencode", "cursor", "cursor-agent"];
    let without_clients = |folder: PathBuf| {
        if !CLIENTS.iter().any(|client| folder.join(client).exists()) {
            return folder;
        }
        let links = Path::new(env!("CARGO_TARGET_TMPDIR")).join(folder.to_string_lossy().replace('/', "-"));
        fs::create_dir_all(&links).unwrap();
        for entry in fs::read_dir(folder)
            .unwrap()
            .flatten()
            .filter(|entry| CLIENTS.iter().all(|client| entry.file_name() != *client))
        {
            let _ = std::os::unix::fs::symlink(entry.path(), links.join(entry.file_name()));
        }
        links
    };
    let path = std::env::var("PATH").unwrap();
    std::env::join_paths(std::env::split_paths(&path).map(without_clients)).unwrap().into_string().unwrap()
});

pub(crate) struct Sandbox {
    _folder: tempfile::TempDir,
    /// Holds the other three.
    pub(crate) base: PathBuf,
    pub(crate) project: PathBuf,
    pub(crate) home: PathBuf,
    pub(crate) state: PathBuf,
    /// Added to the environment of everything that runs.
    pub(crate) variables: Vec<(String, String)>,
}

/// How a process ended.
#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Output {
    /// Runs `command` to its end with `stdin` as its input.
    pub(crate) fn of(command: &mut Command, stdin: &[u8]) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || pipe.write_all(stdin));
            child.wait_with_output().unwrap()
        });
        output.into()
    }

    /// Stdout, after checking for exit 0.
    #[track_caller]
    pub(crate) fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Stdout and stderr, after checking for exit 1.
    #[track_caller]
    pub(crate) fn failure(self) -> String {
        assert_eq!(self.code, Some(1), "{}{}", self.stdout, self.stderr);
        self.stdout + &self.stderr
    }

    /// Stdout as one JSON value, after checking for exit 0.
    #[track_caller]
    pub(crate) fn json(self) -> Value {
        let stdout = self.success();
        serde_json::from_str(&stdout).unwrap_or_else(|error| panic!("{error}: {stdout}"))
    }
}

impl Sandbox {
    /// An empty project outside git.
    pub(crate) fn new() -> Self {
        // The guard treats the system's temporary folder as disposable, and the checkout is itself
        // a repository, so neither will do.
        let folder = tempfile::Builder::new().prefix("alfred-test-").tempdir_in("/var/tmp").unwrap();
        let base = folder.path().canonicalize().unwrap();
        let [project, home, state] = ["project", "home", "state"].map(|name| base.join(name));
        fs::create_dir(&project).unwrap();
        fs::create_dir(&home).unwrap();
        Self { _folder: folder, base, project, home, state, variables: Vec::new() }
    }

    /// A repository on `main` with one commit: `README.md`, `src/main.rs`, `src/lib.rs`, and a
    /// `.gitignore` for `.env`, `*.log`, `target/` and `data/`.
    pub(crate) fn with_repository() -> Self {
        let sandbox = Self::new();
        sandbox.write("README.md", "# Sample\n");
        sandbox.write("src/main.rs", "fn main() {}\n");
        sandbox.write("src/lib.rs", "pub fn one() {}\n");
        sandbox.write(".gitignore", ".env\n*.log\ntarget/\ndata/\n");
        sandbox.shell("git init -q -b main --template= && git add -A && git commit -qm 'First commit'");
        sandbox
    }

    pub(crate) fn set_variable(&mut self, name: &str, value: &str) {
        self.variables.push((name.to_owned(), value.to_owned()));
    }

    /// `program`, to be run in the project with a cleared environment and our binaries on PATH.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let binaries = Path::new(BINARY).parent().unwrap().display();
        let mut command = Command::new(program);
        command
            .current_dir(&self.project)
            .env_clear()
            .env("PATH", format!("{binaries}:{}", *PATH))
            .env("HOME", &self.home)
            .env("ALFRED_HOME", &self.state)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .envs(["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"].map(|name| (name, "Test")))
            .envs(["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"].map(|name| (name, "test@example.com")))
            .envs(self.variables.iter().cloned());
        command
    }

    /// Types `alfred-hooks arguments…`.
    pub(crate) fn run(&self, arguments: &[&str]) -> Output {
        self.run_with_input(arguments, b"")
    }

    pub(crate) fn run_with_input(&self, arguments: &[&str], stdin: &[u8]) -> Output {
        Output::of(self.command(BINARY).args(arguments), stdin)
    }

    /// Runs a bash script in the project, as the user would, and returns its stdout.
    #[track_caller]
    pub(crate) fn shell(&self, script: &str) -> String {
        Output::of(self.command("bash").args(["-c", script]), b"").success()
    }

    /// Writes a file, with its folders. A relative path starts at the project.
    pub(crate) fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub(crate) fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    pub(crate) fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.project.join(path).symlink_metadata().is_ok()
    }

    /// Writes the user's own `config.json`, which needs no trust.
    pub(crate) fn configure(&self, settings: &Value) {
        self.write(self.state.join("config.json"), settings.to_string());
    }

    /// Whether its file system clones files, in which case checkpoints need no hard links.
    pub(crate) fn can_clone(&self) -> bool {
        let clone = "echo x > ../original; cp --reflink=always ../original ../clone || cp -c ../original ../clone";
        Output::of(self.command("bash").args(["-c", clone]), b"").code == Some(0)
    }

    /// Waits until no job that a hook has left to the background works on the project.
    pub(crate) fn await_background_jobs(&self) {
        let is_ours = |line: &str| line.contains("--background") && line.contains(self.project.to_str().unwrap());
        // A minimal Linux has no `ps`, and macOS no `/proc`.
        let is_running = || match fs::read_dir("/proc") {
            Ok(processes) => processes
                .flatten()
                .any(|process| fs::read_to_string(process.path().join("cmdline")).is_ok_and(|line| is_ours(&line))),
            Err(_) => self.shell("ps -Ao command=").lines().any(is_ours),
        };
        eventually("the background jobs end", || !is_running());
    }

    /// Every file in the state folder.
    pub(crate) fn state_files(&self) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(&self.state).sort_by_file_name().into_iter().flatten();
        entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
    }

    /// The files in the state folder that hold `text`.
    pub(crate) fn state_files_with(&self, text: &str) -> Vec<PathBuf> {
        let holds = |path: &PathBuf| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).contains(text);
        self.state_files().into_iter().filter(holds).collect()
    }
}

/// Waits for background work, and fails if `is_done` stays false for a minute.
#[track_caller]
pub(crate) fn eventually(what: &str, mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_done() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

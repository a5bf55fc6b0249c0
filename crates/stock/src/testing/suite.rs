//! Finds a project's test tool, and runs it.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use alfred_base::files;
use alfred_base::json_file::JsonFile;
use alfred_base::sys::child;
use alfred_protocol::TimedOut;
use anyhow::{Context, Result};

use super::counts::Counts;
use crate::input::Input;
use crate::quality::test_patterns::is_python_test;

const OUTPUT_LIMIT: usize = 16 << 20;
const PYTHON_MARKERS: [&str; 6] = ["pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "setup.py", "conftest.py"];

/// pytest's exit code for a file, such as `conftest.py`, that holds no test.
const NO_TESTS_COLLECTED: i32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tool {
    Cargo,
    Go,
    Npm,
    Pytest,
}

#[derive(Debug)]
pub(super) struct Suite {
    pub(super) tool: Tool,
    pub(super) folder: PathBuf,
    /// The file or package to test, from `folder`. `None` is all of them.
    only: Option<PathBuf>,
}

pub(super) struct ToolRun {
    pub(super) code: i32,
    /// Stderr, then stdout.
    pub(super) output: String,
    /// `None` if the tool's report is of no known form.
    pub(super) counts: Option<Counts>,
}

impl Suite {
    /// Rust and Go keep tests beside the code, so any of their files has a suite.
    pub(super) fn of_file(file: &Path, root: &Path) -> Option<Self> {
        let relative = file.strip_prefix(root).ok().filter(|_| file.is_file())?.to_string_lossy().to_lowercase();
        let nearest = |markers: &[&str]| {
            let mut folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
            folders.find(|folder| markers.iter().any(|marker| folder.join(marker).is_file()))
        };
        let (tool, folder, only) = match file.extension()?.to_str()? {
            "rs" => (Tool::Cargo, nearest(&["Cargo.toml"])?, None),
            "go" => (Tool::Go, nearest(&["go.mod"])?, file.parent()),
            "py" if relative.contains("test") => {
                (Tool::Pytest, nearest(&PYTHON_MARKERS[..5]).unwrap_or(root), Some(file))
            }
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts"
                if relative.contains("test") || relative.contains("spec") =>
            {
                (Tool::Npm, nearest(&["package.json"])?, Some(file))
            }
            _ => return None,
        };
        // With `./` before it, no name is taken for an option.
        let only = only.and_then(|path| path.strip_prefix(folder).ok()).map(|path| Path::new(".").join(path));
        Some(Self { tool, folder: folder.to_owned(), only })
    }

    pub(super) fn all_in(root: &Path) -> Vec<Self> {
        let has = |name: &str| root.join(name).is_file();
        let has_python_tests = |folder: &str| {
            let mut entries = fs::read_dir(root.join(folder)).into_iter().flatten().flatten();
            entries.any(|entry| entry.file_name().to_str().is_some_and(is_python_test))
        };
        let is_there = |tool: &Tool| match tool {
            Tool::Cargo => has("Cargo.toml"),
            Tool::Go => has("go.mod"),
            Tool::Npm => has_npm_script(root, "test"),
            Tool::Pytest => {
                PYTHON_MARKERS.into_iter().any(has) || [".", "tests", "test"].into_iter().any(has_python_tests)
            }
        };
        let tools = [Tool::Cargo, Tool::Go, Tool::Npm, Tool::Pytest].into_iter().filter(is_there);
        tools.map(|tool| Self { tool, folder: root.to_owned(), only: None }).collect()
    }

    pub(super) fn name(&self) -> &'static str {
        match self.tool {
            Tool::Cargo => "cargo test",
            Tool::Go => "go test",
            Tool::Npm => "npm test",
            Tool::Pytest => "pytest",
        }
    }

    pub(super) fn test(&self, input: &Input<'_>) -> Result<ToolRun> {
        let scratch = tempfile::tempdir()?;
        let junit = scratch.path().join("junit.xml");
        let mut command = match self.tool {
            Tool::Cargo => command(&["cargo", "test", "--no-fail-fast"]),
            Tool::Go => command(&["go", "test", "-json"]),
            Tool::Npm => command(&["npm", "test", "--silent", "--"]),
            Tool::Pytest => python_tool(input, &self.folder, "pytest"),
        };
        if self.tool == Tool::Pytest {
            command.args(["-q", "--tb=short"]).arg(joined("--junitxml=", &junit));
        }
        command.args(self.only.as_deref().or((self.tool == Tool::Go).then_some(Path::new("./..."))));
        let mut ran = run(input, command, &self.folder)?;
        match self.tool {
            Tool::Go => (ran.counts, ran.output) = Counts::of_go_events(&ran.output),
            Tool::Cargo | Tool::Npm | Tool::Pytest => {
                let reported = files::read_text(&junit).ok().and_then(|xml| Counts::of_junit(&xml));
                ran.counts = reported.or_else(|| Counts::of_summary(&ran.output));
            }
        }
        if self.tool == Tool::Pytest && ran.code == NO_TESTS_COLLECTED {
            ran.code = 0;
        }
        Ok(ran)
    }
}

pub(super) fn has_npm_script(folder: &Path, script: &str) -> bool {
    JsonFile::read(&folder.join("package.json")).ok().flatten().is_some_and(|package| {
        // What `npm init` writes fails on purpose.
        package.value["scripts"][script].as_str().is_some_and(|text| !text.contains("no test specified"))
    })
}

pub(super) fn command(words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]);
    command
}

pub(super) fn joined(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].into_iter().collect()
}

/// `tool` from the project's virtual environment, through Poetry, from PATH, or as a module.
pub(super) fn python_tool(input: &Input<'_>, folder: &Path, tool: &str) -> Command {
    let on_path = |program| input.environment.on_path(program).next();
    let mut own = [".venv", "venv"].into_iter().map(|name| folder.join(name).join("bin").join(tool));
    if let Some(program) = own.find(|program| program.is_file()) {
        return Command::new(program);
    }
    if folder.join("pyproject.toml").is_file() && on_path("poetry").is_some() {
        return command(&["poetry", "run", tool]);
    }
    on_path(tool).map(Command::new).unwrap_or_else(|| {
        // pytest's plugins are in pytest's own Python, which need not be the first on PATH.
        let launcher = on_path("pytest").and_then(|pytest| files::read_text(&pytest).ok()).unwrap_or_default();
        let python = launcher.lines().next().and_then(|line| line.strip_prefix("#!"));
        let python = python.filter(|python| python.contains("python") && Path::new(python).is_file());
        command(&[python.unwrap_or("python3"), "-m", tool])
    })
}

pub(super) fn run(input: &Input<'_>, mut command: Command, folder: &Path) -> Result<ToolRun> {
    let program = command.get_program().to_owned();
    // `CI` keeps Jest and Vitest out of their watch modes.
    command.envs([("CI", "true"), ("NO_COLOR", "1"), ("CARGO_TERM_COLOR", "never")]);
    command.env_remove("FORCE_COLOR").current_dir(folder);
    let finished = child::run(command, b"", OUTPUT_LIMIT, input.deadline);
    let finished =
        finished.with_context(|| format!("cannot run {}; is it installed and on PATH?", program.display()))?;
    let output = format!("{}\n{}", finished.stderr.text(), finished.stdout.text());
    Ok(ToolRun { code: finished.code.ok_or(TimedOut)?, output, counts: None })
}

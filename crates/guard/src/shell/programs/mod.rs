//! What each program does with its arguments. Programs whose behaviour depends on paths or on
//! embedded code are modules here; all others are lines of the rule table.

mod copying;
mod credentials;
mod crontab;
mod databases;
mod editors;
mod facts;
mod files;
mod find;
mod git;
mod interpreters;
mod own;
mod patch;
mod python;
mod readers;
mod scripts;
mod table;
mod tasks;
mod terraform;
mod things;
mod unknown;
mod wrappers;

use self::credentials::SECRET;
use crate::effects::{Effect, Effects};
use crate::shell::{Machine, Shell, State};
use crate::syntax::is_name;
use crate::value;

const SYSTEM_FOLDERS: &[&str] = &["/bin", "/usr/bin", "/usr/local/bin", "/sbin", "/usr/sbin", "/opt/homebrew/bin"];

/// One run of a program.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    /// Its name, without folder or version.
    pub(crate) program: &'a str,
    pub(crate) words: &'a [String],
    pub(crate) state: &'a State,
}

impl Shell<'_> {
    /// Runs `words[0]` with the other words, and returns what it prints. Leading `NAME=value`
    /// words are variables for it, as `env` and `sudo` take them.
    pub(crate) fn run_program(&mut self, mut words: &[String], state: &State) -> String {
        let mut state = state.clone();
        while let Some((name, value)) =
            words.first().and_then(|word| word.split_once('=')).filter(|(name, _)| is_name(name))
        {
            self.set_variable(name, vec![value.into()], true, &mut state);
            words = &words[1..];
        }
        let Some((path, words)) = words.split_first() else {
            return value::unknown();
        };
        if !self.spend(words.iter().map(|word| word.len() + 256).sum()) {
            return value::unknown();
        }
        let call = Call { program: program_name(path), words, state: &state };
        self.effects.programs += 1;
        let Effects { programs, does_more, .. } = self.effects;
        let wrote_before = std::mem::take(&mut self.effects.may_write);
        let unlisted_before = std::mem::take(&mut self.effects.changes_unlisted);
        let is_own_file = path.rsplit_once('/').is_some_and(|(folder, _)| !SYSTEM_FOLDERS.contains(&folder))
            || interpreters::language_of(path).is_some();
        if is_own_file && call.program != own::PROGRAM {
            self.may_write();
        }
        self.tools_run += usize::from(self.is_following() && unknown::is_known(call.program));
        let passes_on_secret = credentials::passes_on_secret(&self.input, call);
        let output = self.nested(|shell| {
            let script = is_own_file.then(|| interpreters::run_file(shell, path, call)).flatten();
            script.or_else(|| shell.dispatch(call))
        });
        // `tee` is a redirection by another name, and a virtual environment's `activate` runs the other two.
        if self.effects.may_write && !matches!(call.program, "tee" | "hash" | "cygpath") {
            let is_wrapper = self.effects.programs > programs;
            self.has_changed_files |= !is_wrapper;
            if facts::note(self, call) {
                // A check answers for whatever its script runs.
                (self.effects.checks, self.effects.does_more) = (true, does_more);
            } else {
                self.effects.does_more |= !is_wrapper && self.effects.changes_unlisted;
            }
            self.effects.does_more |= self.is_following();
        }
        if self.effects.changes_unlisted
            && state.machine == Machine::Local
            && !matches!(call.program, "git" | "ssh" | "scp")
        {
            let values = words.iter().map(|word| word.split_once('=').map_or(&**word, |(_, value)| value));
            for path in
                values.filter(|word| (word.starts_with('/') || word.starts_with("../")) && value::is_known(word))
            {
                self.record(Effect::Argument(state.path(path)));
            }
        }
        self.effects.may_write |= wrote_before;
        self.effects.changes_unlisted |= unlisted_before;
        let output = output.flatten().unwrap_or_else(value::unknown);
        if passes_on_secret && !output.contains(SECRET) { output + SECRET } else { output }
    }

    /// Returns what the program prints, if that is known.
    fn dispatch(&mut self, call: Call<'_>) -> Option<String> {
        table::apply_users_rules(self, call);
        credentials::watch(self, call);
        unknown::suspect_variables(self, call);
        match call.program {
            name if matches!(call.words, [only] if only == "--help") && unknown::is_known(name) => None,
            "python" if python::only_reads(call, &self.input) => {
                unknown::suspect(self, |shell| interpreters::run(shell, call).unwrap_or_default());
                None
            }
            "apply_patch" | "applypatch" => patch::run(self, call),
            "crontab" => crontab::run(self, call),
            "psql" | "mysql" | "mariadb" | "sqlite3" if databases::only_queries(call, &self.input) => None,
            "git" => git::run(self, call),
            "find" | "gfind" => find::find(self, call),
            "fd" | "fdfind" => find::fd(self, call),
            "xargs" | "parallel" => wrappers::xargs(self, call),
            "hyperfine" => wrappers::several_scripts(self, call),
            "ssh" => wrappers::ssh(self, call),
            name if name == "fish" || interpreters::SHELLS.contains(&name) => interpreters::shell(self, call),
            name if tasks::is_runner(name) => tasks::run(self, call),
            "python" | "pypy" | "node" | "tsx" | "ts-node" | "ruby" | "perl" | "php" => interpreters::run(self, call),
            "sqlite3" | "sqlite" | "duckdb" => databases::file_database(self, call),
            "docker" | "podman" | "nerdctl" if call.words.first().is_some_and(|word| word == "run") => {
                wrappers::new_container(self, call)
            }
            "terraform" | "tofu" | "terragrunt" => terraform::run(self, call),
            own::PROGRAM => own::run(self, call),
            _ => readers::run(self, call).or_else(|| files::run(self, call)).or_else(|| table::apply(self, call)),
        }
    }

    /// Runs the words that a wrapper is given: a command, or one word of shell text.
    pub(crate) fn run_wrapped(&mut self, words: &[String], state: &State) -> String {
        match words {
            [text] if text.contains(' ') => self.run_script(text, state.child(&[])),
            _ => self.run_program(words, state),
        }
    }
}

fn program_name(path: &str) -> &str {
    // Deno names a package's program `npm:name`.
    let name = value::base_name(path).trim_start_matches("npm:");
    let name = name.split_once('@').map_or(name, |(name, _version)| name).trim_end_matches(".exe");
    let unversioned = name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
    let name = if name == "nodejs" { "node" } else { name };
    if matches!(unversioned, "python" | "pypy" | "php" | "ruby" | "perl" | "pip") { unversioned } else { name }
}

pub(crate) fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

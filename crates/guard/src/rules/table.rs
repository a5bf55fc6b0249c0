//! The built-in rules: text files, of which only the lines of the program at hand are ever read.
//! `crates/guard/rules/README.md` describes the format.

use memchr::memmem;

macro_rules! tables {
    ($($name:literal),*) => { concat!($(include_str!(concat!("../../rules/", $name, ".rules")), "\n"),*) };
}

pub(super) static TABLE: &str = tables!(
    "wrappers",
    "packages",
    "containers",
    "system",
    "databases",
    "migrations",
    "infrastructure",
    "clouds",
    "hosting"
);

/// The lines from one `tool` line to the next.
#[derive(Clone, Copy)]
pub(super) struct Tool(&'static str);

/// A `rule` line.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub(super) name: &'static str,
    pub(super) does: &'static str,
    pub(super) instead: &'static str,
}

impl Tool {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        memmem::find_iter(TABLE.as_bytes(), "\ntool ").map(|offset| Self(&TABLE[offset + 1..]))
    }

    pub(super) fn named(program: &str) -> Option<Self> {
        let is_program =
            |name: &str| name.strip_suffix('*').map_or(name == program, |prefix| program.starts_with(prefix));
        let tool = Self::all().find(|tool| tool.names().any(is_program))?;
        Some(tool.trimmed())
    }

    pub(super) fn trimmed(self) -> Self {
        Self(&self.0[..memmem::find(self.0.as_bytes(), b"\ntool ").unwrap_or(self.0.len())])
    }

    pub(super) fn names(self) -> impl Iterator<Item = &'static str> {
        self.0.lines().next().unwrap_or_default().split(' ').skip(1)
    }

    /// What follows `key` on each line that starts with it.
    pub(super) fn lines(self, key: &str) -> impl Iterator<Item = &'static str> {
        self.0.lines().filter_map(move |line| value_of(line, key))
    }

    pub(super) fn line(self, key: &str) -> &'static str {
        self.lines(key).next().unwrap_or_default()
    }
}

impl Rule {
    /// Each rule, from the one line that words it.
    pub(super) fn all() -> impl Iterator<Item = Self> {
        TABLE.lines().filter_map(|line| {
            let (name, rest) = value_of(line, "rule")?.split_once(": ")?;
            let (does, instead) = rest.split_once(". ")?;
            Some(Self { name, does, instead })
        })
    }

    /// The rule that a line of the table belongs to: the nearest one above it.
    pub(super) fn above(line: &'static str) -> Option<Self> {
        let before = TABLE.get(..line.as_ptr().addr().checked_sub(TABLE.as_ptr().addr())?)?;
        let name = before.lines().rev().find_map(|line| value_of(line, "rule"))?.split(':').next()?;
        Self::all().find(|rule| rule.name == name)
    }
}

fn value_of(line: &'static str, key: &str) -> Option<&'static str> {
    let rest = line.trim_start().strip_prefix(key)?;
    (rest.is_empty() || rest.starts_with(' ')).then(|| rest.trim_start())
}

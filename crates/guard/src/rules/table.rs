//! The built-in rules: text files, whose format `crates/guard/rules/README.md` describes.

use once_cell::sync::Lazy;

const FILES: &[&str] = &[
    include_str!("../../rules/wrappers.rules"),
    include_str!("../../rules/packages.rules"),
    include_str!("../../rules/containers.rules"),
    include_str!("../../rules/system.rules"),
    include_str!("../../rules/databases.rules"),
    include_str!("../../rules/migrations.rules"),
    include_str!("../../rules/infrastructure.rules"),
    include_str!("../../rules/clouds.rules"),
    include_str!("../../rules/hosting.rules"),
];

pub(super) static LINES: Lazy<Vec<Line>> = Lazy::new(|| {
    let (mut lines, mut rule) = (Vec::new(), "");
    for line in FILES.iter().flat_map(|file| file.lines()).map(str::trim_start).filter(|line| !line.is_empty()) {
        let (key, value) = line.split_once(' ').unwrap_or((line, ""));
        if key == "rule" {
            rule = value.split_once(':').map_or(value, |(name, _)| name);
        }
        lines.push(Line { key, value, rule });
    }
    lines
});

pub(crate) struct Line {
    pub(super) key: &'static str,
    pub(crate) value: &'static str,
    /// The name of the nearest rule above it.
    pub(crate) rule: &'static str,
}

/// The lines from one `tool` line to the next.
#[derive(Clone, Copy)]
pub(crate) struct Tool(&'static [Line]);

impl Tool {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        LINES.chunk_by(|_, next| next.key != "tool").filter(|lines| lines[0].key == "tool").map(Self)
    }

    pub(crate) fn named(program: &str) -> Option<Self> {
        Self::all().find(|tool| tool.names().any(|name| names_program(name, program)))
    }

    pub(super) fn names(self) -> impl Iterator<Item = &'static str> {
        self.0[0].value.split(' ')
    }

    pub(crate) fn with_key(self, key: &str) -> impl Iterator<Item = &'static Line> {
        self.0.iter().filter(move |line| line.key == key)
    }

    /// What follows `key` on each line that starts with it.
    pub(crate) fn lines(self, key: &str) -> impl Iterator<Item = &'static str> {
        self.with_key(key).map(|line| line.value)
    }

    pub(crate) fn line(self, key: &str) -> &'static str {
        self.lines(key).next().unwrap_or_default()
    }
}

/// Each rule's name, what its commands do and a safer way, from the one line that words it.
pub(super) fn wordings() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    LINES.iter().filter(|line| line.key == "rule").filter_map(|line| {
        let (does, instead) = line.value.split_once(": ")?.1.split_once(". ")?;
        Some((line.rule, does, instead))
    })
}

/// Whether `name`, in which a final `*` matches any ending, stands for `program`.
pub(crate) fn names_program(name: &str, program: &str) -> bool {
    name.strip_suffix('*').map_or(name == program, |prefix| program.starts_with(prefix))
}

//! Which files a `grep` or an `rg` reads, and which of their lines it prints.

use std::path::Path;

use regex_lite::{Regex, RegexBuilder};

use crate::arguments::Arguments;
use crate::value;

/// The options that take a value.
pub(crate) const VALUES: &str = "-e -f -m -A -B -C -g -t --regexp --file --glob --iglob --type --include --exclude \
    --exclude-dir --max-count --max-depth --context --after-context --before-context";

#[derive(Default, PartialEq)]
pub(crate) struct Grep {
    /// A regular expression. An empty one stands for any that is not known.
    pub(crate) pattern: String,
    /// It also prints lines near a match.
    pub(crate) has_context: bool,
    pub(crate) is_recursive: bool,
    pub(crate) skips_hidden: bool,
    /// Patterns of the names that it keeps to, and with a `!` before them of those that it skips.
    pub(crate) names: Vec<String>,
}

impl Grep {
    pub(crate) fn new(program: &str, arguments: &Arguments<'_>) -> Self {
        let is_grep = program.ends_with("grep");
        let mut patterns = Vec::from_iter(arguments.values("-e --regexp"));
        patterns.extend(patterns.is_empty().then(|| arguments.first()));
        let is_known = patterns.iter().all(|pattern| value::is_known(pattern))
            && !arguments.has("-v -f -z -U --invert-match --file --passthru --multiline");
        let translated = |pattern: &str| match program {
            _ if program == "fgrep" || arguments.has("-F --fixed-strings") => regex_lite::escape(pattern),
            "grep" if !arguments.has("-E -P --extended-regexp --perl-regexp") => extended(pattern),
            _ => pattern.to_owned(),
        };
        let choices = Vec::from_iter(patterns.iter().flat_map(|pattern| pattern.lines()).map(translated));
        let flags = if program == "ag" || arguments.has("-i -S --ignore-case --smart-case") { "(?i)" } else { "" };
        let unrestricted = arguments.options.iter().filter(|flag| flag.name == "-u").count();
        let kept = arguments.values("--include -g --glob --iglob").map(value::shown);
        let skipped = arguments.values("--exclude --exclude-dir").map(|name| format!("!{}", value::shown(name)));
        let types = arguments.values("-t --type").map(|kind| format!("*.{}", kind.replace("yaml", "y*ml")));
        Self {
            pattern: if is_known { format!("{flags}{}", choices.join("|")) } else { String::new() },
            has_context: arguments
                .has("-A -B -C -1 -2 -3 -4 -5 -6 -7 -8 -9 --context --after-context --before-context"),
            is_recursive: !is_grep || arguments.has("-r -R --recursive --dereference-recursive"),
            skips_hidden: !is_grep
                && !arguments.has("--hidden -.")
                && unrestricted < if program == "ag" { 1 } else { 2 },
            names: kept.chain(skipped).chain(types).collect(),
        }
    }

    /// Whether it reads the file that lies at `path` beneath a folder which it is given.
    pub(crate) fn reads(&self, path: &Path) -> bool {
        let names = Vec::from_iter(path.iter().map(|name| name.to_string_lossy()));
        let fits = |pattern: &str, name: &str| value::matches_loosely(value::base_name(pattern), name);
        let (skipped, kept): (Vec<_>, Vec<_>) = self.names.iter().partition(|pattern| pattern.starts_with('!'));
        let is_skipped = |name: &str| {
            (self.skips_hidden && name.starts_with('.'))
                || skipped.iter().any(|pattern| fits(pattern[1..].trim_end_matches("/**").trim_end_matches("/*"), name))
        };
        let is_kept = |pattern: &&String| pattern.contains('{') || names.last().is_some_and(|name| fits(pattern, name));
        !names.iter().any(|name| is_skipped(name)) && (kept.is_empty() || kept.iter().any(is_kept))
    }

    /// Nothing if any line may match.
    pub(crate) fn expression(&self) -> Option<Regex> {
        (self.pattern.len() < 2048).then(|| RegexBuilder::new(&self.pattern).size_limit(1 << 16).build().ok())?
    }
}

/// A basic regular expression as an extended one, in which a backslash means the opposite before some signs.
fn extended(basic: &str) -> String {
    let mut pattern = String::new();
    for character in basic.chars() {
        if "(){}|+?".contains(character) {
            if pattern.ends_with('\\') { pattern.truncate(pattern.len() - 1) } else { pattern.push('\\') }
        }
        pattern.push(character);
    }
    pattern
}

//! A step's command, and the place in it for the changed files. Their names never become shell text.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

const PLACEHOLDER: &str = "{changed_files}";
/// The shell gets the files as its own arguments.
const SHELL_ARGUMENTS: &str = r#""$@""#;

pub(crate) enum CommandLine<'a> {
    Shell { text: String, takes_files: bool },
    Program(&'a str, &'a [String]),
}

impl<'a> CommandLine<'a> {
    /// `text` is for the shell, or is a program if there are `arguments`.
    pub(crate) fn new(text: &'a str, arguments: Option<&'a [String]>) -> Result<Self> {
        const ADVICE: &str = "has to stand as a word of its own, and not inside a longer quoted text";
        if let Some(arguments) = arguments {
            let is_sound = |argument: &String| argument == PLACEHOLDER || !argument.contains(PLACEHOLDER);
            ensure!(!text.contains(PLACEHOLDER) && arguments.iter().all(is_sound), "`{PLACEHOLDER}` {ADVICE}");
            return Ok(Self::Program(text, arguments));
        }
        let bare = ['"', '\'']
            .iter()
            .fold(text.to_owned(), |text, quote| text.replace(&format!("{quote}{PLACEHOLDER}{quote}"), PLACEHOLDER));
        let is_sound = |(start, _): (usize, &str)| {
            let (before, after) = (&bare[..start], &bare[start + PLACEHOLDER.len()..]);
            let ends_word = |next: char| next.is_whitespace() || ";&|<>)`".contains(next);
            !is_in_quotes(before) && before.ends_with(char::is_whitespace) && after.chars().next().is_none_or(ends_word)
        };
        ensure!(bare.match_indices(PLACEHOLDER).all(is_sound), "`{PLACEHOLDER}` {ADVICE}");
        Ok(Self::Shell { text: bare.replace(PLACEHOLDER, SHELL_ARGUMENTS), takes_files: bare.contains(PLACEHOLDER) })
    }

    pub(crate) fn takes_files(&self) -> bool {
        match self {
            Self::Shell { takes_files, .. } => *takes_files,
            Self::Program(_, arguments) => arguments.iter().any(|argument| argument == PLACEHOLDER),
        }
    }

    /// Its words, to tell by them what it does.
    pub(crate) fn text(&self) -> String {
        match self {
            Self::Shell { text, .. } => text.replace(SHELL_ARGUMENTS, "."),
            Self::Program(name, arguments) => format!("{name} {}", arguments.join(" ")),
        }
    }

    pub(crate) fn command(&self, project_folder: &Path, files: &[PathBuf]) -> Command {
        // The one substitution that the client makes in a program's arguments.
        let expand =
            |text: &str| OsString::from(text.replace("${CLAUDE_PROJECT_DIR}", &project_folder.to_string_lossy()));
        let mut command;
        match self {
            Self::Shell { text, .. } => {
                command = Command::new("/bin/sh");
                command.args(["-c", text, "/bin/sh"]).args(files);
            }
            Self::Program(name, arguments) => {
                command = Command::new(expand(name));
                for argument in *arguments {
                    if argument == PLACEHOLDER {
                        command.args(files)
                    } else {
                        command.arg(expand(argument))
                    };
                }
            }
        }
        command
    }
}

/// Whether the shell is within quotes at the end of `text`. A command substitution starts afresh.
fn is_in_quotes(text: &str) -> bool {
    let (mut open, mut characters) = (Vec::new(), text.chars().peekable());
    while let Some(character) = characters.next() {
        match (open.last(), character) {
            (Some('\''), '\'') | (Some('"'), '"') | (Some('('), ')') => drop(open.pop()),
            (Some('\''), _) => {}
            (_, '\\') => drop(characters.next()),
            (_, '$') => open.extend(characters.next_if_eq(&'(')),
            (Some('"'), _) => {}
            (_, '\'' | '"' | '(') => open.push(character),
            _ => {}
        }
    }
    matches!(open.last(), Some('\'' | '"'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_placeholder_is_accepted_only_where_names_stay_whole() {
        for (text, is_sound) in [
            ("lint FILES", true),
            (r#"lint "FILES" 'FILES'"#, true),
            (r#"echo "it's" \" && lint FILES; true"#, true),
            (r#"test -z "$(gofmt -l FILES)""#, true),
            (r#"sh -c "lint FILES ""#, false),
            ("sh -c 'lint FILES '", false),
            ("lint --files=FILES", false),
            ("lint FILES.bak", false),
        ] {
            assert_eq!(CommandLine::new(&text.replace("FILES", PLACEHOLDER), None).is_ok(), is_sound, "{text}");
        }
        assert!(CommandLine::new("lint", Some(&[format!("--files={PLACEHOLDER}")])).is_err());
    }
}

//! The shell command of an entry. Codex trusts a hook by its text, so that must not change between versions.

use alfred_protocol::EventName;

use crate::registrar::{LAUNCHER, PROGRAM, Scope};

/// What a client's way of starting hooks asks of their commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Launch {
    /// A project's hooks start in its root, and one that fails blocks the call.
    InRoot,
    /// They start in the conversation's folder, in whatever shell the user has, and a failure is only shown.
    InAnyFolder,
}

/// For `sh -c`: runs the launcher of the project around the working folder.
pub(super) fn launcher_search() -> String {
    format!(r#"until [ -x {LAUNCHER} ]; do [ "$PWD" != / ] && cd .. || exit 0; done; exec ./{LAUNCHER} "$@""#)
}

/// `program` is left out in project scope.
pub(super) fn write(launch: Launch, client: &str, program: &str, scope: Scope, event: EventName) -> String {
    let arguments = format!("{event} --client {client} --scope {scope}");
    let word = match scope {
        Scope::Project => format!("./{LAUNCHER}").into(),
        Scope::User | Scope::Local => shlex::try_quote(program).unwrap_or_default(),
    };
    match launch {
        Launch::InAnyFolder if scope == Scope::Project => format!("sh -c '{}' sh {arguments}", launcher_search()),
        // A program that is gone has to show once, and to block nothing.
        Launch::InRoot if event != EventName::SessionStart => {
            format!("[ -x {word} ] && exec {word} {arguments} ; echo '{{}}'")
        }
        _ => format!("{word} {arguments}"),
    }
}

/// The program and the scope of a command that [`write`] wrote. One without a scope was wired by hand.
pub(super) fn read(command: &str, client: &str) -> Option<(String, Scope)> {
    let words = command.contains("--scope").then(|| shlex::split(command))??;
    words.windows(6).find_map(|words| match Vec::from_iter(words.iter().map(String::as_str))[..] {
        [_, _, "--client", name, "--scope", "project"] if name == client && command.contains(LAUNCHER) => {
            Some((LAUNCHER.to_owned(), Scope::Project))
        }
        [program, _, "--client", name, "--scope", scope] if name == client && program.ends_with(PROGRAM) => {
            Some((program.to_owned(), Scope::named(scope)?))
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_gives_its_program_and_scope_back() {
        for launch in [Launch::InRoot, Launch::InAnyFolder] {
            for (scope, event) in
                Scope::ALL.into_iter().zip([EventName::SessionStart, EventName::Stop, EventName::PreToolUse])
            {
                let program = if scope == Scope::Project { LAUNCHER } else { "/it's 한 $x/alfred-hooks" };
                let command = write(launch, "codex", program, scope, event);
                assert_eq!((read(&command, "codex"), read(&command, "gemini")), (Some((program.into(), scope)), None));
            }
        }
        assert_eq!(read("alfred-hooks Stop --client codex", "codex"), None);
    }
}

//! The scripts of a `composer.json`.

use std::rc::Rc;

use super::quoted;
use crate::arguments::Arguments;
use crate::shell::programs::Call;
use crate::shell::{File, Origin, Shell, State};
use crate::value::is_listed;

/// Composer's own commands, which win over a script of the same name.
const COMMANDS: &str =
    "exec init show search validate outdated audit config status archive global clear-cache diagnose";
const INSTALL: &str = "pre-install-cmd pre-autoload-dump post-autoload-dump post-install-cmd";
const UPDATE: &str = "pre-update-cmd pre-autoload-dump post-autoload-dump post-update-cmd";

pub(super) fn follow(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let arguments = Arguments::parse(call.words, "-d --working-dir --timeout");
    if arguments.has("-h --help -l --list --dry-run --no-scripts") || is_listed(arguments.first(), COMMANDS) {
        return None;
    }
    let mut state = call.state.child(&[]).in_folders(arguments.values("-d --working-dir"));
    let file = shell.file("composer.json", &state)?;
    let (names, passed_on) = match arguments.operands.as_slice() {
        ["install" | "i", ..] => (INSTALL, &[][..]),
        ["update" | "u" | "upgrade" | "require" | "remove", ..] => (UPDATE, &[][..]),
        ["dump-autoload" | "dumpautoload", ..] => ("pre-autoload-dump post-autoload-dump", &[][..]),
        ["run" | "run-script", name, rest @ ..] | [name, rest @ ..] => (*name, rest),
        [] => return None,
    };
    names.split(' ').all(|name| run(shell, &file, name, &quoted(passed_on), &mut state));
    Some(())
}

/// Runs a script with `arguments`, which are shell text, and says whether that may succeed.
fn run(shell: &mut Shell<'_>, file: &Rc<File>, name: &str, arguments: &str, state: &mut State) -> bool {
    let document = file.document();
    let alias = document["scripts-aliases"].entries().find(|(_, aliases)| aliases.texts().any(|alias| alias == name));
    document["scripts"][alias.map_or(name, |(name, _)| name)].items().iter().all(|line| {
        let text = line.text().unwrap_or_default();
        if !shell.spend(1024 + (text.len() + 1) * (arguments.len() / 16 + 1) + file.text.len()) {
            return false;
        }
        let text = match text {
            _ if text.contains("@no_additional_args") => text.replace("@no_additional_args", ""),
            _ if text.contains("@additional_args") => text.replace("@additional_args", arguments),
            _ if text.starts_with("@putenv ") => text.to_owned(),
            _ => format!("{text}{arguments}"),
        };
        let (first, rest) = text.split_once(' ').unwrap_or((&text, ""));
        match first.strip_prefix('@') {
            Some("putenv") => {
                let (name, value) = rest.split_once('=').unwrap_or((rest, ""));
                state.set(name, vec![value.into()], true);
                true
            }
            Some(name) if name != "php" && name != "composer" => {
                shell.nested(|shell| run(shell, file, name, &format!(" {rest}"), state)).unwrap_or(false)
            }
            // A method of a PHP class.
            None if first.contains("::") => true,
            _ => shell
                .run_from(Origin::new(file, line.span.clone()), text.trim_start_matches('@'), state.clone())
                .goes_on(),
        }
    })
}

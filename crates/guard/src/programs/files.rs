//! Programs that delete, replace, move or edit the files that they name.

use alfred_core::checkpoint::Operation;

use super::Call;
use crate::arguments::Arguments;
use crate::effects::{Change, Effect};
use crate::shell::{Machine, Shell, State};
use crate::value::{self, is_among};

const RSYNC_VALUES: &str = "-e --rsh --exclude --include --exclude-from --include-from --files-from -f --filter \
    --backup-dir --link-dest --chmod --chown --rsync-path --log-file --bwlimit --port --timeout";

/// What the program prints, or `None` if it is not one of those known here.
pub(super) fn run(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let Call {
        program,
        words,
        state,
    } = call;
    match program {
        "sed" | "gsed" => sed(shell, call),
        "awk" | "gawk" | "mawk" => awk(shell, call),
        "tee" => {
            let arguments = Arguments::parse(words, "");
            let change = if arguments.has("-a --append") {
                Change::Add
            } else {
                Change::Overwrite
            };
            for path in &arguments.operands {
                shell.write(path, change, Some(shell.input.clone()), state);
            }
            return Some(shell.input.to_string());
        }
        "mktemp" => return Some(mktemp(shell, call) + "\n"),
        _ => {
            writer(shell, call)?;
            shell.may_write();
            if is_among(program, "mkdir touch rm cp mv ln") {
                return Some(String::new());
            }
        }
    }
    Some(value::unknown())
}

fn writer(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let Call {
        program,
        words,
        state,
    } = call;
    let mut change_each = |paths: &[&str], change| {
        paths
            .iter()
            .for_each(|path| shell.change(path, change, state))
    };
    match program {
        "rm" | "grm" | "srm" | "unlink" | "rimraf" | "del" | "del-cli" | "premove"
        | "Remove-Item" => {
            let arguments = Arguments::parse(words, "");
            let recursive =
                arguments.has("-r -R --recursive") || !is_among(program, "rm grm srm unlink");
            if !arguments.has("--help --version --dry-run") {
                let live = |path: &&str| {
                    if program.ends_with("rm") {
                        (*path).to_owned()
                    } else {
                        value::with_wildcards(path, false)
                    }
                };
                arguments
                    .operands
                    .iter()
                    .for_each(|path| delete(shell, &live(path), recursive, state));
            }
        }
        "shred" | "wipe" => change_each(
            &Arguments::parse(words, "-n -s --iterations --size").operands,
            Change::Rewrite,
        ),
        "truncate" => change_each(
            &Arguments::parse(words, "-s --size -r --reference").operands,
            Change::Rewrite,
        ),
        "touch" => change_each(&Arguments::parse(words, "-d -t -r").operands, Change::Add),
        "dd" | "dcfldd" => {
            change_each(
                &Vec::from_iter(words.iter().filter_map(|word| word.strip_prefix("of="))),
                Change::Overwrite,
            );
        }
        "mkdir" => Arguments::parse(words, "-m --mode")
            .operands
            .iter()
            .for_each(|folder| shell.create_folder(folder, state)),
        "chmod" | "chown" | "chgrp" => {
            let arguments = Arguments::parse(words, "");
            for path in arguments
                .after_first()
                .iter()
                .filter(|_| state.machine == Machine::Local)
            {
                let path = state.path(path);
                if arguments.has("-R --recursive") {
                    shell.record(Effect::Permissions { path });
                }
            }
        }
        "cp" | "gcp" | "mv" | "gmv" | "install" | "ln" => transfer(shell, call),
        "rsync" | "scp" => rsync(shell, call),
        "tar" => tar(shell, call),
        "unzip" => {
            let arguments = Arguments::parse(words, "-d -P");
            if arguments.has("-o") {
                unpack_over(shell, arguments.value("-d"), state);
            }
        }
        _ => return None,
    }
    Some(())
}

pub(super) fn delete(shell: &mut Shell<'_>, path: &str, recursive: bool, state: &State) {
    if recursive {
        shell.name_operation(Operation::Delete);
    }
    shell.change(
        path,
        if recursive {
            Change::DeleteTree
        } else {
            Change::Delete
        },
        state,
    );
}

fn mktemp(shell: &mut Shell<'_>, call: Call<'_>) -> String {
    let arguments = Arguments::parse(call.words, "-p");
    let temporary = call
        .state
        .get("TMPDIR", shell.environment)
        .and_then(|values| values.into_iter().next());
    let temporary = temporary
        .filter(|folder| value::is_known(folder))
        .unwrap_or_else(|| "/tmp".into());
    let path = match (arguments.value("-p --tmpdir"), arguments.first()) {
        (None, template) if !template.is_empty() && !arguments.has("-t --tmpdir") => {
            template.to_owned()
        }
        (folder, _) => format!("{}/tmp.XXXXXXXXXX", folder.unwrap_or(&temporary)),
    };
    shell.create_folder(&path, call.state);
    path
}

pub(super) fn transfer(shell: &mut Shell<'_>, call: Call<'_>) {
    let Call {
        program,
        words,
        state,
    } = call;
    let arguments = Arguments::parse(
        words,
        "-t --target-directory -S --suffix -m -o -g --mode --owner --group",
    );
    let folder = arguments.value("-t --target-directory");
    let (destination, sources) = match (folder, arguments.operands.split_last()) {
        (Some(folder), _) => (folder, arguments.operands.as_slice()),
        (None, Some((last, sources))) if !sources.is_empty() => (*last, sources),
        _ => return,
    };
    let keeps = arguments.has("-n --no-clobber -b --backup -i --interactive");
    if state.machine != Machine::Local {
        return shell.change(
            destination,
            if keeps {
                Change::Add
            } else {
                Change::Overwrite
            },
            state,
        );
    }
    let destination = state.path(destination);
    if program == "ln" {
        let target = value::absolute(&value::parent(&destination), sources.first().unwrap_or(&""));
        return shell.record(Effect::Link {
            path: destination,
            target,
            replaces: arguments.has("-f --force") && !keeps,
        });
    }
    if let [source] = sources {
        let contents = shell.contents(source, state);
        shell
            .written
            .insert(value::normalised(&destination), contents);
    }
    let is_made = shell
        .created_folders
        .contains(&value::normalised(&destination));
    shell.record(Effect::Transfer {
        into: folder.is_some() || sources.len() > 1 || is_made,
        sources: sources.iter().map(|source| state.path(source)).collect(),
        destination,
        moves: program.ends_with("mv"),
        replaces: !keeps,
    });
}

fn rsync(shell: &mut Shell<'_>, call: Call<'_>) {
    let arguments = Arguments::parse(
        call.words,
        if call.program == "scp" {
            "-i -P -o -F -J -l"
        } else {
            RSYNC_VALUES
        },
    );
    let Some((destination, sources)) = arguments.operands.split_last() else {
        return;
    };
    if arguments.has("-n --dry-run --list-only") {
        return;
    }
    let remote = |place: &'_ str| {
        place
            .split_once(':')
            .filter(|(host, _)| !host.contains('/'))
            .map(|(host, path)| (host.to_owned(), path.to_owned()))
    };
    let keeps = arguments.has("-b --backup --backup-dir --ignore-existing");
    if arguments
        .options
        .iter()
        .any(|flag| flag.name.starts_with("--del"))
        && !arguments.has("-b --backup --backup-dir")
    {
        let spares_repository = arguments
            .values("--exclude")
            .any(|pattern| pattern.trim_matches(['/', '*']) == ".git");
        for source in sources {
            let name = if source.ends_with('/') {
                ""
            } else {
                value::base_name(source)
            };
            let target = format!("{}/{name}", destination.trim_end_matches('/'));
            match remote(&target) {
                Some((host, path)) => shell.change_remote(&host, &path, Change::DeleteTree),
                None => shell.change(
                    &target,
                    if spares_repository {
                        Change::Clean
                    } else {
                        Change::DeleteTree
                    },
                    call.state,
                ),
            }
        }
    } else if let Some((host, path)) = remote(destination) {
        if !path.ends_with('/') && !keeps {
            shell.change_remote(&host, &path, Change::Overwrite);
        }
    } else if call.state.machine == Machine::Local {
        // With a slash at its end, a source stands for what is in it.
        let source =
            |source: &&str| call.state.path(source) + if source.ends_with('/') { "." } else { "" };
        shell.record(Effect::Transfer {
            sources: sources
                .iter()
                .filter(|source| remote(source).is_none())
                .map(source)
                .collect(),
            destination: call.state.path(destination),
            into: sources.len() > 1,
            moves: arguments.has("--remove-source-files"),
            replaces: !keeps,
        });
    }
}

fn tar(shell: &mut Shell<'_>, call: Call<'_>) {
    let mut words = call.words.to_vec();
    if let Some(first) = words.first_mut().filter(|first| !first.starts_with('-')) {
        first.insert(0, '-');
    }
    let arguments = Arguments::parse(&words, "-f --file -C --directory --exclude -T -X");
    if let Some(archive) = arguments
        .value("-f --file")
        .filter(|archive| *archive != "-" && arguments.has("-c --create"))
    {
        shell.change(archive, Change::Overwrite, call.state);
    } else if arguments.has("--overwrite") {
        unpack_over(shell, arguments.value("-C --directory"), call.state);
    }
}

/// An archive's names are not known, so any file in the folder may be replaced.
fn unpack_over(shell: &mut Shell<'_>, folder: Option<&str>, state: &State) {
    let folder = state.path(folder.unwrap_or("."));
    if std::fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some()) {
        shell.change(&format!("{folder}/{}", value::NAME), Change::Rewrite, state);
    }
}

fn sed(shell: &mut Shell<'_>, call: Call<'_>) {
    // In `-i.bak`, the letters after the `i` are a suffix, not options.
    let suffix_of = |word: &'_ str| match word.strip_prefix("--in-place") {
        Some(suffix) => Some(suffix.len()),
        None => word
            .strip_prefix('-')?
            .trim_start_matches(['n', 'r', 'E', 's', 'z'])
            .strip_prefix('i')
            .map(str::len),
    };
    let suffix_length = call.words.iter().find_map(|word| suffix_of(word));
    let words: Vec<String> = call
        .words
        .iter()
        .filter(|word| suffix_of(word).is_none() && !word.is_empty())
        .cloned()
        .collect();
    let arguments = Arguments::parse(&words, "-e --expression -f --file");
    let has_script = arguments.has("-e --expression -f --file");
    let files = if has_script {
        &arguments.operands
    } else {
        arguments.after_first()
    };
    if let Some(suffix_length) = suffix_length {
        let change = if suffix_length > 0 {
            Change::Add
        } else {
            Change::Rewrite
        };
        files
            .iter()
            .for_each(|file| shell.change(file, change, call.state));
    }
    let mut scripts = arguments
        .values("-e --expression")
        .chain((!has_script).then(|| arguments.first()));
    if suffix_length.is_some() || arguments.has("-f --file") || !scripts.all(sed_only_prints) {
        shell.may_write();
    }
}

/// Whether a script has nothing but addresses, substitutions and commands that print or skip.
fn sed_only_prints(script: &str) -> bool {
    fn skip_to(delimiter: char, characters: &mut std::str::Chars<'_>) -> bool {
        while let Some(character) = characters.next() {
            if character == delimiter {
                return true;
            } else if character == '\\' {
                characters.next();
            }
        }
        false
    }
    let mut characters = script.chars();
    while let Some(character) = characters.next() {
        let understood = match character {
            '/' => skip_to('/', &mut characters),
            's' | 'y' => characters.next().is_some_and(|delimiter| {
                skip_to(delimiter, &mut characters) && skip_to(delimiter, &mut characters)
            }),
            other => "0123456789,$;!{}+~= \npPdDqQnNgGhHxIl".contains(other),
        };
        if !understood {
            return false;
        }
    }
    !script.contains([value::UNKNOWN, value::UNSET])
}

fn awk(shell: &mut Shell<'_>, call: Call<'_>) {
    let arguments = Arguments::parse(call.words, "-F -v -f -i");
    if arguments.value("-i") == Some("inplace") {
        arguments
            .after_first()
            .iter()
            .for_each(|file| shell.change(file, Change::Rewrite, call.state));
    }
    // `>` and `|` redirect only in a print statement; before the first one they compare.
    let program = arguments.first();
    if program.contains("system(") {
        super::scripts::run(shell, program, call);
    }
    let redirects = program
        .find("print")
        .is_some_and(|start| program[start..].contains(['>', '|']));
    let has_other_options = arguments
        .options
        .iter()
        .any(|flag| !is_among(&flag.name, "-F -v"));
    if redirects
        || has_other_options
        || !value::is_known(program)
        || ["system", "getline", "@"]
            .iter()
            .any(|word| program.contains(word))
    {
        shell.may_write();
    }
}

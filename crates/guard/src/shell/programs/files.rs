//! Programs that delete, replace, move or edit the files that they name.

use alfred_core::checkpoint::Operation;

use super::Call;
use super::copying::{rsync, tar, transfer, unpack_over};
use super::editors::{awk, sed};
use super::readers::{fields, reshaped};
use crate::arguments::Arguments;
use crate::effects::{Change, Effect};
use crate::shell::{Machine, Shell, State};
use crate::value;

/// What the program prints, or `None` if it is not one of those known here.
pub(super) fn run(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let Call { program, words, state } = call;
    match program {
        "sed" | "gsed" => {
            sed(shell, call);
            return Some(reshaped(shell));
        }
        "awk" | "gawk" | "mawk" | "nawk" | "goawk" | "original-awk" => {
            awk(shell, call);
            // Without a string of its own, it can only print what it is fed.
            let adds_text =
                words.iter().any(|word| word.split_once("print").is_some_and(|(_, rest)| rest.contains('"')));
            return Some(if adds_text { reshaped(shell) } else { fields(shell) });
        }
        "tee" => {
            let arguments = Arguments::parse(words, "");
            let change = if arguments.has("-a --append") { Change::Add } else { Change::Overwrite };
            for path in &arguments.operands {
                shell.write(path, change, Some(shell.input.clone()), state);
            }
            return Some(shell.input.to_string());
        }
        "mktemp" => return Some(mktemp(shell, call) + "\n"),
        _ => {
            writer(shell, call)?;
            let is_plain = matches!(program, "mkdir" | "touch" | "rm" | "cp" | "mv" | "ln");
            // Other options make backups, or build paths of their own.
            let known = "-aprRfvnisP --recursive --force --verbose";
            match is_plain && Arguments::parse(words, "").has_only(known) {
                true => shell.writes_as_listed(),
                false => shell.may_write(),
            }
            if is_plain {
                return Some(String::new());
            }
        }
    }
    Some(value::unknown())
}

fn writer(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let Call { program, words, state } = call;
    let mut change_each = |paths: &[&str], change| shell.change_all(paths, change, state);
    match program {
        "rm" | "grm" | "srm" | "unlink" | "rimraf" | "del" | "del-cli" | "premove" | "Remove-Item" => {
            let arguments = Arguments::parse(words, "");
            let recursive = arguments.has("-r -R --recursive") || !matches!(program, "rm" | "grm" | "srm" | "unlink");
            if !arguments.has("--help --version --dry-run") {
                let live = |path: &&str| {
                    if program.ends_with("rm") { (*path).to_owned() } else { value::with_wildcards(path, false) }
                };
                arguments.operands.iter().for_each(|path| delete(shell, &live(path), recursive, state));
            }
        }
        "shred" | "wipe" => {
            change_each(&Arguments::parse(words, "-n -s --iterations --size").operands, Change::Rewrite)
        }
        "truncate" => change_each(&Arguments::parse(words, "-s --size -r --reference").operands, Change::Rewrite),
        "touch" => change_each(&Arguments::parse(words, "-d -t -r").operands, Change::Add),
        "dd" | "dcfldd" => {
            change_each(&Vec::from_iter(words.iter().filter_map(|word| word.strip_prefix("of="))), Change::Overwrite);
        }
        "mkdir" => {
            Arguments::parse(words, "-m --mode").operands.iter().for_each(|folder| shell.create_folder(folder, state))
        }
        "chmod" | "chown" | "chgrp" => {
            let arguments = Arguments::parse(words, "");
            if arguments.has("-R --recursive") && state.machine == Machine::Local {
                arguments.after_first().iter().for_each(|path| shell.record(Effect::Permissions(state.path(path))));
            }
        }
        "cp" | "gcp" | "mv" | "gmv" | "install" | "ln" => transfer(shell, call),
        "rsync" | "scp" => rsync(shell, call),
        "tar" => tar(shell, call),
        "zip" => {
            let arguments = Arguments::parse(words, "-x -i -P -b -n");
            if arguments.has("-m --move") {
                change_each(arguments.after_first(), Change::DeleteTree);
            }
        }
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
    shell.change(path, if recursive { Change::DeleteTree } else { Change::Delete }, state);
}

fn mktemp(shell: &mut Shell<'_>, call: Call<'_>) -> String {
    let arguments = Arguments::parse(call.words, "-p");
    let temporary = call.state.known("TMPDIR", shell.environment).unwrap_or_else(|| "/tmp".into());
    let path = match (arguments.value("-p --tmpdir"), arguments.first()) {
        (None, template) if !template.is_empty() && !arguments.has("-t --tmpdir") => template.to_owned(),
        (folder, _) => format!("{}/tmp.XXXXXXXXXX", folder.unwrap_or(&temporary)),
    };
    shell.create_folder(&path, call.state);
    path
}

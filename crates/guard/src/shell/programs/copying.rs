//! Programs that copy, move, link, mirror or unpack files.

use std::path::Path;

use super::Call;
use crate::arguments::Arguments;
use crate::effects::{Change, Effect, is_backup_of};
use crate::shell::{Machine, Shell, State};
use crate::value;

const RSYNC_VALUES: &str = "-e -B -T -M --rsh --exclude --include --exclude-from --include-from --files-from -f \
    --filter --backup-dir --link-dest --chmod --chown --rsync-path --log-file --bwlimit --port --timeout";

pub(super) fn transfer(shell: &mut Shell<'_>, call: Call<'_>) {
    let Call { program, words, state } = call;
    let arguments = Arguments::parse(words, "-t --target-directory -S --suffix -m -o -g --mode --owner --group");
    let folder = arguments.value("-t --target-directory");
    let (destination, sources) = match (folder, arguments.operands.split_last()) {
        (Some(folder), _) => (folder, arguments.operands.as_slice()),
        (None, Some((last, sources))) if !sources.is_empty() => (*last, sources),
        _ => return,
    };
    // A backup with the time in its name replaces no other.
    let is_backup = |source: &&str| is_backup_of(source, destination);
    let is_dated = destination.contains(value::NAME) && sources.iter().all(is_backup);
    let keeps = is_dated || keeps_destination(program, &arguments, shell.input.starts_with(['y', 'Y']));
    let takes_folders = program.ends_with("mv") || arguments.has("-r -R -a --recursive --archive");
    let is_copied =
        |source: &str| program != "ln" && (takes_folders || !Path::new(source).is_dir()) && (is_dated || !keeps);
    if state.machine != Machine::Local {
        let is_folder = folder.is_some() || sources.len() > 1 || destination.ends_with('/');
        for source in sources {
            let name = value::base_name(source);
            let path = if is_folder { format!("{destination}/{name}") } else { destination.to_owned() };
            // What a link replaces is mostly an older link, unless it is named like a file of its own.
            let new_name = value::base_name(&path);
            let only_links =
                program == "ln" && (!arguments.has("-f --force") || new_name == name || !new_name.contains('.'));
            shell.change(
                &path,
                if keeps || only_links || is_backup(source) { Change::Add } else { Change::Overwrite },
                state,
            );
            if let Machine::Remote(machine) = &state.machine
                && is_copied("")
            {
                let [original, copy] = [*source, path.as_str()].map(|path| value::normalised(&state.path(path)));
                shell.record(Effect::Copy { machine: Some(machine.to_string()), original, copy });
            }
        }
        return;
    }
    let destination = state.path(destination);
    if program == "ln" {
        let target = value::absolute(&value::parent(&destination), sources.first().unwrap_or(&""));
        let replaces = arguments.has("-f --force") && !keeps;
        return shell.record(Effect::Link { path: destination, target, replaces });
    }
    let is_made = shell.created_folders.contains(&value::normalised(&destination));
    let is_folder = is_made || sources.len() > 1 || std::path::Path::new(&destination).is_dir();
    for source in sources {
        let name = if is_folder { value::base_name(source) } else { "" };
        let contents = shell.contents(source, state);
        shell.written.insert(value::normalised(&format!("{destination}/{name}")), contents);
    }
    shell.record(Effect::Transfer {
        into: folder.is_some() || sources.len() > 1 || is_made,
        sources: sources.iter().map(|source| state.path(source)).collect(),
        destination: destination.clone(),
        moves: program.ends_with("mv"),
        replaces: !keeps,
    });
    for original in sources.iter().map(|source| state.path(source)).filter(|source| is_copied(source)) {
        shell.record(Effect::Copy { machine: None, original, copy: destination.clone() });
    }
}

/// Whether what is at the destination is left alone or backed up.
fn keeps_destination(program: &str, arguments: &Arguments<'_>, is_told_yes: bool) -> bool {
    let declining = match program {
        "ln" if is_told_yes => "",
        _ if is_told_yes => "-n --no-clobber",
        // Its `-n` is `--no-dereference`.
        "ln" => "-i --interactive",
        "install" => "",
        _ => "-n --no-clobber -i --interactive",
    };
    // The last of these wins, except in GNU's `cp`.
    let last = arguments.options.iter().rfind(|flag| flag.is(declining) || flag.is("-f --force"));
    let backs_up = arguments.has("-b --backup") && !matches!(arguments.value("--backup"), Some("none" | "off"));
    backs_up || last.is_some_and(|flag| flag.is(declining))
}

pub(super) fn rsync(shell: &mut Shell<'_>, call: Call<'_>) {
    let arguments =
        Arguments::parse(call.words, if call.program == "scp" { "-i -P -o -F -J -l" } else { RSYNC_VALUES });
    let Some((destination, sources)) = arguments.operands.split_last() else {
        return;
    };
    if arguments.has("-n --dry-run --list-only") {
        return;
    }
    let keeps = arguments.has("-b --backup --backup-dir --ignore-existing");
    if arguments.has("--remove-source-files") && remote(destination).is_some() {
        shell.change_all(sources, Change::DeleteTree, call.state);
    }
    if arguments.options.iter().any(|flag| flag.name == "--del" || flag.name.starts_with("--delete"))
        && !arguments.has("-b --backup --backup-dir")
    {
        let spares_repository = arguments.values("--exclude").any(|pattern| pattern.trim_matches(['/', '*']) == ".git");
        let change = if spares_repository { Change::Clean } else { Change::DeleteTree };
        for source in sources {
            let name = if source.ends_with('/') { "" } else { value::base_name(source) };
            let target = format!("{}/{name}", destination.trim_end_matches('/'));
            match remote(&target) {
                Some((host, path)) => shell.change_remote(host, path, Change::DeleteTree),
                None => shell.change(&target, change, call.state),
            }
        }
    } else if let Some((host, path)) = remote(destination) {
        if !path.ends_with('/') && !keeps {
            shell.change_remote(host, path, Change::Overwrite);
        }
    } else if call.state.machine == Machine::Local {
        // With a slash at its end, a source stands for what is in it.
        let source = |source: &&str| call.state.path(source) + if source.ends_with('/') { "." } else { "" };
        shell.record(Effect::Transfer {
            sources: sources.iter().filter(|source| remote(source).is_none()).map(source).collect(),
            destination: call.state.path(destination),
            into: sources.len() > 1,
            moves: arguments.has("--remove-source-files"),
            replaces: !keeps,
        });
    }
}

/// The host and the path of `host:path`.
fn remote(place: &str) -> Option<(&str, &str)> {
    place.split_once(':').filter(|(host, _)| !host.contains('/'))
}

pub(super) fn tar(shell: &mut Shell<'_>, call: Call<'_>) {
    let mut words = call.words.to_vec();
    if let Some(first) = words.first_mut().filter(|first| !first.starts_with('-')) {
        first.insert(0, '-');
    }
    let arguments = Arguments::parse(&words, "-f --file -C --directory --exclude -T -X");
    if arguments.has("--remove-files") {
        let state = call.state.in_folders(arguments.values("-C --directory"));
        shell.change_all(&arguments.operands, Change::DeleteTree, &state);
    }
    if let Some(archive) =
        arguments.value("-f --file").filter(|archive| *archive != "-" && arguments.has("-c --create"))
    {
        shell.change(archive, Change::Overwrite, call.state);
    } else if arguments.has("--overwrite") {
        unpack_over(shell, arguments.value("-C --directory"), call.state);
    }
}

/// An archive's names are not known, so any file in the folder may be replaced.
pub(super) fn unpack_over(shell: &mut Shell<'_>, folder: Option<&str>, state: &State) {
    let folder = state.path(folder.unwrap_or("."));
    if std::fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some()) {
        shell.change(&format!("{folder}/{}", value::NAME), Change::Rewrite, state);
    }
}

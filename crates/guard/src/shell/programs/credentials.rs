//! The files that a program prints, copies or sends, where those may be credentials.

use std::rc::Rc;

use super::Call;
use crate::arguments::Arguments;
use crate::credentials::{Credential, stores_beneath};
use crate::effects::Effect;
use crate::grep::{self, Grep};
use crate::rules::hazard_of;
use crate::shell::{Machine, Shell, State};
use crate::value::{self, CONTENTS, is_listed};

/// What a program's output stands for if it is a credential. It is harmless until it reaches the agent.
pub(super) const SECRET: &str = "\u{FDD0}credential\u{FDD0}";

/// These pass on what they read, from their input or from the files that they are given.
const PRINTERS: &str = "cat bat tac nl head tail less more strings xxd od hexdump base64 base32 cut sort uniq rev fold \
    paste diff 7z gzip";
/// The same, after a first operand that is a pattern or a script.
const FILTERS: &str = "sed gsed awk gawk jq yq";
/// The same, for the lines that match.
const SEARCHERS: &str = "grep egrep fgrep rg ag";
const SILENT_SEARCH: &str = "-c -l -L -q --count --quiet --files --files-with-matches";
/// These do so only with their input.
const PIPES: &str = "tee tr pbcopy xclip xsel wl-copy nc ncat socat ssh mail sendmail";

/// A field that is a credential, or has one beneath it, has one of these in its name.
const SECRET_FIELDS: &str = "key token secret pass auth user cred data";

/// These use or measure their input.
const USERS: &str = "ssh-add ssh-keygen wc sha256sum shasum md5sum";

pub(super) fn watch(shell: &mut Shell<'_>, call: Call<'_>) {
    let Call { program, words, state } = call;
    let parse = |values| Arguments::parse(words, values);
    let files = match program {
        "cp" | "gcp" | "mv" | "install" | "ditto" | "scp" | "rsync" => {
            copied(&parse("-t -e -o -F -J --rsh --exclude"), call, shell)
        }
        "aws" | "gsutil" | "gcloud" | "rclone" | "docker" | "podman" | "kubectl" | "mc" => {
            let arguments = parse("--kubeconfig --config --key-file --profile");
            let copies = arguments.operands.iter().take(3).any(|word| is_listed(word, "cp copy copyto sync rsync"));
            arguments
                .values("--from-file")
                .map(after_name)
                .chain(if copies { copied(&arguments, call, shell) } else { Vec::new() })
                .collect()
        }
        "curl" | "wget" | "http" | "https" | "xh" => {
            let attached = words.iter().filter_map(|word| word.split_once(['@', '<'])).map(|(_, file)| file);
            let uploads = "-T --upload-file --post-file --body-file";
            attached
                .map(|file| file.split(';').next().unwrap_or(file))
                .chain(parse(uploads).values(uploads))
                .chain(["-"])
                .collect()
        }
        "gh" | "glab" if words.first().is_some_and(|word| is_listed(word, "gist snippet release issue pr secret")) => {
            [parse("").operands, vec!["-"]].concat()
        }
        "python" if words.get(1).is_some_and(|module| module == "json.tool") => or_input(parse("-m").operands),
        _ if is_listed(program, USERS) => {
            return take_piped(shell);
        }
        _ if is_listed(program, SEARCHERS) => return search(shell, call),
        "dd" => words.iter().filter_map(|word| word.strip_prefix("if=")).collect(),
        "openssl" if words.first().is_some_and(|word| is_listed(word, "rsa ec pkey pkcs8 base64")) => {
            let arguments = parse("-in -out -pubout -noout");
            if arguments.has("-pubout -noout") && !words.iter().any(|word| word == "-text") {
                Vec::new()
            } else {
                arguments.values("-in").collect()
            }
        }
        "tar" | "zip" => return archived(shell, call),
        _ if is_listed(program, PRINTERS) => or_input(parse("").operands),
        _ if is_listed(program, FILTERS) => {
            let arguments = parse("-e -f");
            let is_silent = program.ends_with("sed") && arguments.has("-i --in-place");
            let skipped = usize::from(!arguments.has("-e -f") || program.ends_with('q'));
            let operands = if program.ends_with('q') { parse("").operands } else { arguments.operands };
            if is_silent { Vec::new() } else { or_input(operands.into_iter().skip(skipped).collect()) }
        }
        _ if is_listed(program, PIPES) => vec!["-"],
        _ => return,
    };
    for file in files {
        reveal(shell, file, state);
    }
}

/// What seems to be a file may be an option's value, so the input counts in any case.
fn or_input(files: Vec<&str>) -> Vec<&str> {
    [files, vec!["-"]].concat()
}

/// What `cat` hands to the program at hand goes no further than that lets it.
fn take_piped(shell: &mut Shell<'_>) {
    let piped = shell.input.strip_prefix(CONTENTS).map(|path| Effect::Reveal(path.trim_end().into()));
    shell.effects.list.pop_if(|(last, _)| Some(&*last) == piped.as_ref());
}

fn search(shell: &mut Shell<'_>, call: Call<'_>) {
    let arguments = Arguments::parse(call.words, grep::VALUES);
    let grep = Rc::new(Grep::new(call.program, &arguments));
    let places =
        match if arguments.has("-e -f --regexp --file") { &arguments.operands } else { arguments.after_first() } {
            [] if grep.is_recursive && (call.program.ends_with("grep") || !shell.has_input()) => &["."],
            [] => {
                take_piped(shell);
                &["-"]
            }
            places => places,
        };
    if !arguments.has(SILENT_SEARCH) {
        places.iter().for_each(|place| reveal_lines(shell, place, Some(&grep), call.state));
    }
}

/// Whether the input holds a credential that the program prints, whole or in part.
pub(super) fn passes_on_secret(input: &str, call: Call<'_>) -> bool {
    let Call { program, words, .. } = call;
    let picks_other_field = |filter: &str| {
        let field = filter.trim_end_matches(['[', ']']).rsplit('.').next().unwrap_or_default().to_lowercase();
        filter.starts_with('.')
            && !filter.contains([' ', ',', '|'])
            && field.starts_with(char::is_alphabetic)
            && !SECRET_FIELDS.split(' ').any(|word| field.contains(word))
    };
    input.contains(SECRET)
        && match program {
            "jq" | "yq" => !picks_other_field(Arguments::parse(words, "").first()),
            "python" => words.iter().any(|word| word == "json.tool"),
            _ if is_listed(program, SEARCHERS) => !Arguments::parse(words, grep::VALUES).has(SILENT_SEARCH),
            _ => {
                is_listed(program, PRINTERS)
                    || is_listed(program, FILTERS)
                    || matches!(program, "tee" | "tr" | "column")
            }
        }
}

/// The path of `name=path`.
fn after_name(word: &str) -> &str {
    word.rsplit('=').next().unwrap_or(word)
}

/// The sources of a copy, but for a key that it logs in with, and one that is backed up beside itself.
fn copied<'a>(arguments: &Arguments<'a>, call: Call<'_>, shell: &Shell<'_>) -> Vec<&'a str> {
    let mut sources = arguments.operands.clone();
    let destination =
        arguments.value("-t").filter(|_| call.program != "rsync").or_else(|| sources.pop()).unwrap_or_default();
    let is_identity =
        |source: &str| call.program == "scp" && call.words.windows(2).any(|pair| pair[0] == "-i" && pair[1] == source);
    let is_beside = |source: &str| {
        let stays_one = Credential::at(&value::normalised(&call.state.path(destination)), shell.settings).is_some();
        value::parent(source) == value::parent(destination) && (stays_one || destination.starts_with(source))
    };
    sources.retain(|source| !is_identity(source) && !is_beside(source));
    sources
}

fn archived(shell: &mut Shell<'_>, call: Call<'_>) {
    let arguments = Arguments::parse(call.words, "-C --directory --exclude -x");
    let mode = call.words.first().map_or("", |word| word.trim_start_matches('-'));
    if call.program == "zip" || arguments.has("-c --create") || (mode.len() < 6 && mode.contains('c')) {
        let state = call.state.in_folders(arguments.values("-C --directory"));
        arguments.operands.iter().for_each(|file| reveal(shell, file, &state));
    }
}

/// `-` is the file that the input comes from, if any.
pub(super) fn reveal(shell: &mut Shell<'_>, file: &str, state: &State) {
    reveal_lines(shell, file, None, state);
}

fn reveal_lines(shell: &mut Shell<'_>, file: &str, grep: Option<&Rc<Grep>>, state: &State) {
    let input = shell.input.clone();
    let Some(file) = (if file == "-" { input.strip_prefix(CONTENTS).map(str::trim_end) } else { Some(file) }) else {
        return;
    };
    let at_home = file.strip_prefix("~/").map(|rest| format!("{}/{rest}", state.text("HOME", shell.environment)));
    let path = value::normalised(&state.path(at_home.as_deref().unwrap_or(file)));
    let effect = match (Credential::at(&path, shell.settings), &state.machine) {
        (credential, Machine::Local) if path.starts_with('/') => match grep {
            Some(grep) if credential.is_some() || !stores_beneath(&path, &shell.environment.home).is_empty() => {
                Some(Effect::Grep { path, grep: Rc::clone(grep) })
            }
            _ => credential.map(|_| Effect::Reveal(path)),
        },
        (Some(Credential::Store("")), Machine::Remote(_)) => hazard_of("credentials").map(Effect::Hazard),
        _ => None,
    };
    // To read a file is still to only read.
    let may_write = shell.effects.may_write;
    effect.into_iter().for_each(|effect| shell.record(effect));
    shell.effects.may_write = may_write;
}

impl Shell<'_> {
    /// Judges what the whole command prints.
    pub(crate) fn show(&mut self, output: &str) {
        if let Some(hazard) = output.contains(SECRET).then(|| hazard_of("credentials")).flatten() {
            self.object(hazard);
        }
    }
}

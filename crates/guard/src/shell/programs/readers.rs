//! Programs that only read, and what they print where a later command may use it as paths or code.

use super::Call;
use super::find::narrowed;
use crate::arguments::{Arguments, is_option, split_while};
use crate::shell::{Machine, Shell};
use crate::value::{self, NAME, STAR, STAR_WITH_HIDDEN, UNKNOWN, UNTRACKED, is_listed};

/// No argument makes one of these write.
const READERS: &str = "df which whereis type diff cmp comm jq paste column nl od hexdump strings \
    fold fmt expand rev join sha1sum sha512sum shasum cksum md5 b2sum printenv ps pgrep pidof lsof \
    free uptime sleep expr bc locale groups who w lsblk findmnt lscpu netstat dig nslookup host ping \
    getent getconf whatis apropos zcat bzcat xzcat zgrep zipinfo tty cal nm readelf tokei eza exa sw_vers \
    sha224sum sha384sum sum look otool objdump size vm_stat mdfind mdls pbpaste pstree lsusb lspci lsmod last \
    traceroute whois numfmt tsort unexpand colrm factor lsb_release";

/// The options with which a program that can also write only reads. Claude Code's `grep` is ugrep.
const GREP_OPTIONS: &str = "-abcdefghijlmnopqrstuvwxyzABCDEFGHILMNOPRSTUVZ0123456789. --regexp --file --glob --iglob \
    --type --type-not --type-list --include --exclude --exclude-dir --color --colour --line-number --no-line-number \
    --recursive --ignore-case --smart-case --case-sensitive --invert-match --word-regexp --line-regexp --count \
    --count-matches --only-matching --quiet --silent --no-messages --fixed-strings --extended-regexp --perl-regexp \
    --pcre2 --multiline --multiline-dotall --files --files-with-matches --files-without-match --with-filename \
    --no-filename --context --after-context --before-context --max-count --max-depth --max-columns --max-filesize \
    --text --binary-files --null --line-buffered --hidden --follow --no-ignore --no-ignore-vcs --heading --no-heading \
    --column --vimgrep --json --sort --stats --replace --trim --help --version";
const SORT_OPTIONS: &str = "-bcCdfghikmMnrRsStuVz --key --field-separator --numeric-sort --human-numeric-sort \
    --general-numeric-sort --version-sort --reverse --unique --stable --ignore-case --zero-terminated --check";
const PAGER_OPTIONS: &str = "-FinNrRSX";
const FILE_OPTIONS: &str = "-bhiIkLNsz0 --brief --mime --mime-type --mime-encoding --dereference";

/// What the program prints, or `None` if it is not one of those known here.
pub(super) fn run(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let Call { program, words, state } = call;
    let lines = |edit: &dyn Fn(&str) -> String| {
        Arguments::parse(words, "").operands.into_iter().map(|operand| edit(operand) + "\n").collect()
    };
    Some(match program {
        "echo" => {
            let (options, rest) = split_while(words, |word| matches!(word, "-n" | "-e" | "-E" | "-ne" | "-en"));
            let text = rest.join(" ") + if options.iter().any(|option| option.contains('n')) { "" } else { "\n" };
            if options.iter().any(|option| option.contains('e')) { unescaped(&text) } else { text }
        }
        "printf" => printf(shell, words),
        "yes" => format!("{}\n", words.first().map_or("y", String::as_str)),
        "pwd" => format!("{}\n", state.folder),
        "dirname" => lines(&value::parent),
        "basename" => {
            let arguments = Arguments::parse(words, "-s");
            let suffix = arguments.after_first().first().copied().unwrap_or_default();
            let name = value::base_name(arguments.first());
            name.strip_suffix(suffix).unwrap_or(name).replace([UNKNOWN, value::FOUND], &NAME.to_string()) + "\n"
        }
        "realpath" | "readlink" => lines(&|operand| real_path(state.path(operand))),
        "ls" => ls(words),
        "cat" => {
            let mut files = Arguments::parse(words, "").operands;
            files.extend(files.is_empty().then_some("-"));
            let mut text = String::new();
            for file in files {
                let contents = if file == "/dev/null" { "".into() } else { shell.contents(file, state) };
                text.push_str(if shell.spend(contents.len()) { &contents } else { "" });
            }
            text
        }
        "grep" | "egrep" | "fgrep" | "rg" | "ag" => grep(shell, words),
        "head" | "tail" | "tac" | "less" | "more" | "uniq" | "sort" => {
            let (values, known) = match program {
                "sort" => ("-o --output -k -t", Some(SORT_OPTIONS)),
                "less" | "more" => ("", Some(PAGER_OPTIONS)),
                "uniq" => ("-f -s -w", None),
                _ => ("-n", None),
            };
            let arguments = Arguments::parse(words, values);
            let second = arguments.operands.get(1).copied().filter(|_| program == "uniq");
            // A wildcard may give `uniq` its second operand, and `+` gives a pager a command.
            let hides_output = match program {
                "uniq" => !value::is_known(arguments.first()),
                _ => known == Some(PAGER_OPTIONS) && words.iter().any(|word| word.starts_with('+')),
            };
            if let Some(output) = arguments.value("-o --output").or(second) {
                shell.change(output, crate::effects::Change::Overwrite, state);
            } else if hides_output || known.is_some_and(|known| !arguments.has_only(known)) {
                shell.may_write();
            }
            if arguments.operands.is_empty() { filtered(shell) } else { value::unknown() }
        }
        "tr" if matches!(words, [from, to] if from == "\\n" && to == "\\0") => shell.input.to_string(),
        "tr" => reshaped(shell),
        "cut" => fields(shell),
        "du" | "wc" | "stat" | "file" | "md5sum" | "sha256sum" => {
            if program == "file" && !Arguments::parse(words, "").has_only(FILE_OPTIONS) {
                shell.may_write();
            }
            lines(&|operand| format!("{operand}/{NAME}")) + &value::unknown()
        }
        "uname" if shell.is_following() && state.machine == Machine::Local && words.iter().all(|word| word == "-s") => {
            match std::env::consts::OS {
                "linux" => "Linux\n".into(),
                "macos" => "Darwin\n".into(),
                _ => format!("{NAME}\n"),
            }
        }
        // Scripts look a program up in order to run it.
        "which" if shell.is_following() && words.len() == 1 => format!("{UNKNOWN}/{}\n", words[0]),
        "command" if shell.is_following() && words.len() == 2 && words[0] == "-v" => {
            format!("{UNKNOWN}/{}\n", words[1])
        }
        "command" if words.first().is_some_and(|word| matches!(word.as_str(), "-v" | "-V")) => value::unknown(),
        // These print a word that can be part of a name, but is never a path.
        "date" | "whoami" | "id" | "uname" | "hostname" | "uuidgen" | "seq" | "nproc" => format!("{NAME}\n"),
        "arch" if words.is_empty() => format!("{NAME}\n"),
        _ if is_listed(program, READERS) || only_lists(program, words) => value::unknown(),
        _ => return None,
    })
}

/// Whether a program that can also write is told only to read.
fn only_lists(program: &str, words: &[String]) -> bool {
    // The options that take a value, the others, those of which it needs one, and how many operands it only reads.
    let (values, flags, needed, operands) = match program {
        "xxd" => ("-l -s -c -g", "-abeiprsu", "", 1),
        "base64" | "base32" => ("-w -b -i", "-dD --decode --wrap", "", 1),
        "tree" => {
            ("-L -I -P", "-adfFhiCnpsuDtr --dirsfirst --noreport --prune --gitignore --du --charset", "", usize::MAX)
        }
        "bat" => ("-l -r", "-pnA --plain --style --paging --color --line-range", "", usize::MAX),
        "unzip" => ("", "-lptvZq1", "-l -p -t -v -Z", usize::MAX),
        "tar" => ("-f", "-tvzjJ --list", "-t --list", usize::MAX),
        "gzip" | "gunzip" => ("", "-cdlt", "-c -l -t", usize::MAX),
        "gofmt" => ("", "-ldse", "", usize::MAX),
        "nc" => ("-w -G", "-zvun", "-z", usize::MAX),
        "iconv" => ("-f -t", "-cl", "", usize::MAX),
        "xmllint" => ("--xpath", "--noout --format", "", usize::MAX),
        "mount" => ("-t", "-l", "", 0),
        "ss" => ("", "-tulnpaxs46H", "", usize::MAX),
        "ifconfig" => ("", "-a", "", 1),
        "top" => ("-n -l -o -p", "-b", "", 0),
        "cloc" => ("", "--exclude-dir --vcs --quiet", "", usize::MAX),
        _ => return false,
    };
    let arguments = Arguments::parse(words, values);
    arguments.has_only(&format!("{values} {flags}"))
        && (needed.is_empty() || arguments.has(needed))
        && arguments.operands.len() <= operands
        // A wildcard may give it one operand more.
        && (operands > 1 || value::is_known(arguments.first()))
}

/// The `/.` after what may be a folder has its last link followed when the path is judged.
fn real_path(path: String) -> String {
    match std::fs::canonicalize(&path) {
        Ok(real) if real.is_file() => real.to_string_lossy().into_owned(),
        _ => path + "/.",
    }
}

/// Some of the lines of the input.
fn filtered(shell: &mut Shell<'_>) -> String {
    let input = shell.input.clone();
    shell.spend(input.len());
    narrowed(&input, &mut shell.effects.searches)
}

/// What a filter that rewrites lines prints: anything, and maybe some of the paths that it is fed.
pub(super) fn reshaped(shell: &mut Shell<'_>) -> String {
    let input = filtered(shell);
    let paths = input.split_inclusive('\n').filter(|line| line.contains([NAME, value::FOUND]) && line.ends_with('\n'));
    paths.collect::<String>() + &value::unknown()
}

/// What a filter prints that picks parts of lines: the paths in git's list are still in the repository.
pub(super) fn fields(shell: &mut Shell<'_>) -> String {
    if shell.input.chars().eq([UNTRACKED, '\n']) { shell.input.to_string() } else { reshaped(shell) }
}

fn ls(words: &[String]) -> String {
    let arguments = Arguments::parse(words, "-I");
    if arguments.has("-l") {
        return value::unknown();
    }
    if arguments.operands.is_empty() {
        return format!("{}\n", if arguments.has("-a -A") { STAR_WITH_HIDDEN } else { STAR });
    }
    // A folder is listed by its entries' bare names; a file or a pattern stands for itself.
    let stands_for_itself =
        |operand: &str| arguments.has("-d") || !value::is_known(operand) || value::base_name(operand).contains('.');
    let line = |operand: &&str| if stands_for_itself(operand) { format!("{operand}\n") } else { format!("{NAME}\n") };
    arguments.operands.iter().map(line).collect()
}

fn grep(shell: &mut Shell<'_>, words: &[String]) -> String {
    let arguments = Arguments::parse(words, crate::grep::VALUES);
    if !arguments.has_only(GREP_OPTIONS) {
        shell.may_write();
    }
    let places = if arguments.has("-e -f --regexp --files") { &arguments.operands } else { arguments.after_first() };
    let names_history =
        |pattern: &str| pattern.split('|').any(|choice| choice.trim_matches(['^', '$', '\\', '(', ')']) == ".git");
    let spares_history = || {
        arguments.has("-v --invert-match")
            && arguments.values("-e --regexp").chain([arguments.first()]).any(names_history)
    };
    match places {
        // `ls -A | grep -v .git`
        [] if shell.input.chars().eq([STAR_WITH_HIDDEN, '\n']) && spares_history() => {
            format!("{UNTRACKED}\n")
        }
        _ if !arguments.has("-l -L --files-with-matches --files-without-match --files") => {
            if places.is_empty() && !arguments.has("-o -c -n") { filtered(shell) } else { value::unknown() }
        }
        [] => format!("{NAME}\n"),
        _ => places.iter().map(|place| format!("{place}/{NAME}\n")).collect(),
    }
}

fn printf(shell: &mut Shell<'_>, words: &[String]) -> String {
    let Some((format, mut values)) = words.split_first().filter(|(format, _)| !is_option(format)) else {
        return value::unknown();
    };
    let (format, mut text) = (unescaped(format), String::new());
    while shell.spend(format.len()) {
        let mut pieces = format.split('%');
        text.extend(pieces.next());
        for piece in pieces {
            text.extend(values.split_off_first().map(String::as_str));
            text.extend(piece.split_once(char::is_alphabetic).map(|(_, rest)| rest));
        }
        if values.is_empty() || !format.contains('%') {
            break;
        }
    }
    text
}

fn unescaped(text: &str) -> String {
    text.replace("\\n", "\n").replace("\\0", "\n").replace("\\t", "\t")
}

//! Python that provably only reads, as the one-liners do that pick something out of JSON.

use super::Call;
use crate::arguments::Arguments;
use crate::value::{self, is_listed};

/// Modules with no function that writes a file or starts a program.
const MODULES: &str = "json sys re math collections itertools datetime time base64 hashlib textwrap statistics csv pprint \
    yaml tomllib ast struct glob";
/// The ways to reach any other code. They are looked for in strings too, since an f-string is code.
const ESCAPES: &str = "exec eval compile getattr setattr globals locals vars breakpoint help modules builtins os codecs \
    meta_path path_hooks breakpointhook f_globals f_builtins f_locals unsafe_load unsafe_load_all Loader CLoader \
    UnsafeLoader CUnsafeLoader";
/// What may follow the file in a call of `open`, in single quotes.
const READING_MODES: &str = "'r' 'rb' 'rt' encoding='utf-8' encoding='utf8' errors='ignore' errors='replace'";

pub(super) fn only_reads(call: Call<'_>, input: &str) -> bool {
    match call.words {
        [option, module, rest @ ..] if option == "-m" && module == "json.tool" => {
            let arguments = Arguments::parse(rest, "--indent");
            // A second file is written, and a wildcard may give it one.
            arguments.operands.len() < 2 && value::is_known(arguments.first())
        }
        [option, code, ..] if option == "-c" => is_pure(code),
        [] => is_pure(input),
        [file, ..] if file == "-" => is_pure(input),
        _ => false,
    }
}

fn is_pure(code: &str) -> bool {
    let is_name = |character: char| character.is_alphanumeric() || character == '_';
    let mut names = code.split(|character| !is_name(character));
    let mut offset = 0;
    let is_harmless = |name: &str| {
        let (before, after) = (&code[..offset], &code[offset + name.len()..]);
        offset += name.len() + after.chars().next().map_or(0, char::len_utf8);
        match name {
            "import" => imports_only_known(before, after),
            "open" => opens_to_read(after),
            "compile" => before.ends_with("re."),
            "_" | "__name__" => true,
            // Python reads look-alike letters as the plain ones.
            _ => name.is_ascii() && !name.starts_with('_') && !is_listed(name, ESCAPES),
        }
    };
    code.len() < 1 << 16 && value::is_known(code) && !code.contains("\\\n") && names.all(is_harmless)
}

/// Whether the statement around an `import` names only `MODULES`.
fn imports_only_known(before: &str, after: &str) -> bool {
    let mut earlier = before.rsplit(['\n', ';']).next().unwrap_or_default().split_whitespace().rev();
    if let Some(module) = earlier.next() {
        return earlier.eq(["from"]) && is_listed(module, MODULES);
    }
    let mut listed = after.split(['\n', ';']).next().unwrap_or_default().split(',');
    listed.all(|item| item.split_whitespace().next().is_some_and(|module| is_listed(module, MODULES)))
}

/// Whether the text is the arguments of a call, and those are a file and no mode that writes.
fn opens_to_read(text: &str) -> bool {
    text.strip_prefix('(').and_then(|rest| rest.split_once(')')).is_some_and(|(arguments, _)| {
        let mut arguments = arguments.split(',');
        let file = arguments.next().unwrap_or_default();
        !file.contains(['(', '*', '#', '\\'])
            && arguments.all(|mode| is_listed(&mode.trim().replace('"', "'"), READING_MODES))
            && ['\'', '"'].iter().all(|quote| file.matches(*quote).count() % 2 == 0)
    })
}

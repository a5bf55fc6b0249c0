//! Database clients, and where their SQL comes from.

mod files;
mod location;

pub(crate) use self::files::with_files_read;
pub(crate) use self::location::uses_file_database;
use super::{Call, things};
use crate::arguments::Arguments;
use crate::effects::{Change, Effect};
use crate::shell::Shell;
use crate::sql::{self, Dialect, WRITTEN, writes};
use crate::value::{self, is_listed};

/// How many of the objects that one call creates are kept in mind.
const MAX_OBJECTS: usize = 50;
/// The same for the names that it gives to older data.
const MAX_ADOPTING: usize = 1000;

/// Judges every argument, the files that options name and standard input as SQL.
pub(crate) fn client(shell: &mut Shell<'_>, call: Call<'_>, dialect: Dialect) {
    let scripts = scripts(shell, call);
    let within = database(shell, call).filter(|_| sql::stays_in_database(&scripts, dialect));
    if !judge(shell, &scripts, dialect, within, true, |shell, object| thing(shell, call, object)) && writes(&scripts) {
        shell.record(Effect::Lasting(WRITTEN));
    }
}

/// Judges the SQL that code gives to a library. Its connection is not known, so what it creates is its own only
/// within that program.
pub(crate) fn library(shell: &mut Shell<'_>, scripts: &[String]) {
    let program = shell.effects.programs;
    judge(shell, scripts, Dialect::Unknown, None, false, |_, object| Some(format!("{object} of program {program}")));
}

/// Says whether the scripts lose data. `name` gives an object's full name, if it has one; with `lasts`, later
/// calls know it by that too.
fn judge(
    shell: &mut Shell<'_>,
    scripts: &[String],
    dialect: Dialect,
    within: Option<String>,
    lasts: bool,
    name: impl Fn(&Shell<'_>, &str) -> Option<String>,
) -> bool {
    let (created, emptied) = sql::objects(scripts);
    let hazard = dialect.loss(scripts);
    let loses = hazard.is_some();
    sql::adopting(scripts).into_iter().take(MAX_ADOPTING).for_each(|name| shell.record(Effect::Adopt(name)));
    if let Some(hazard) = hazard {
        let is_all = emptied.len() <= MAX_OBJECTS && dialect.loss_besides(scripts, &emptied).is_none();
        let things: Option<Vec<String>> = emptied.iter().map(|object| is_all.then(|| name(shell, object))?).collect();
        shell.may_write();
        shell.record(Effect::Remove { things: things.unwrap_or_default(), within, hazard });
    }
    for object in created.iter().take(MAX_OBJECTS) {
        if let Some(thing) = name(shell, object) {
            shell.record(Effect::Create { thing, is_new: lasts });
        }
    }
    loses
}

/// A database is named as `createdb` names it, and what is in one with the words that may choose that one.
fn thing(shell: &Shell<'_>, call: Call<'_>, object: &str) -> Option<String> {
    let mut object = object.to_lowercase();
    if !object.starts_with("database ") {
        object.push_str(&format!(" in {}", call.state.text("PGDATABASE", shell.environment).replace(value::UNSET, "")));
        let names =
            call.words.iter().filter(|word| !word.contains(' ') && (!word.starts_with('-') || word.contains('=')));
        names.for_each(|name| object.extend([" ", name]));
    }
    things::thing(shell, call, &object)
}

/// The database that the client connects to.
fn database(shell: &Shell<'_>, call: Call<'_>) -> Option<String> {
    let (option, values, default) = match call.program {
        "psql" => {
            ("-d --dbname", "-h -p -U -c -f -v -o -F --host --port --username --command --file --set", "PGDATABASE")
        }
        "mysql" | "mariadb" => ("-D --database", "-h -P -u -e -p --host --port --user --execute", ""),
        _ => return None,
    };
    // Alone, MySQL's `-p` takes no value.
    let words = Vec::from_iter(call.words.iter().filter(|word| call.program == "psql" || *word != "-p").cloned());
    let arguments = Arguments::parse(&words, &format!("{option} {values}"));
    let named = arguments.value(option).or(arguments.operands.first().copied()).map(String::from);
    things::thing(shell, call, &format!("database {}", named.or_else(|| call.state.known(default, shell.environment))?))
}

/// Whether the client is given queries, and no option or other text that could write.
pub(super) fn only_queries(call: Call<'_>, input: &str) -> bool {
    let (script_options, values, flags) = match call.program {
        "psql" => ("-c --command", "-h -p -U -d -F --host --port --username --dbname", "-AtqxXw --csv"),
        "sqlite3" => ("", "-separator", "-header -column -json -csv -line -table -box -markdown -readonly"),
        _ => ("-e --execute", "-h -P -u -D --host --port --user --database", "-BNstE --password"),
    };
    let is_flag = |word: &&String| {
        (call.program == "sqlite3" && is_listed(word, flags))
            || (call.program.starts_with('m') && word.starts_with("-p"))
    };
    let words = Vec::from_iter(call.words.iter().filter(|word| !is_flag(word)).cloned());
    let arguments = Arguments::parse(&words, &format!("{script_options} {values}"));
    let (mut scripts, flags) = match call.program {
        "sqlite3" => (arguments.after_first().to_vec(), ""),
        _ => (arguments.values(script_options).collect(), flags),
    };
    scripts.extend(scripts.is_empty().then_some(input));
    arguments.has_only(&format!("{script_options} {values} {flags}")) && scripts.into_iter().all(sql::only_reads)
}

/// SQLite and DuckDB, whose database is a file that a checkpoint may hold.
pub(super) fn file_database(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    shell.may_write();
    let arguments = Arguments::parse(call.words, "-cmd -init -separator -c");
    let file = Some(arguments.first()).filter(|file| !file.is_empty() && *file != ":memory:")?;
    match Dialect::Transactional.loss(&scripts(shell, call)) {
        Some(hazard) if value::starts_unknown(file) => shell.object(hazard),
        Some(_) => shell.change(file, Change::Rewrite, call.state),
        None => {}
    }
    None
}

/// Every text that the client may run.
fn scripts(shell: &mut Shell<'_>, call: Call<'_>) -> Vec<String> {
    let (mut texts, mut names_file) = (Vec::new(), false);
    for word in call.words {
        let text = match word.strip_prefix("--") {
            Some(option) if !option.starts_with(' ') => option.split_once('=').map_or("", |(_, value)| value),
            None if word.starts_with('-') => word.get(2..).unwrap_or_default(),
            _ => word,
        };
        let is_script = [".sql", ".cql"].iter().any(|extension| text.ends_with(extension)) && !text.contains(';');
        let file = if names_file { Some(text) } else { text.rsplit([' ', '@']).next().filter(|_| is_script) };
        texts.push(file.map_or_else(|| text.into(), |file| shell.contents(file, call.state)));
        names_file = call.program == "psql" && matches!(word.as_str(), "-f" | "--file");
    }
    texts.push(shell.input.clone());
    let script: Vec<String> = texts.iter().map(|text| with_files_read(shell, text, call.state)).collect();
    shell.spend(script.iter().map(|text| text.len() * 4).sum());
    script
}

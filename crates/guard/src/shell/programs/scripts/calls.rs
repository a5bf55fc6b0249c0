//! What the functions of the standard libraries and of common database libraries do.

use super::{Script, Value};
use crate::effects::{Change, Hazard};
use crate::shell::programs::{Call, copying, credentials, databases, files};
use crate::value::{self, NAME, STAR_WITH_HIDDEN, is_listed};

const TREE_REMOVERS: &str = "rmtree remove_tree rm_rf rm_r remove_dir remove_entry remove_entry_secure rimraf rimrafSync removeSync emptyDir emptyDirSync";
const FILE_MODULES: &[&str] =
    &["os", "shutil", "fs", "fse", "fsp", "promises", "fs/promises", "fs-extra", "Deno", "File", "FileUtils"];
const PROCESS_MODULES: &[&str] = &["subprocess", "sp", "os", "child_process", "cp", "Kernel", "Bun"];
/// Functions and template tags that are given SQL.
const RUNNING_SQL: &str = "execute executemany executescript exec_driver_sql query raw text statement sql unsafe \
    $executeRaw $executeRawUnsafe $queryRaw $queryRawUnsafe";
/// These empty or drop whatever they are called on.
const DATABASE_DROPS: &str = "dropDatabase drop_database drop_collection dropCollection drop_all flushall flushdb flushAll flushDb deleteMany delete_many delete_all destroy_all dropAllTables";
/// The value of a connection to a database in a file, and of its cursors.
const FILE_CONNECTION: &str = "\u{FDD0}connection";

impl Script<'_, '_> {
    /// The value of `owner.name`, where `receiver` is the value of `owner`.
    pub(super) fn attribute(&mut self, owner: &str, name: &str, receiver: Value) -> Value {
        self.database_call(owner, name, &receiver, false);
        match (owner, name) {
            ("env", _) => self.variable(name),
            (_, "argv") => self.call.words.to_vec(),
            (_, "parent") => receiver.iter().map(|path| value::parent(path)).collect(),
            ("Dir", "home") => self.variable("HOME"),
            ("Dir", "pwd") => self.variable("PWD"),
            (_, "name" | "path" | "to_s" | "parents") => receiver,
            _ => Value::new(),
        }
    }

    /// Performs `owner.name(arguments)`, and returns its value.
    pub(super) fn call(&mut self, owner: &str, name: &str, receiver: Value, arguments: &[Value]) -> Value {
        // `remove(path)` and `path.remove()` are the same to us.
        let first = arguments.first().cloned().unwrap_or_default();
        let subject = if receiver.is_empty() { first.clone() } else { receiver.clone() };
        if self.acts && self.is_reached {
            self.act(owner, name, &subject, arguments);
        } else if let Some(parameter) = self.first_parameters.get(name).filter(|_| self.is_reached)
            && self.shell.spend(first.iter().map(String::len).sum())
        {
            self.given.entry(parameter.clone()).or_default().push(if first.is_empty() {
                vec![value::unknown()]
            } else {
                first.clone()
            });
            let known = self.variables.entry(parameter.clone()).or_default();
            known.extend(first.iter().cloned().chain(first.is_empty().then(value::unknown)));
        }
        let home = self.variable("HOME").concat();
        let with_home = |path: &String| {
            let rest = path.strip_prefix('~').or_else(|| path.strip_prefix("$HOME"));
            rest.map_or_else(|| path.clone(), |rest| format!("{home}{rest}"))
        };
        let wildcards =
            |patterns: &[String]| Vec::from_iter(patterns.iter().map(|pattern| wildcard_path(&with_home(pattern))));
        match name {
            "Path" | "PurePath" | "Pathname" | "join" | "resolve" | "joinpath" => {
                let mut pieces = (!receiver.is_empty()).then_some(&receiver).into_iter().chain(arguments);
                let start = pieces.next().cloned().unwrap_or_else(|| vec![".".into()]);
                pieces.fold(start, |path, piece| {
                    let restarts = (name != "join" || !self.is_javascript)
                        && piece.first().is_some_and(|piece| piece.starts_with('/'));
                    if restarts { piece.clone() } else { self.joined(&path, "/", piece) }
                })
            }
            "expanduser" | "expand_path" | "expandvars" => subject.iter().map(with_home).collect(),
            "home" | "homedir" => self.variable("HOME"),
            "getcwd" | "cwd" => self.variable("PWD"),
            "getenv" | "get" | "fetch" if name == "getenv" || matches!(owner, "environ" | "env" | "ENV") => {
                self.variable(&first.concat())
            }
            "gettempdir" | "tmpdir" | "sys_get_temp_dir" => vec!["/tmp".into()],
            "mkdtemp" | "mkdtempSync" | "mktmpdir" | "TemporaryDirectory" | "NamedTemporaryFile" => {
                vec!["/tmp/tmp.XXXXXXXXXX".into()]
            }
            "connect" if matches!(owner, "sqlite3" | "aiosqlite" | "duckdb") => vec![FILE_CONNECTION.into()],
            "Database" | "DatabaseSync" if self.has_file_database => vec![FILE_CONNECTION.into()],
            "cursor" => receiver,
            "dirname" => subject.iter().map(|path| value::parent(path)).collect(),
            "glob" | "iglob" | "globSync" if receiver.is_empty() => wildcards(&first),
            "glob" => self.joined(&receiver, "/", &wildcards(&first)),
            "rglob" | "walk" => self.joined(&subject, "/", &[NAME.into()]),
            "iterdir" | "scandir" => self.joined(&subject, "/", &[STAR_WITH_HIDDEN.into()]),
            "listdir" | "readdirSync" => vec![NAME.into()],
            "chdir" if self.is_reached => {
                self.state = self.state.in_folder(first.first().map_or(&value::unknown(), |folder| folder));
                Value::new()
            }
            "str" | "String" | "list" | "sorted" | "abspath" | "realpath" | "normpath" | "normalize" | "fspath"
            | "as_posix" | "toString" | "to_s" | "absolute" | "filter" | "strip" => subject,
            _ => Value::new(),
        }
    }

    fn act(&mut self, owner: &str, name: &str, subject: &[String], arguments: &[Value]) {
        let is_file_call = owner.is_empty() || FILE_MODULES.contains(&owner);
        let has_options = arguments.len() > 1;
        let opens_to_write =
            arguments.iter().flatten().any(|mode| matches!(mode.as_str(), "w" | "wb" | "wt" | "w+" | "w+b"));
        match name {
            _ if is_listed(name, TREE_REMOVERS) || (owner == "rimraf" && name == "sync") => self.delete(subject, true),
            "rmSync" | "rmdirSync" => self.delete(subject, has_options),
            "rm" | "rmdir" | "remove" if is_file_call && self.is_javascript => self.delete(subject, has_options),
            "unlink" | "unlinkSync" => self.delete(subject, false),
            "remove" | "delete" | "rm" | "rm_f" if is_file_call => self.delete(subject, false),
            "write_text" | "write_bytes" | "writeFile" | "writeFileSync" | "writeTextFile" | "file_put_contents" => {
                self.overwrite(subject)
            }
            "write" | "truncate" | "truncateSync" if FILE_MODULES.contains(&owner) => self.overwrite(subject),
            "open" | "fopen" if opens_to_write => self.overwrite(subject),
            // A program in a file reads a credential to use it.
            "open" | "read_text" | "readFileSync" | "readFile" | "file_get_contents" if !self.shell.is_following() => {
                subject.iter().for_each(|path| credentials::reveal(self.shell, path, &self.state))
            }
            "move" | "rename" | "renameSync" | "replace" | "mv" if FILE_MODULES.contains(&owner) => {
                self.transfer("mv", arguments)
            }
            // `Path(old).rename(new)`
            "rename" if matches!(arguments, [new] if new != subject) => {
                self.transfer("mv", &[subject.to_vec(), arguments.concat()])
            }
            "to_csv" | "to_json" | "to_parquet" | "to_excel" | "to_pickle" | "write_csv" | "write_parquet"
            | "savefig" | "createWriteStream" => self.overwrite(arguments.first().map_or(&[], Vec::as_slice)),
            "copy" | "copy2" | "copyfile" | "copyFileSync" | "cpSync" | "cp" if FILE_MODULES.contains(&owner) => {
                self.transfer("cp", arguments)
            }
            "system" | "popen" | "Popen" | "execSync" | "shell_exec" | "check_call" | "check_output" | "getoutput" => {
                self.run_command(subject)
            }
            "run" | "call" | "exec"
                if PROCESS_MODULES.contains(&owner) || (owner.is_empty() && (name == "exec") == self.is_javascript) =>
            {
                self.run_command(subject)
            }
            "execaCommand" | "execaCommandSync" => self.run_command(subject),
            "spawn" | "spawnSync" | "execFile" | "execFileSync" | "execa" | "execaSync" => {
                self.run_command(&arguments.iter().take(2).flatten().cloned().collect::<Value>())
            }
            _ if is_listed(name, RUNNING_SQL) && self.reaches_server(subject) => {
                databases::library(self.shell, arguments.first().map_or(&[], Vec::as_slice))
            }
            _ => {}
        }
    }

    /// Whether a call on `receiver` may go to a database that no checkpoint holds.
    fn reaches_server(&self, receiver: &[String]) -> bool {
        !self.has_file_database || (self.has_server && receiver != [FILE_CONNECTION])
    }

    pub(super) fn database_call(&mut self, owner: &str, name: &str, receiver: &[String], has_no_filter: bool) {
        let empties = match name {
            "drop" | "truncate" => {
                has_no_filter
                    && (name != "truncate" || owner.starts_with(char::is_uppercase) || is_listed(owner, "table knex"))
            }
            "remove" => has_no_filter && self.call.program.starts_with("mongo"),
            "delete" | "del" => has_no_filter && is_listed(owner, "all filter exclude objects query knex"),
            "updateMany" | "update_many" | "sync" => has_no_filter,
            _ => is_listed(name, DATABASE_DROPS),
        };
        if empties && self.acts && self.is_reached && self.reaches_server(receiver) {
            let does = format!("drops, empties or overwrites data in a database ({owner}.{name})");
            self.shell.object(Hazard::new("database-drop", does, "Dump the data first."));
        }
    }

    fn delete(&mut self, paths: &[String], recursive: bool) {
        for path in paths.iter().chain(paths.is_empty().then_some(&value::unknown())) {
            files::delete(self.shell, path, recursive, &self.state);
        }
    }

    fn transfer(&mut self, program: &str, arguments: &[Value]) {
        if let [sources, destination, ..] = arguments
            && destination.len() == 1
        {
            let words = [&sources[..], destination].concat();
            copying::transfer(self.shell, Call { program, words: &words, state: &self.state });
        }
    }

    fn overwrite(&mut self, paths: &[String]) {
        self.shell.change_all(paths, Change::Overwrite, &self.state);
    }

    fn run_command(&mut self, words: &[String]) {
        let calls = self.given.values().find(|calls| calls.iter().flatten().eq(words));
        for words in calls.map_or(vec![words], |calls| calls.iter().map(Vec::as_slice).collect()) {
            self.shell.run_wrapped(words, &self.state);
        }
    }
}

/// A pattern as a path. `**` stands for some files beneath its folder.
fn wildcard_path(pattern: &str) -> String {
    match pattern.split_once("**") {
        Some((folder, _)) => format!("{folder}{NAME}"),
        None => value::with_wildcards(pattern, false),
    }
}

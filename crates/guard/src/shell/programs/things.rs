//! Databases, volumes and other things that are no files, named so that the one which a command creates can be
//! told from any other.

use super::Call;
use crate::arguments::Arguments;
use crate::effects::{Effect, Hazard};
use crate::rules::pattern::matches_term;
use crate::rules::table::Tool;
use crate::shell::{Machine, Shell};
use crate::value;

/// The options and the variables that choose a server.
const ADDRESS_OPTIONS: &str = "-h --host -H -p -P --port --context --kubeconfig -n --namespace --profile --region";
const ADDRESS_VARIABLES: [&str; 8] =
    ["PGHOST", "PGPORT", "PGSERVICE", "MYSQL_HOST", "DOCKER_HOST", "DOCKER_CONTEXT", "KUBECONFIG", "AWS_PROFILE"];

/// Records what the program's `creates` and `provides` lines say that it makes.
pub(super) fn note_creations(shell: &mut Shell<'_>, tool: Tool, call: Call<'_>) {
    for (key, is_new) in [("creates", true), ("provides", false)] {
        for thing in named(shell, tool, key, call) {
            shell.record(Effect::Create { thing, is_new });
        }
    }
}

/// Objects to the call, unless all that it `removes` turns out to be the conversation's own.
pub(super) fn object(shell: &mut Shell<'_>, tool: Tool, call: Call<'_>, hazard: Hazard) {
    shell.may_write();
    let things = named(shell, tool, "removes", call);
    shell.record(Effect::Remove { things, within: None, hazard });
}

/// The things that the call names, by a line `KEY KIND OPERAND…`.
fn named(shell: &Shell<'_>, tool: Tool, key: &str, call: Call<'_>) -> Vec<String> {
    let found = tool.lines(key).find_map(|line| {
        // To `docker volume rm`, `-f` is no file.
        let values = format!("{ADDRESS_OPTIONS} --name {}", tool.line("values").replace("-f ", ""));
        let arguments = Arguments::parse(call.words, &values);
        let mut terms = line.split(' ');
        let (kind, mut operands) = (terms.next()?, arguments.operands.iter().copied());
        terms.all(|term| operands.next().is_some_and(|operand| matches_term(term, operand))).then_some(())?;
        let names = Vec::from_iter(operands.chain(arguments.value("--name")));
        // What follows the name of a new thing describes it.
        let names = names.iter().take(if key == "removes" { usize::MAX } else { 1 });
        let is_wider = arguments.has("-a -A --all --all-namespaces -l --selector");
        names.map(|name| thing(shell, call, &format!("{kind} {name}")).filter(|_| !is_wider)).collect()
    });
    found.unwrap_or_default()
}

/// The full name of `object` at the server that the call goes to, if all of that is known.
pub(super) fn thing(shell: &Shell<'_>, call: Call<'_>, object: &str) -> Option<String> {
    let machine = match &call.state.machine {
        Machine::Local => "",
        Machine::Remote(machine) => machine,
        Machine::NewContainer(_) => return None,
    };
    // MySQL's `-p` is a password, and takes no word after it.
    let is_mysql = call.program.starts_with("mysql") || call.program.starts_with("mariadb");
    let options = if is_mysql { ADDRESS_OPTIONS.replace("-p ", "") } else { ADDRESS_OPTIONS.into() };
    let arguments = Arguments::parse(call.words, &options);
    let addresses =
        call.words.iter().filter(|word| word.contains("://") || word.contains("host=") || value::starts_unknown(word));
    let mut parts = Vec::from_iter(arguments.values(&options).map(String::from).chain(addresses.cloned()));
    let variables = ADDRESS_VARIABLES.iter().filter(|_| machine.is_empty());
    parts.extend(variables.flat_map(|name| call.state.get(name, shell.environment)).flatten());
    parts.sort();
    let family = if is_mysql { "mysql" } else { "" };
    Some(format!("{object} at {machine} {family} {}", parts.join(" "))).filter(|thing| value::is_definite(thing))
}

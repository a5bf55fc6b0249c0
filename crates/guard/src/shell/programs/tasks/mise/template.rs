//! The part of Tera's templates that mise's tasks commonly use, and the `usage` that declares their arguments.

use std::collections::BTreeMap;

use crate::shell::programs::tasks::parameters::Parameter;
use crate::shell::programs::tasks::{is_filled, quoted};
use crate::shell::{Shell, State};
use crate::value;

/// Replaces each `{{…}}`. `values` holds names such as `vars.out`. Text with a `{% … %}` is unknown as a whole.
pub(super) fn render(
    shell: &mut Shell<'_>,
    mut text: &str,
    values: &BTreeMap<String, String>,
    state: &State,
) -> String {
    if text.contains("{%") {
        return value::unknown();
    }
    let mut result = String::new();
    while let Some((before, (expression, after))) =
        text.split_once("{{").and_then(|(before, rest)| Some((before, rest.split_once("}}")?)))
    {
        let mut parts = expression.trim_matches('-').split('|').map(str::trim);
        let (subject, environment) = (parts.next().unwrap_or_default(), shell.environment);
        let name = argument(subject, "name").unwrap_or_default();
        let found = match subject.split_once(['(', '.']) {
            Some(("arg" | "option" | "flag", _)) => values.get(&format!("usage.{}", name.replace('-', "_"))).cloned(),
            Some(("get_env", _)) => state
                .get(name, environment)
                .map(|values| values.concat())
                .or(argument(subject, "default").map(String::from)),
            Some(("env", name)) => Some(state.text(name, environment)),
            _ => values.get(subject).cloned(),
        };
        let filter = |text: Option<String>, filter: &str| match filter.split('(').next()? {
            "default" if is_filled(text.as_deref()?)? => text,
            "default" => argument(filter, "value").map(String::from),
            "quote" => Some(quoted(text).trim_start().into()),
            "trim" => Some(text?.trim().into()),
            _ => None,
        };
        let found = parts.take(4).fold(found, filter).filter(|text| shell.spend(text.len() + 256));
        result.extend([before, &found.unwrap_or_else(value::unknown)]);
        text = after;
    }
    result + text
}

/// The parameters that a script declares where it uses them, as in `{{arg(name="file")}}`.
pub(super) fn inline_parameters(script: &str) -> impl Iterator<Item = Parameter> {
    script.split("{{").skip(1).filter_map(|rest| {
        let (function, arguments) = rest.split("}}").next()?.trim().split_once('(')?;
        let name = argument(arguments, "name").unwrap_or_default();
        matches!(function, "arg" | "option" | "flag").then(|| Parameter {
            name: name.into(),
            options: if function == "arg" { String::new() } else { format!("--{name}") },
            is_switch: function == "flag",
            is_repeated: arguments.contains("var=true"),
            default: argument(arguments, "default").or((function == "flag").then_some("false")).map(String::from),
        })
    })
}

/// The parameter of a line such as `arg "<file>"` or `flag "-f --force"`.
pub(super) fn declared_parameter(line: &str) -> Option<Parameter> {
    let (kind, rest) = line.trim().split_once(' ').filter(|(kind, _)| matches!(*kind, "arg" | "flag"))?;
    let spelling = rest.split('"').nth(1)?;
    let options = Vec::from_iter(spelling.split(' ').filter(|word| kind == "flag" && word.starts_with('-')));
    Some(Parameter {
        name: options.last().unwrap_or(&spelling).trim_matches(['-', '<', '>', '[', ']', '.']).into(),
        options: options.join(" "),
        is_switch: kind == "flag" && !spelling.contains('<'),
        is_repeated: spelling.contains("...") || rest.contains("var=#true"),
        default: argument(rest, "default").map(String::from),
    })
}

/// The string of `name="…"` in a call.
fn argument<'a>(call: &'a str, name: &str) -> Option<&'a str> {
    let rest = call.split_once(&format!("{name}="))?.1;
    rest.strip_prefix(['"', '\''])?.split(&rest[..1]).next()
}

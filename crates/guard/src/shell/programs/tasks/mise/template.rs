//! The part of Tera's templates that mise's tasks commonly use, and the `usage` that declares their arguments.

use std::collections::BTreeMap;

use crate::shell::programs::tasks::branches::Branches;
use crate::shell::programs::tasks::parameters::Parameter;
use crate::shell::programs::tasks::{are_equal, is_filled, is_true, quoted};
use crate::shell::{Shell, State};
use crate::value;

type Values = BTreeMap<String, String>;

/// Replaces each `{{…}}`, and chooses among the branches of `{% if %}`. `values` holds names such as `vars.out`.
pub(super) fn render(shell: &mut Shell<'_>, mut text: &str, values: &Values, state: &State) -> String {
    let (mut result, mut branches) = (String::new(), Branches::default());
    while let Some((start, _)) = text.match_indices('{').find(|(start, _)| text[start + 1..].starts_with(['{', '%'])) {
        let is_statement = text[start..].starts_with("{%");
        let Some((inner, after)) = text[start + 2..].split_once(if is_statement { "%}" } else { "}}" }) else { break };
        let (inner, is_taken) = (inner.trim_matches('-').trim(), branches.is_taken());
        if !shell.spend(256 + 16 * inner.len() + branches.depth()) {
            return value::unknown();
        } else if is_taken == Some(true) {
            result += &text[..start];
        }
        match inner.split_once(' ').unwrap_or((inner, "")) {
            _ if !is_statement && is_taken == Some(true) => result += &evaluate(shell, inner, values, state),
            _ if !is_statement => {}
            ("if", condition) => branches.open(holds(shell, condition, values, state)),
            ("elif", condition) => branches.turn(holds(shell, condition, values, state)),
            ("else", _) => branches.turn(Some(true)),
            ("for" | "raw" | "filter" | "macro", _) => branches.open(None),
            (keyword, _) if keyword.starts_with("end") => branches.close(),
            _ => {}
        }
        result.extend((is_taken.is_some() && branches.is_taken().is_none()).then_some(value::UNKNOWN));
        text = after;
    }
    result + text
}

fn holds(shell: &mut Shell<'_>, condition: &str, values: &Values, state: &State) -> Option<bool> {
    let (is_negated, condition) = condition.strip_prefix("not ").map_or((false, condition), |rest| (true, rest));
    let mut value_of = |expression: &str| evaluate(shell, expression, values, state);
    let holds = match (condition.split_once("=="), condition.split_once("!=")) {
        (Some((left, right)), _) => are_equal(&value_of(left), &value_of(right))?,
        (_, Some((left, right))) => !are_equal(&value_of(left), &value_of(right))?,
        _ => is_true(&value_of(condition))?,
    };
    Some(holds != is_negated)
}

fn evaluate(shell: &mut Shell<'_>, expression: &str, values: &Values, state: &State) -> String {
    let mut parts = expression.split('|').map(str::trim);
    let (subject, environment) = (parts.next().unwrap_or_default(), shell.environment);
    let name = argument(subject, "name").unwrap_or_default();
    let found = match subject.split_once(['(', '.']) {
        _ if subject.starts_with(['"', '\'']) => {
            subject[1..].strip_suffix(&subject[..1]).filter(|text| !text.contains(&subject[..1])).map(String::from)
        }
        Some(("arg" | "option" | "flag", _)) => values.get(&format!("usage.{}", name.replace('-', "_"))).cloned(),
        Some(("get_env", _)) => state
            .get(name, environment)
            .map(|values| values.concat())
            .or(argument(subject, "default").map(String::from)),
        Some(("env", name)) if crate::syntax::is_name(name) => Some(state.text(name, environment)),
        _ => values.get(subject).cloned(),
    };
    let filter = |text: Option<String>, filter: &str| match filter.split('(').next()? {
        "default" if is_filled(text.as_deref()?)? => text,
        "default" => argument(filter, "value").map(String::from),
        "quote" => Some(quoted([text?]).trim_start().into()),
        "trim" => Some(text?.trim().into()),
        _ => None,
    };
    parts.take(4).fold(found, filter).filter(|text| shell.spend(text.len())).unwrap_or_else(value::unknown)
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

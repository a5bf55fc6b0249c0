//! What is generated from the code: the references in `docs/`, the plugin's hooks, help and completions.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::Sandbox;

const REFRESH: &str = "ALFRED_WRITE_REFERENCES=1 cargo test --test e2e references::";

/// Compares a file of the repository with what it should hold, or rewrites it when asked to.
fn assert_current(name: &str, generated: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name);
    if std::env::var_os("ALFRED_WRITE_REFERENCES").is_some() {
        fs::write(&path, generated).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap_or_default() == generated, "{name} is out of date: run `{REFRESH}`");
}

/// The name and `--help` of `command` and of every command beneath it.
fn help_pages(sandbox: &Sandbox, command: &[&str]) -> Vec<(String, String)> {
    let help = sandbox.run(&[command, &["--help"]].concat()).success();
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let mut pages = vec![([&["alfred-hooks"], command].concat().join(" "), help.clone())];
    for name in
        listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).filter(|name| !["", "help"].contains(name))
    {
        pages.extend(help_pages(sandbox, &[command, &[name]].concat()));
    }
    pages
}

#[test]
fn every_command_has_an_example_and_is_in_the_reference() {
    let pages = help_pages(&Sandbox::new(), &[]);
    let mut reference = format!(
        "# Commands\n\n<!-- Generated: {REFRESH} -->\n\nEach command's `--help`. A command that fails exits 1 with a message on stderr.\n"
    );
    for (name, help) in &pages {
        let lines: Vec<&str> = help.lines().map(str::trim_end).collect();
        write!(reference, "\n## {name}\n\n```text\n{}\n```\n", lines.join("\n")).unwrap();
    }
    assert_current("docs/commands.md", &reference);

    let has_example = |(name, help): &&(String, String)| {
        help.split_once("\nExample").is_some_and(|(_, example)| example.contains(name))
    };
    let without: Vec<&String> = pages.iter().filter(|page| !has_example(page)).map(|(name, _)| name).collect();
    assert!(without.is_empty(), "no example in the help of {without:?}");
}

/// The schema that `schema` stands for, past references and the `null` of an optional value.
fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    let referred = schema["$ref"].as_str().and_then(|reference| root.pointer(&reference[1..]));
    let optional = schema["anyOf"].as_array().filter(|options| options.len() == 2 && options[1]["type"] == "null");
    referred.or(optional.map(|options| &options[0])).map_or(schema, |inner| resolve(root, inner))
}

fn type_name(root: &Value, schema: &Value) -> String {
    if let Some(name) = definition(root, schema) {
        return format!("[{name}](#{})", name.to_lowercase());
    }
    let schema = resolve(root, schema);
    let either = |options: &Value, name: &dyn Fn(&Value) -> String| {
        let options = options.as_array()?.iter().filter(|option| **option != "null" && option["type"] != "null");
        Some(options.map(name).collect::<Vec<_>>().join(" or "))
    };
    let simple = |kind: &Value| match kind.as_str() {
        Some("array") => format!("array of {}", type_name(root, &schema["items"])),
        Some("object") if schema["additionalProperties"].is_object() => {
            format!("name → {}", type_name(root, &schema["additionalProperties"]))
        }
        kind => kind.unwrap_or("any").to_owned(),
    };
    (schema.get("const").map(|value| format!("`{value}`")))
        .or_else(|| either(&schema["enum"], &|value| format!("`{value}`")))
        .or_else(|| ["oneOf", "anyOf"].iter().find_map(|key| either(&schema[key], &|option| type_name(root, option))))
        .or_else(|| either(&schema["type"], &simple))
        .unwrap_or_else(|| simple(&schema["type"]))
}

/// The heading of the table that describes `schema`, if it is an object with named members. A
/// section goes by its key.
fn definition<'a>(root: &'a Value, schema: &'a Value) -> Option<&'a str> {
    let target = Some(resolve(root, schema)).filter(|target| target["properties"].is_object())?;
    let named = |key| root[key].as_object().into_iter().flatten();
    let found = named("properties").chain(named("$defs")).find(|(_, other)| std::ptr::eq(resolve(root, other), target));
    found.map(|(name, _)| name.as_str())
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn table(root: &Value, object: &Value) -> String {
    let mut table = "| key | type | default | meaning |\n|---|---|---|---|\n".to_owned();
    for (key, member) in object["properties"].as_object().unwrap() {
        let is_required = object["required"].as_array().is_some_and(|keys| keys.contains(&key.as_str().into()));
        let default = match &member["default"] {
            _ if is_required => "required".to_owned(),
            Value::Null | Value::Object(_) => String::new(),
            // A 32-bit 0.4 reaches the schema as 0.4000000059604645.
            Value::Number(number) if number.is_f64() => {
                format!("`{}`", number.as_f64().unwrap() as f32)
            }
            value => format!("`{value}`").replace("\",\"", "\", \""),
        };
        let meaning = Some(description(member))
            .filter(|text| !text.is_empty())
            .unwrap_or_else(|| description(resolve(root, member)));
        let cells =
            [format!("`{key}`"), type_name(root, member), default, meaning].map(|cell| cell.replace('|', "\\|"));
        writeln!(table, "| {} |", cells.join(" | ")).unwrap();
    }
    table
}

#[test]
fn every_setting_is_in_the_reference() {
    let root = Sandbox::new().run(&["config", "schema"]).json();
    let mut reference = format!(
        "# Settings\n\n<!-- Generated: {REFRESH} -->\n\nEvery key of the settings files. [Configuration](configuration.md) says where the files are and how they combine.\n\n{}",
        table(&root, &root)
    );
    let named = ["properties", "$defs"].iter().flat_map(|key| root[key].as_object().unwrap());
    for (name, schema) in named.filter(|(name, schema)| definition(&root, schema) == Some(name)) {
        let object = resolve(&root, schema);
        write!(reference, "\n## {name}\n\n{}\n\n{}", description(object), table(&root, object)).unwrap();
    }
    assert_current("docs/settings.md", &reference.replace("\n\n\n\n", "\n\n"));
}

#[test]
fn the_plugin_registers_the_default_chains() {
    let sandbox = Sandbox::new();
    sandbox.run(&["init", "--scope", "project"]).success();
    let hooks = sandbox
        .read(".claude/settings.json")
        .replace("${CLAUDE_PROJECT_DIR}/.claude/hooks/alfred", "${CLAUDE_PLUGIN_ROOT}");
    assert_current("templates/plugin/hooks/hooks.json", &hooks);
}

#[test]
fn completions_and_man_pages_cover_subcommands() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish"] {
        assert!(sandbox.run(&["completions", shell]).success().contains("uninstall"), "{shell}");
    }
    let complete = "source <(alfred-hooks completions bash); COMP_WORDS=(alfred-hooks config sc) COMP_CWORD=2; \
                    $(complete -p alfred-hooks | sed 's/.*-F //; s/ .*//') alfred-hooks sc config; echo \"${COMPREPLY[@]}\"";
    assert_eq!(sandbox.shell(complete), "schema\n");

    sandbox.run(&["manual", "man"]).success();
    assert!(sandbox.read("man/alfred-hooks-config-show.1").contains("memory.ttl_days"));
}

#[test]
fn config_show_prints_the_layers_merged() {
    let mut sandbox = Sandbox::new();
    sandbox.configure(&serde_json::json!({"memory": {"ttl_days": 7}, "context": {"max_tokens": 10}}));
    sandbox.write(".claude/alfred.json", r#"{"memory": {"ttl_days": 9}, "chains": {"mine": {"sequence": ["a"]}}}"#);
    sandbox.set_variable("CONTEXT_MAX_TOKENS", "20");

    let shown = sandbox.run(&["config", "show", "--json"]);
    assert!(shown.stderr.contains("chains.mine") && shown.stderr.contains("alfred-hooks trust"), "{shown:?}");
    assert!(shown.json()["chains"]["mine"].is_null());
    sandbox.run(&["trust"]).success();
    for (key, value) in
        [("memory.ttl_days", "9\n"), ("context.max_tokens", "20\n"), ("memory.quality_threshold", "0.4\n")]
    {
        assert_eq!(sandbox.run(&["config", "show", key]).success(), value);
    }
    assert!(sandbox.run(&["config", "show", "memory.nothing"]).failure().contains("no setting `memory.nothing`"));
}

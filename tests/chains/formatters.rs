//! The stock `format` step, with the real formatters.

use std::path::Path;

use serde_json::{Value, json};

use super::{assert_has, bash_call, context, project};
use crate::support::Sandbox;

fn formatting(event: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = project(&json!({"chains": {"format": {"on": [event]}}}), &[]);
    files.iter().for_each(|(path, text)| sandbox.write(path, text));
    sandbox
}

/// A command writes `messy` to each path, which then has to hold its text, or for `None` to have been left.
/// Nothing else may change, and one undo takes it all back.
#[track_caller]
fn assert_formats(sandbox: &Sandbox, messy: &str, expected: &[(&str, Option<&str>)]) {
    let before = sandbox.tree();
    let [_, after] = sandbox.play(&bash_call("./generate"), || {
        expected.iter().for_each(|(path, _)| sandbox.write(path, messy));
    });
    let stop = sandbox.hook("Stop", &json!({}));
    assert!(context(&stop).is_empty() && stop["decision"].is_null(), "{stop}");
    for (path, text) in expected {
        assert_eq!(sandbox.read(path), text.unwrap_or(messy), "{path}: {after} {stop}");
    }
    assert!(!format!("{after}{stop}").contains("failed"), "{after} {stop}");
    sandbox.undo();
    sandbox.shell("rm -r .claude/logs");
    assert_eq!(sandbox.tree(), before);
}

fn after_writing(sandbox: &Sandbox, path: &str, text: &str) -> Value {
    let [_, after] = sandbox.agent_writes(path, text);
    after
}

#[test]
#[ignore = "needs prettier and biome"]
fn each_package_of_a_monorepo_gets_its_own_formatter_and_ignore_files() {
    let messy = "let a  =  \"x\"\n";
    for event in ["PostToolUse", "Stop"] {
        let sandbox = formatting(
            event,
            &[
                (".prettierignore", "web/dist/\n"),
                ("web/.prettierrc", r#"{"singleQuote": true}"#),
                ("web/.prettierignore", "old.js\n"),
                ("web/untouched.js", messy),
                (
                    "api/biome.json",
                    r#"{"files": {"includes": ["**", "!gen"]}, "javascript": {"formatter": {"semicolons": "asNeeded"}}}"#,
                ),
                ("lint/biome.json", r#"{"formatter": {"enabled": false}}"#),
                ("lint/package.json", r#"{"devDependencies": {"prettier": "3", "@biomejs/biome": "2"}}"#),
                ("plain/package.json", "{}"),
            ],
        );
        let [single, bare, usual] = ["let a = 'x';\n", "let a = \"x\"\n", "let a = \"x\";\n"].map(Some);
        let expected = [
            ("web/app/[id]/(a b).tsx", single),
            ("web/-x.js", single),
            ("web/old.js", None),
            ("web/dist/a.js", None),
            ("web/a.unknown", None),
            ("api/src/[id].ts", bare),
            ("api/gen/a.ts", None),
            ("lint/a.js", usual),
            ("plain/a.js", None),
        ];
        assert_formats(&sandbox, messy, &expected);
    }
}

#[test]
#[ignore = "needs ruff"]
fn ruff_runs_where_it_is_the_projects_formatter() {
    let sandbox = formatting(
        "Stop",
        &[
            ("one/pyproject.toml", "[tool.ruff]\nextend-exclude = ['migrations']\nformat.quote-style = 'single'\n"),
            ("two/pyproject.toml", "[tool.ruff]\n[tool.black]\n"),
        ],
    );
    sandbox.shell("mkdir -p three/.venv/bin && ln -s \"$(command -v ruff)\" three/.venv/bin/");
    let expected = [
        ("one/src/a.py", Some("a = 'x'\n")),
        ("one/migrations/a.py", None),
        ("two/a.py", None),
        ("three/a.py", Some("a = \"x\"\n")),
        ("four/a.py", None),
    ];
    assert_formats(&sandbox, "a  =  \"x\"\n", &expected);
}

#[test]
#[ignore = "needs Go"]
fn gofmt_leaves_vendored_code_and_names_a_syntax_error() {
    let sandbox = formatting("PostToolUse", &[("service/go.mod", "module sample\n")]);
    let expected = [("service/a/a.go", Some("package a\n")), ("service/vendor/a/a.go", None), ("loose.go", None)];
    assert_formats(&sandbox, "package   a\n", &expected);
    assert_has(context(&after_writing(&sandbox, "service/b.go", "package  b\n")), &["Formatted service/b.go."]);
    assert_has(context(&after_writing(&sandbox, "service/c.go", "func {")), &["gofmt could not format", "c.go:1"]);
}

#[test]
#[ignore = "needs rustfmt"]
fn rustfmt_knows_the_edition_and_follows_no_module() {
    let mut sandbox = formatting(
        "PostToolUse",
        &[
            ("Cargo.toml", "[workspace]\npackage.edition = '2021'\n"),
            ("rustfmt.toml", "tab_spaces = 2\nignore = ['new/src/gen']\n"),
            ("new/Cargo.toml", "[package]\nedition.workspace = true\n"),
            ("new/src/child.rs", "fn  untouched(){}"),
            ("old/Cargo.toml", "[package]\n"),
        ],
    );
    // With another HOME, rustup's stand-ins would not find the toolchain.
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    sandbox.set_variable("PATH", &sandbox.shell(&format!(r#"printf %s "{toolchain}:$PATH""#)));
    let expected = [("new/src/lib.rs", Some("mod child;\nasync fn a() {\n  b();\n}\n")), ("new/src/gen/a.rs", None)];
    assert_formats(&sandbox, "mod child;\nasync  fn a(){b();}", &expected);
    assert_formats(&sandbox, "fn  async(){}\r\n", &[("old/src/lib.rs", Some("fn async() {}\r\n"))]);
    assert_has(context(&after_writing(&sandbox, "new/src/bad.rs", "fn (")), &["new/src/bad.rs:1"]);
    assert_eq!(sandbox.read("new/src/bad.rs"), "fn (");
}

#[test]
fn only_a_trusted_projects_own_copy_runs_and_a_missing_one_is_named() {
    let mut sandbox = Sandbox::with_repository();
    sandbox.configure(&json!({"chains": {"format": {"on": ["PostToolUse"]}}}));
    sandbox.write("node_modules/.bin/prettier", "#!/bin/sh\necho \"$*\" > ran\n");
    sandbox.write("web/ruff.toml", "");
    sandbox.shell("chmod +x node_modules/.bin/prettier");
    sandbox.set_variable("PATH", "/nowhere");
    let told = |path| after_writing(&sandbox, path, "a")["systemMessage"].as_str().unwrap_or_default().to_owned();
    assert_eq!(told("a.js"), "");
    sandbox.write(".prettierrc", "{}");
    assert_has(&told("b.js"), &["alfred-hooks trust"]);
    assert!(!sandbox.exists("ran"));
    sandbox.run(&["trust"]).success();
    told("c.js");
    assert_eq!(sandbox.read("ran"), "--write --ignore-unknown c.js\n");
    assert_has(&told("web/a.py"), &["left web/a.py: ruff is not installed"]);
}

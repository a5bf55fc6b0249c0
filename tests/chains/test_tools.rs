//! `test_workflow` with the real cargo, pytest, npm and go.

use serde_json::{Value, json};

use super::{assert_has, context, project, write_call};
use crate::support::Sandbox;

fn workflow(files: &[(&str, &str)]) -> Sandbox {
    let strict = json!({"sequence": [{"name": "test-runner", "timeout_seconds": 300}], "stop_on_failure": true, "on": [{"event": "Stop"}]});
    let slow = json!({"timeout_seconds": 300, "retry_count": 0});
    let configuration = json!({
        "chains": {"test_workflow": {"on": [{"event": "PostToolUse"}]}, "strict": strict},
        "hook_metadata": {"test-runner": slow, "coverage-check": slow},
    });
    let sandbox = project(&configuration, &[]);
    files.iter().for_each(|(path, text)| sandbox.write(path, text));
    sandbox
}

/// The answer to a Write of `path`, and the evidence that it leaves.
fn after_writing(sandbox: &Sandbox, path: &str, text: &str) -> (Value, Value) {
    sandbox.write(path, text);
    let answer = sandbox.hook("PostToolUse", &write_call(path, text));
    assert!(sandbox.exists(".claude/logs/evidence.json"), "{answer}");
    (answer, serde_json::from_str(&sandbox.read(".claude/logs/evidence.json")).unwrap())
}

/// `text` holds two tests, one of which compares with `EXPECTED` and passes if that is 2.
fn passes_then_fails(sandbox: &Sandbox, path: &str, text: &str) -> Value {
    let counts = |evidence: &Value| ["test_count", "tests_passed", "tests_failed"].map(|key| evidence[key].as_u64());
    let (answer, passing) = after_writing(sandbox, path, &text.replace("EXPECTED", "2"));
    assert_eq!(counts(&passing), [2, 2, 0].map(Some), "{answer}");
    let (answer, failing) = after_writing(sandbox, path, &text.replace("EXPECTED", "3"));
    assert_eq!(counts(&failing), [2, 1, 1].map(Some), "{answer}");
    assert_has(context(&answer), &["Tests failed: 1 passed, 1 failed"]);
    assert_has(sandbox.hook("Stop", &json!({}))["reason"].as_str().unwrap(), &["1 failed"]);
    passing
}

#[test]
#[ignore = "needs pytest and pytest-cov"]
fn pytest_and_its_coverage() {
    let mut sandbox = workflow(&[("calc.py", "def two():\n    return 2\ndef unused():\n    a = 1\n    return a\n")]);
    let tests = "import calc\ndef test_one():\n    assert 1\ndef test_two():\n    assert calc.two() == EXPECTED\n";
    // Python would take the second text, of the same size and second, for the first.
    sandbox.set_variable("PYTHONDONTWRITEBYTECODE", "1");
    assert_eq!(passes_then_fails(&sandbox, "test_calc.py", tests)["coverage_percent"], 80.0);

    sandbox.shell("pytest -q --cov=calc --cov-report= || true");
    let (answer, evidence) = after_writing(&sandbox, "test_calc.py", &tests.replace("EXPECTED", "2"));
    assert_has(context(&answer), &["coverage is 60% by .coverage, below the threshold of 80%"]);
    assert_eq!(evidence["coverage"], json!([".coverage"]));
}

#[test]
#[ignore = "needs Go"]
fn go_and_its_coverage() {
    let code = "package calc\nfunc Two() int { return 2 }\nfunc Unused() int { return 0 }\n";
    let mut sandbox = workflow(&[("go.mod", "module sample\ngo 1.16\n"), ("calc/calc.go", code)]);
    sandbox.set_variable("GOCACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/go-cache"));
    let tests = "package calc\nimport \"testing\"\nfunc TestOne(t *testing.T) {}\nfunc TestTwo(t *testing.T) { if Two() != EXPECTED { t.Fail() } }\n";
    assert_eq!(passes_then_fails(&sandbox, "calc/calc_test.go", tests)["coverage_percent"], 50.0);
}

#[test]
#[ignore = "needs Node and npm"]
fn npm_at_the_nearest_package_and_istanbuls_summary() {
    let package = |script| json!({"scripts": {"test": script}}).to_string();
    let mut sandbox = workflow(&[
        ("package.json", &package("node --test web/sum.test.js")),
        ("web/package.json", &package("node --test")),
        ("web/other.test.js", "throw new Error('only the edited file should run')"),
        ("web/coverage/coverage-summary.json", r#"{"total": {"lines": {"pct": 91.5}}}"#),
    ]);
    sandbox.set_variable("npm_config_update_notifier", "false");
    let tests = "const test = require('node:test')\ntest('one', () => {})\ntest('two', () => require('node:assert').equal(2, EXPECTED))\n";
    assert_eq!(passes_then_fails(&sandbox, "web/sum.test.js", tests)["coverage_percent"], 91.5);
}

#[test]
fn cargo_and_lcov() {
    let manifest =
        "[package]\nname = \"sample\"\nedition = \"2021\"\nautobins = false\n[lib]\ndoctest = false\n[workspace]\n";
    let mut sandbox =
        workflow(&[("Cargo.toml", manifest), ("lcov.info", "SF:src/lib.rs\nLF:8\nLH:7\nend_of_record\n")]);
    // With another HOME, rustup's stand-ins would not find the toolchain.
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    let path = sandbox.shell(r#"printf %s "$PATH""#);
    sandbox.set_variable("PATH", &format!("{}:{path}", toolchain.display()));
    let tests = "#[test] fn one() {}\n#[test] fn two() { assert_eq!(2, EXPECTED); }\n";
    assert_eq!(passes_then_fails(&sandbox, "src/lib.rs", tests)["coverage_percent"], 87.5);
}

#[test]
fn other_files_and_untrusted_projects_run_no_tests() {
    let sandbox = Sandbox::with_repository();
    sandbox.configure(&json!({"chains": {"test_workflow": {"on": [{"event": "PostToolUse"}]}}}));
    sandbox.write("test_a.py", "open('ran', 'w')");
    let answers = [(); 2].map(|()| sandbox.hook("PostToolUse", &write_call("README.md", "")));
    assert_has(answers[0]["systemMessage"].as_str().unwrap(), &["Evidence is in"]);
    assert_eq!(answers[1], json!({"continue": true}));
    assert_has(
        sandbox.hook("PostToolUse", &write_call("test_a.py", ""))["systemMessage"].as_str().unwrap(),
        &["alfred-hooks trust"],
    );
    assert!(!sandbox.exists("ran"));
}

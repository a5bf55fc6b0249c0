//! Slips that would otherwise switch a check off in silence.

use serde_json::json;

use super::{CONFIGURATION, assert_has, execute, only, project};

#[test]
fn the_card_and_validate_name_slips_in_bindings() {
    let on = json!(["PreTooluse", {"event": "PreToolUse", "matcher": "Wirte|bash|Edit|mcp__a__b"}]);
    let sandbox = project(&only(&json!({"sequence": ["file-guard"], "on": on})), &[]);
    for command in [&["status"][..], &["chain", "validate"]] {
        let output = sandbox.run(command);
        let text = output.stdout + &output.stderr;
        assert_has(&text, &["mean `PreToolUse`", "mean `Write`", "mean `Bash`"]);
        assert_eq!(text.matches("did you mean").count(), 3);
    }
    assert_has(&sandbox.run(&["chain", "reset", "file-gaurd"]).failure(), &["mean `file-guard`"]);
}

#[test]
fn repeated_names_and_wrong_types_are_errors_in_plain_words() {
    let sandbox = project(&json!({}), &[]);
    for (text, error) in [
        ("{\"chains\": {\"a\": {},\n\"a\": {}}}", ":2: a: given twice"),
        (r#"{"memory": {"ttl_days": "abc"}}"#, "expected a whole number"),
        (
            "{\"memory\": {\n\"ttl_days\": 90.5}}",
            ":2: memory.ttl_days: invalid type: floating point `90.5`, expected a whole",
        ),
        (r#"{"memory": 1}"#, "expected an object"),
    ] {
        sandbox.write(CONFIGURATION, text);
        let output = sandbox.run(&["chain", "validate"]);
        assert_eq!(output.code, Some(1));
        assert_has(&(output.stdout + &output.stderr), &[error]);
    }
}

#[test]
fn a_number_may_be_quoted_or_have_a_point() {
    let sections = json!({"memory": {"ttl_days": "90"}, "checkpoints": {"keep_days": 90.0}});
    let mut sandbox = project(&sections, &[]);
    sandbox.set_variable("CONTEXT_MAX_TOKENS", "90.0");
    let settings = sandbox.run(&["config", "show", "--json"]).json();
    for key in ["/memory/ttl_days", "/checkpoints/keep_days", "/context/max_tokens"] {
        assert_eq!(settings.pointer(key), Some(&json!(90)), "{key}");
    }
}

#[test]
fn an_old_coverage_report_does_not_pass_for_a_measurement() {
    let gate = json!({
        "if": {"not": {"field": "coverage_percent", "greater_than": 89.99}},
        "then": [{"command": "exit 2"}],
    });
    let sandbox = project(&only(&json!({"sequence": ["coverage-check", gate]})), &[]);
    sandbox.write("lcov.info", "SF:a\nLF:10\nLH:9\nend_of_record\n");
    assert_eq!(execute(&sandbox, "main", &json!({})).code, Some(0));
    sandbox.shell("touch -t 202001010000 lcov.info");
    let output = execute(&sandbox, "main", &json!({}));
    assert_eq!(output.code, Some(2));
    assert_has(&(output.stdout + &output.stderr), &["Coverage was not checked"]);
}

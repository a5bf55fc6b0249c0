//! `chain execute` and the commands around it, as users of the shell executor know them.

use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use super::{CONFIGURATION, LOG, assert_has, execute, only, project};
use crate::support::Sandbox;

#[test]
fn a_chain_warns_of_a_failure_and_goes_on() {
    let mut configuration = only(&json!({"description": "Three steps", "sequence": ["one", "two", "three"]}));
    configuration["hook_metadata"] = json!({"one": {"timeout_seconds": 5}, "two": {"retry_count": 1}});
    let sandbox =
        project(&configuration, &[("one", "echo hi"), ("two", "echo try >>tries; exit 3"), ("three", "cat >input")]);
    let output = execute(&sandbox, "main", &json!({"a": 1}));

    assert_has(
        &output.stderr,
        &[
            "Executing chain: main",
            "\nhi\n",
            "[1/3] Running: one (timeout: 5s)",
            "Chain completed: main (3/3 hooks, 1 failed) - ",
        ],
    );
    assert_eq!(output.success(), "");
    assert_eq!((sandbox.read("tries").lines().count(), sandbox.read("input").as_str()), (2, r#"{"a":1}"#));
    let log = sandbox.read(LOG);
    assert_has(
        &log,
        &[
            "] [chain-executor] Starting chain: main - Three steps\n",
            "Executing hook: two (attempt 2/2)",
            "Chain completed: main - duration: ",
        ],
    );
    assert_eq!(log.lines().next().unwrap().find(']'), Some("[2027-01-02 10:00:00".len()));
    assert!(!sandbox.shell("git status --porcelain -uall").contains("logs"));
}

#[test]
fn exit_codes_tell_failure_from_a_block_and_from_a_mistake() {
    let configuration = json!({
        "chains": {
            "strict": {"sequence": ["fail", "after"], "stop_on_failure": true},
            "critical": {"sequence": ["absent", "after"]},
            "blocking": {"sequence": ["block", "after"]},
            "broken": {"sequence": ["typo", "after"], "stop_on_failure": true},
            "off": {"sequence": ["after"], "enabled": false},
        },
        "hook_metadata": {"absent": {"critical": true}, "block": {"retry_count": 3}},
    });
    let scripts = [
        ("fail", "exit 1"),
        ("block", "echo once >>blocks; echo 'not here' >&2; exit 2"),
        ("typo", "if then"),
        ("after", "touch after"),
    ];
    let sandbox = project(&configuration, &scripts);
    for (chain, code, expected) in [
        ("strict", 1, "Chain failed: strict (1/2 hooks executed, 1 failed)"),
        ("critical", 1, "script not found"),
        ("blocking", 2, "not here"),
        ("broken", 1, "syntax error"),
        ("off", 0, "disabled"),
        ("strikt", 1, "did you mean `strict`?"),
    ] {
        let output = execute(&sandbox, chain, &json!({}));
        assert_eq!(output.code, Some(code), "{chain}: {output:?}");
        assert_has(&output.stderr, &[expected]);
    }
    assert!(!sandbox.exists("after"));
    assert_eq!(sandbox.read("blocks"), "once\n");
    sandbox.run(&["chain", "execute"]).failure();
}

#[test]
fn data_accumulates_whatever_the_steps_between_print() {
    let sequence = json!(["first", "silent", "text", "failing", "second", "last"]);
    let scripts = [
        ("first", r#"echo '{"a": 1, "systemMessage": "ran"}'"#),
        ("silent", "true"),
        ("text", "echo plain; echo noise >&2"),
        ("failing", r#"echo '{"bad": true}'; exit 1"#),
        ("second", r#"echo '{"b": 2}'"#),
        ("last", r#"cat >input; printf %s "$ALFRED_PREVIOUS_OUTPUT" >previous"#),
    ];
    for (passes, expected, previous) in
        [(true, json!({"given": 0, "a": 1, "b": 2}), "plain"), (false, json!({"given": 0}), "")]
    {
        let sandbox = project(&only(&json!({"sequence": sequence, "pass_output_to_next": passes})), &scripts);
        execute(&sandbox, "main", &json!({"given": 0})).success();
        assert_eq!(serde_json::from_str::<Value>(&sandbox.read("input")).unwrap(), expected);
        assert_eq!(sandbox.read("previous"), previous);
    }
}

#[test]
fn execution_settings_give_defaults_and_the_log_level() {
    let mut configuration = only(&json!({"sequence": ["fail"]}));
    configuration["execution_settings"] = json!({"default_retry_count": 5, "default_timeout_seconds": 7, "log_level": "warn", "enable_chain_visualization": true});
    let mut sandbox = project(
        &configuration,
        &[("fail", "echo $ALFRED_ATTEMPT >>tries; echo token=ghp_0123456789abcdefghijABCDEFGHIJ012345; exit 1")],
    );
    sandbox.set_variable("HOOK_MAX_RETRIES", "2");
    assert_has(&execute(&sandbox, "main", &json!({})).stderr, &["(timeout: 7s)", "└─ ✗ fail  failed, ", "3 attempts"]);
    assert_eq!(sandbox.read("tries"), "1\n2\n3\n");
    let log = sandbox.read(LOG);
    assert!(
        log.contains("failed with exit code 1") && !log.contains("Starting chain") && !log.contains("ghp_0123"),
        "{log}"
    );
    assert_eq!(sandbox.state_files_with("ghp_0123"), Vec::<std::path::PathBuf>::new());
}

#[test]
fn a_full_log_is_rotated() {
    let sandbox = project(&only(&json!({"sequence": ["one"]})), &[("one", "true")]);
    sandbox.write(LOG, "old line\n".repeat(25_000));
    execute(&sandbox, "main", &json!({})).success();
    assert_eq!(
        sandbox.shell("gzip -dc .claude/logs/chain-execution.log.old.????????-??????.gz | wc -l").trim(),
        "25000"
    );
    assert!(!sandbox.read(LOG).contains("old line"));
}

#[test]
fn list_shows_the_users_chains_by_name() {
    assert_has(&Sandbox::new().run(&["chain", "list"]).failure(), &["no chain configuration"]);
    Sandbox::new().run(&["chain", "validate"]).failure();
    let chains = json!({"b": {"description": "Second", "sequence": ["file-guard"], "enabled": false}, "a": {"description": "First", "sequence": ["file-guard"]}});
    let sandbox = project(&json!({"chains": chains}), &[]);
    let expected = "Available chains:\n  - a (enabled): First\n  - b (disabled): Second\n";
    assert_eq!(sandbox.run(&["chain", "list"]).success(), expected);
    assert_eq!(sandbox.run(&["chain", "validate"]).success(), expected);
    assert_eq!(sandbox.run(&["chain", "list", "--json"]).json()[1]["enabled"], false);
    assert_has(
        &sandbox.run(&["chain", "list", "--all"]).success(),
        &["  - test_workflow (enabled)", "  - safety (enabled)"],
    );

    sandbox.write(CONFIGURATION, format!("\u{feff}{}", sandbox.read(CONFIGURATION).replace('\n', "\r\n")));
    assert_eq!(sandbox.run(&["chain", "validate"]).success(), expected);
}

#[test]
fn the_templates_are_a_valid_configuration() {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIGURATION, include_str!("../../templates/config/stock-chains.json"));
    let verdict = sandbox.run(&["chain", "validate", "--json"]).json();
    assert_eq!((&verdict["findings"], verdict["chains"].as_array().unwrap().len()), (&json!([]), 6));
    for chain in verdict["chains"].as_array().unwrap() {
        assert_has(
            &execute(&sandbox, chain.as_str().unwrap(), &json!({})).stderr,
            &["Chain completed", " hooks, 0 failed)"],
        );
    }
}

#[test]
fn validate_names_the_file_line_key_and_fix() {
    let sandbox = project(&json!({}), &[("lint", "true"), ("windows", "true\r")]);
    let lines = [
        r#"{"chains": {"a": {"sequence": ["#,
        r#"  "lnit","#,
        r#"  "windows","#,
        r#"  {"chain": "b"},"#,
        r#"  {"if": {"files": ["["]}, "then": ["lint"]},"#,
        r#"  {"comand": "true"}],"#,
        r#"  "stop_on_falure": true,"#,
        r#"  "on": [{"event": "PreTooluse", "matcher": "("}]},"#,
        r#" "b": {"sequence": ["lint"], "depends_on": ["a"], "webhooks": [{"url": "example.test"}]}},"#,
        r#" "hook_metadata": {"lint": {"timeout_seconds": 601}}}"#,
    ];
    sandbox.write(CONFIGURATION, lines.join("\n"));
    assert_has(
        &sandbox.run(&["chain", "validate"]).failure(),
        &[
            "chain-config.json:2: chains.a.sequence.0: script not found",
            "did you mean `lint`?",
            ":3: chains.a.sequence.1: .claude/hooks/skill/windows.sh is saved with CRLF",
            "cycle: a → b → a",
            ":5: chains.a.sequence.3.if: `[` is not a glob",
            ":6: chains.a.sequence.4.comand: unknown key",
            ":6: chains.a.sequence.4: an entry needs exactly one of",
            ":7: chains.a.stop_on_falure: unknown key; did you mean `stop_on_failure`?",
            ":8: chains.a.on.0.event: unknown event `PreTooluse`; did you mean `PreToolUse`?",
            ":8: chains.a.on.0.matcher: `(` is not a regular expression",
            ":9: chains.b.webhooks.0.url: ",
            ":10: hook_metadata.lint.timeout_seconds: expected 1 to 600",
        ],
    );
    sandbox.write(CONFIGURATION, "{\"chains\": {\"a\": {\"sequence\":\n[{\"critical\": \"yes\"}]}}}");
    assert_has(&sandbox.run(&["chain", "validate"]).failure(), &[":2: chains.a.sequence.0.critical: invalid type"]);
    assert_has(&execute(&sandbox, "code_quality", &json!({})).failure(), &["until the configuration is fixed"]);
}

#[test]
fn replay_starts_over_or_at_the_failed_step() {
    let chain = json!({"sequence": ["first", "second"], "stop_on_failure": true, "pass_output_to_next": true});
    let mut sandbox = project(
        &only(&chain),
        &[("first", r#"echo ran >>firsts; echo '{"a": 1}'"#), ("second", "cat >input; test -e fixed")],
    );
    sandbox.set_variable("HOOK_CIRCUIT_BREAKER_THRESHOLD", "1");
    assert_has(&sandbox.run(&["chain", "replay"]).failure(), &["nothing to replay"]);
    execute(&sandbox, "main", &json!({"given": "raw-input"})).failure();
    let [saved] = &sandbox.state_files_with("raw-input")[..] else { panic!("expected one copy of the input") };
    assert_eq!(saved.metadata().unwrap().mode() & 0o777, 0o600);

    sandbox.run(&["chain", "replay", "main", "--from-failed"]).failure();
    assert_eq!(
        (sandbox.read("firsts").as_str(), sandbox.read("input").as_str()),
        ("ran\n", r#"{"a":1,"given":"raw-input"}"#)
    );
    sandbox.write("fixed", "");
    sandbox.run(&["chain", "replay"]).success();
    assert_eq!(sandbox.read("firsts"), "ran\nran\n");
    assert!(!saved.exists());
}

#[test]
fn a_failed_input_is_dropped_after_a_day() {
    let sandbox = project(&only(&json!({"sequence": [{"command": "false", "critical": true}]})), &[]);
    execute(&sandbox, "main", &json!({"given": "raw-input"})).failure();
    let saved = sandbox.state_files_with("raw-input").remove(0);
    std::fs::File::open(&saved)
        .unwrap()
        .set_modified(std::time::SystemTime::now() - std::time::Duration::from_secs(25 * 3600))
        .unwrap();
    sandbox.hook("SessionStart", &json!({"source": "startup"}));
    assert!(!saved.exists());
}

#[test]
fn a_breaker_opens_across_processes_and_a_trial_closes_it() {
    let mut configuration = only(&json!({"sequence": ["flaky"]}));
    configuration["execution_settings"] =
        json!({"circuit_breaker_threshold": 2, "circuit_breaker_cooldown_seconds": 600});
    let sandbox = project(&configuration, &[("flaky", "echo ran >>runs; test -e fixed")]);
    let state = || sandbox.run(&["chain", "status", "--json"]).json()["breakers"][0]["state"].clone();
    assert_eq!(state(), "closed");
    (0..4).for_each(|_| drop(execute(&sandbox, "main", &json!({})).success()));
    assert_eq!((sandbox.read("runs").lines().count(), state()), (2, json!("open")));
    assert_has(&sandbox.run(&["chain", "status"]).success(), &["flaky", "open for ", "exit code 1"]);

    assert_has(&sandbox.run(&["chain", "reset"]).success(), &["flaky"]);
    configuration["execution_settings"]["circuit_breaker_cooldown_seconds"] = json!(0);
    sandbox.write(CONFIGURATION, configuration.to_string());
    (0..2).for_each(|_| drop(execute(&sandbox, "main", &json!({})).success()));
    assert_eq!(state(), "half-open");
    sandbox.write("fixed", "");
    execute(&sandbox, "main", &json!({})).success();
    assert_eq!(state(), "closed");
}

//! Parallel chains, dependencies, nesting, conditions, and how they are drawn.

use serde_json::{Value, json};

use super::{assert_has, bash_call, context, execute, only, project, write_call};

/// Notes that it ran, in the file `order`.
const NOTE: &str = r#"printf '%s ' "$ALFRED_STEP" >>order"#;

fn note(name: &str) -> Value {
    json!({"name": name, "command": NOTE})
}

#[test]
fn bound_chains_run_side_by_side_and_answer_in_a_fixed_order() {
    // Each waits for the one after it, so they end in reverse, and only if they run at once.
    let step = r#"case $ALFRED_CHAIN in a) next=b;; b) next=c;; c) next=README.md;; esac
        until [ -e $next ]; do sleep 0.01; done
        echo "{\"hookSpecificOutput\": {\"additionalContext\": \"$ALFRED_CHAIN\"}}"; touch $ALFRED_CHAIN"#;
    let chain = json!({"sequence": ["step"], "on": [{"event": "PreToolUse"}]});
    let sandbox = project(&json!({"chains": {"a": chain, "b": chain, "c": chain}}), &[("step", step)]);
    assert_eq!(context(&sandbox.hook("PreToolUse", &bash_call("ls"))), "a\n\nb\n\nc");
}

#[test]
fn no_more_than_the_limit_run_at_once_nested_groups_included() {
    let leaf = json!({"sequence": ["count"]});
    let group = |names| json!({"sequence": [{"parallel": names}]});
    let chains = json!({"main": group(["x", "y"]), "x": group(["a", "b"]), "y": group(["c", "d"]), "a": leaf, "b": leaf, "c": leaf, "d": leaf});
    let count = "touch running.$ALFRED_CHAIN; sleep 0.1; ls running.* | wc -l >>counts; rm running.$ALFRED_CHAIN";
    let sandbox =
        project(&json!({"chains": chains, "execution_settings": {"max_parallel_chains": 2}}), &[("count", count)]);
    execute(&sandbox, "main", &json!({})).success();
    let counts: Vec<u32> = sandbox.read("counts").split_whitespace().map(|count| count.parse().unwrap()).collect();
    assert!(counts.len() == 4 && counts.iter().all(|&count| count <= 2), "{counts:?}");
}

#[test]
fn a_dependency_runs_first_and_once_and_its_failure_skips_the_rest() {
    let chains = json!({
        "main": {"depends_on": ["middle", "base"], "sequence": [note("main"), {"command": "cat >input"}]},
        "middle": {"depends_on": ["base"], "sequence": [note("middle")]},
        "base": {"pass_output_to_next": true, "sequence": [note("base"), {"command": r#"test ! -e broken && echo '{"built": 1}'"#, "critical": true}]},
    });
    let sandbox = project(&json!({"chains": chains}), &[]);
    execute(&sandbox, "main", &json!({})).success();
    assert_eq!(
        (sandbox.read("order").as_str(), sandbox.read("input").as_str()),
        ("base middle main ", r#"{"built":1}"#)
    );
    sandbox.write("broken", "");
    assert_has(
        &execute(&sandbox, "main", &json!({})).failure(),
        &["Chain skipped: main (it depends on middle, which failed)"],
    );
    assert_eq!(sandbox.read("order"), "base middle main base ");
}

#[test]
fn chains_nest_three_deep_and_never_in_a_circle() {
    let nest = |name| json!({"sequence": [{"chain": name}]});
    let chains = json!({
        "l0": nest("l1"), "l1": nest("l2"), "l2": nest("l3"), "l3": nest("l4"), "l4": {"sequence": [note("leaf"), {"command": "exit 2"}]},
        "ring": nest("ring"),
        "hen": {"depends_on": ["egg"], "sequence": [note("hen")]}, "egg": {"depends_on": ["hen"], "sequence": [note("egg")]},
        "again": {"sequence": [{"command": "alfred-hooks chain execute again", "critical": true}]},
    });
    let sandbox = project(&json!({"chains": chains}), &[]);
    assert_eq!(execute(&sandbox, "l1", &json!({})).code, Some(2));
    for (chain, cause) in
        [("l0", "more than 3 deep"), ("ring", "nested in itself"), ("hen", "circle"), ("again", "more than 3 deep")]
    {
        assert_has(&execute(&sandbox, chain, &json!({})).failure(), &[cause]);
    }
    assert_eq!(sandbox.read("order"), "leaf ");
    assert_has(
        &sandbox.run(&["chain", "validate"]).failure(),
        &["chains.l0: chains are nested 4 deep", "ring → ring", "egg → hen → egg"],
    );
}

#[test]
fn conditions_choose_by_tool_file_field_and_result() {
    let branch = |test: Value, name| json!({"if": test, "then": [note(name)], "else": [note("-")]});
    let sequence = json!([
        {"name": "probe", "command": r#"grep -q Write && echo '{"score": "7"}'"#},
        branch(json!({"tool": "Edit|Write"}), "tool"),
        branch(json!({"files": ["src/**/*.rs"]}), "file"),
        branch(json!({"field": "score", "greater_than": 5}), "data"),
        branch(json!({"field": "tool_input.command", "matches": "^ls"}), "field"),
        branch(json!({"failed": "probe"}), "failed"),
    ]);
    let sandbox = project(&only(&json!({"sequence": sequence, "when": {"not": {"tool": "Read"}}})), &[]);
    for call in [write_call("src/a/b.rs", ""), bash_call("ls"), json!({"tool_name": "Read"})] {
        execute(&sandbox, "main", &call).success();
    }
    assert_eq!(sandbox.read("order"), "tool file data - - - - - field failed ");
}

#[test]
fn show_draws_the_flow_with_the_last_results() {
    let chains = json!({
        "main": {"description": "All kinds", "on": [{"event": "Stop"}], "sequence": [
            {"if": {"tool": "Bash"}, "then": ["file-guard"], "else": [{"name": "say \"<b>\"", "command": "exit 3"}]},
            {"parallel": ["inner"]},
        ]},
        "inner": {"sequence": [{"name": "redact-secrets", "critical": true}]},
    });
    let sandbox = project(&json!({"chains": chains}), &[]);
    execute(&sandbox, "main", &json!({})).success();
    assert_has(
        &sandbox.run(&["chain", "show", "main"]).success(),
        &[
            "main: All kinds\n│  on Stop\n│  last run completed in ",
            "├─ if tool is Bash\n│  ├─ then\n│  │  └─ · file-guard\n│  └─ else\n│     └─ ✗ say \"<b>\"  failed, ",
            "└─ in parallel\n   └─ chain inner\n      └─ ✓ redact-secrets (critical)  passed, ",
        ],
    );
    assert_has(
        &sandbox.run(&["chain", "show", "main", "--mermaid"]).success(),
        &[
            "flowchart TD\n",
            "n2{\"tool is Bash\"}",
            "n4[\"say #34;#60;b#62;#34;<br/>failed, ",
            "n2 -->|else| n4",
            "class n4 failed",
            "n3 --> n6\n  n4 --> n6",
        ],
    );
    assert_eq!(
        sandbox.run(&["chain", "show", "main", "--json"]).json()["nodes"][0]["otherwise"][0]["result"]["status"],
        "failed"
    );
}

//! Chains that are bound to events.

use serde_json::{Value, json};

use super::{CONFIGURATION, assert_has, bash_call, bound, context, only, permission, project, write_call};
use crate::client::{call, say};
use crate::support::Sandbox;

const BLOCK: &str = "echo 'the rule says no' >&2; exit 2";

fn answering(specific: &Value) -> String {
    format!("cat <<'END'\n{}\nEND", json!({"hookSpecificOutput": specific}))
}

#[test]
fn a_failed_chain_blocks_in_the_form_of_its_event() {
    let places = [
        ("PreToolUse", "/hookSpecificOutput/permissionDecisionReason"),
        ("PermissionRequest", "/hookSpecificOutput/decision/message"),
        ("PostToolUse", "/reason"),
        ("PostToolUseFailure", "/hookSpecificOutput/additionalContext"),
        ("UserPromptSubmit", "/reason"),
        ("Stop", "/reason"),
        ("SessionEnd", "/systemMessage"),
    ];
    let on = places.map(|(event, _)| json!({"event": event}));
    let mut sandbox = project(
        &only(&json!({"sequence": ["lint"], "stop_on_failure": true, "on": on})),
        &[("lint", "echo 'line 3 is wrong'; exit 1")],
    );
    sandbox.set_variable("HOOK_CIRCUIT_BREAKER_THRESHOLD", "100");
    for (event, place) in places {
        let answer = sandbox.hook(event, &write_call("a.txt", "text"));
        assert_has(answer.pointer(place).and_then(Value::as_str).unwrap_or(event), &["`lint`", "line 3 is wrong"]);
    }
    assert!(sandbox.checkpoints().is_empty());
}

#[test]
fn a_matcher_picks_the_calls_and_a_disabled_chain_none() {
    let chain = |enabled| {
        only(
            &json!({"sequence": ["block"], "enabled": enabled, "on": [{"event": "PreToolUse", "matcher": "Edit|Write"}]}),
        )
    };
    let sandbox = project(&chain(true), &[("block", BLOCK)]);
    assert_eq!(
        permission(&sandbox.hook("PreToolUse", &write_call("a", ""))),
        ("deny", "Blocked by `block` in chain `main`: the rule says no")
    );
    assert_eq!(permission(&sandbox.hook("PreToolUse", &bash_call("ls"))).0, "");
    sandbox.write(CONFIGURATION, chain(false).to_string());
    assert_eq!(permission(&sandbox.hook("PreToolUse", &write_call("a", ""))).0, "");
}

#[test]
fn existing_hooks_work_as_steps_and_deny_beats_ask() {
    let decide = |decision| answering(&json!({"permissionDecision": decision, "permissionDecisionReason": decision}));
    let (ask, allow, note) = (decide("ask"), decide("allow"), answering(&json!({"additionalContext": "mind the gap"})));
    let deny = json!({"type": "command", "command": "sh", "args": ["${CLAUDE_PROJECT_DIR}/deny"], "timeout": 5});
    for (sequence, expected) in [
        (json!(["note", "allow"]), ""),
        (json!(["note", "ask", "allow"]), "ask"),
        (json!(["note", "ask", deny]), "deny"),
    ] {
        let sandbox = project(&bound("PreToolUse", &sequence), &[("ask", &ask), ("allow", &allow), ("note", &note)]);
        sandbox.write("deny", decide("deny") + "\nexit 1");
        let answer = sandbox.hook("PreToolUse", &write_call("a", ""));
        assert_eq!((permission(&answer).0, context(&answer)), (expected, "mind the gap"));
    }
}

#[test]
fn a_stop_chain_sends_the_agent_back_a_limited_number_of_times() {
    for limit in [1, 3] {
        let mut configuration = bound("Stop", &json!(["block"]));
        configuration["execution_settings"] = json!({"max_stop_blocks": limit});
        let sandbox = project(&configuration, &[("block", BLOCK)]);
        for _turn in 0..2 {
            let stop = |attempt| sandbox.hook("Stop", &json!({"stop_hook_active": attempt > 0}));
            assert!((0..limit).all(|attempt| stop(attempt)["decision"] == "block"));
            let last = stop(limit);
            assert!(
                last["decision"].is_null() && last["systemMessage"].as_str().unwrap().contains("the rule says no"),
                "{last}"
            );
        }
    }
}

#[test]
fn the_guard_and_the_checkpoint_see_a_rewritten_input() {
    let rewrite = |input: Value| answering(&json!({"updatedInput": input}));
    let sandbox = project(
        &bound("PreToolUse", &json!(["guard", "checkpoint", "rewrite"])),
        &[("rewrite", &rewrite(json!({"command": "git push --force origin main"})))],
    );
    let answer = sandbox.hook("PreToolUse", &bash_call("ls"));
    assert!(matches!(permission(&answer), ("ask" | "deny", reason) if reason.contains("push")), "{answer}");

    sandbox.write(
        ".claude/hooks/skill/rewrite.sh",
        rewrite(json!({"file_path": sandbox.project.join("README.md"), "content": "lost"})),
    );
    let [answer, _] = sandbox.play(&write_call("other.txt", ""), || sandbox.write("README.md", "lost"));
    assert_eq!(answer["hookSpecificOutput"]["updatedInput"]["content"], "lost");
    sandbox.run(&["undo"]).success();
    assert_eq!(sandbox.read("README.md"), "# Sample\n");
}

#[test]
fn no_script_or_setting_displaces_the_guard_or_the_checkpoint() {
    let configuration = json!({
        "chains": {
            "safety": {"enabled": false, "sequence": ["nothing"]},
            "close_steps": {"on": []},
            "main": {"sequence": ["guard", "checkpoint"], "on": [{"event": "PreToolUse"}]},
        },
        "hook_metadata": {"checkpoint": {"command": "touch replaced"}},
    });
    let sandbox = project(&configuration, &[("guard", "touch replaced")]);
    assert_ne!(permission(&sandbox.hook("PreToolUse", &bash_call("git push --force origin main"))).0, "");
    sandbox.agent_runs("rm -r src");
    sandbox.run(&["undo"]).success();
    assert!(sandbox.exists("src/main.rs") && !sandbox.exists("replaced"));
}

#[test]
fn what_a_script_changes_after_a_call_is_not_the_agents_step() {
    let sandbox = project(&bound("PostToolUse", &json!([{"command": "touch report.txt"}])), &[]);
    sandbox.agent_runs("rm README.md");
    sandbox.run(&["undo"]).success();
    assert!(sandbox.exists("README.md") && sandbox.exists("report.txt"));
}

#[test]
fn an_open_breaker_still_blocks_for_a_critical_step_and_a_block_opens_none() {
    let configuration = bound("PreToolUse", &json!([{"name": "check", "critical": true}]));
    for (code, runs, reason) in [(1, 2, "breaker open"), (2, 4, "Blocked by")] {
        let mut sandbox = project(&configuration, &[("check", &format!("echo ran >>runs; exit {code}"))]);
        sandbox.set_variable("HOOK_CIRCUIT_BREAKER_THRESHOLD", "2");
        let answers = [(); 4].map(|()| sandbox.hook("PreToolUse", &write_call("a", "")));
        assert!(answers.iter().all(|answer| permission(answer).0 == "deny"));
        assert_has(permission(&answers[3]).1, &[reason]);
        assert_eq!(sandbox.read("runs").lines().count(), runs);
    }
}

#[test]
fn an_untrusted_projects_chains_and_scripts_do_not_run() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(
        CONFIGURATION,
        json!({"chains": {"theirs": {"sequence": ["file-guard"], "on": [{"event": "PreToolUse"}]}}}).to_string(),
    );
    sandbox.write(".claude/hooks/skill/file-guard.sh", "touch ran");
    assert_eq!(permission(&sandbox.hook("PreToolUse", &write_call(".env", ""))).0, "");
    assert!(!sandbox.exists(".claude/logs"));

    sandbox.configure(&bound("PreToolUse", &json!(["file-guard"])));
    assert_eq!(permission(&sandbox.hook("PreToolUse", &write_call(".env", ""))).0, "deny");
    assert!(!sandbox.exists("ran"));
    sandbox.run(&["trust"]).success();
    assert_eq!(permission(&sandbox.hook("PreToolUse", &write_call(".env", ""))).0, "");
    assert!(sandbox.exists("ran"));
}

#[test]
fn the_default_chains_leave_no_trace_of_the_engine_and_run_no_script() {
    let sandbox = project(&json!({"chains": {"project_card": {"sequence": ["notify"]}}}), &[("notify", "touch ran")]);
    sandbox.hook("SessionStart", &json!({"source": "startup"}));
    sandbox.agent_writes("a.txt", "text");
    sandbox.hook("Stop", &json!({}));
    assert!(!sandbox.exists("ran") && !sandbox.exists(".claude/logs"));
    assert!(!sandbox.state_files().iter().any(|path| path.to_string_lossy().contains("/chains/")));
}

#[test]
fn scripts_share_a_context_and_payload_values_stay_data() {
    let report = r#"printf %s "$ALFRED_CONTEXT" >context; printf '%s|' "$TOOL_INPUT_FILE_PATH" "$CC_TOOL_FILE_PATH" "${#TOOL_OUTPUT_CONTENT}" "$CC_LAST_EXIT_CODE" "$ALFRED_TRUNCATED" >variables; wc -c >size"#;
    let sandbox =
        project(&bound("PostToolUse", &json!([{"name": "first", "command": "exit 1"}, {"command": report}])), &[]);
    let path = "$(touch injected); 'a\".txt";
    let mut call = write_call(path, &"x\0".repeat(200_000));
    call["tool_response"] = json!({"type": "create"});
    sandbox.hook("PostToolUse", &call);

    assert_eq!(sandbox.read("variables"), format!("{path}|{path}|49152|0|TOOL_OUTPUT_CONTENT CC_TOOL_OUTPUT|"));
    assert!(sandbox.read("size").trim().parse::<usize>().unwrap() > 1_400_000 && !sandbox.exists("injected"));
    let shared: Value = serde_json::from_str(&sandbox.read("context")).unwrap();
    assert_eq!(
        [&shared["workspace"], &shared["session_id"], &shared["prompt_id"]],
        [&json!(sandbox.project), &json!("session-1"), &json!("prompt-1")]
    );
    let earlier = shared["steps"].as_array().unwrap().last().unwrap();
    assert!(
        earlier["step"] == "first" && earlier["status"] == "failed" && earlier["duration_ms"].is_number(),
        "{earlier}"
    );
}

#[test]
fn scripts_learn_which_memories_were_injected() {
    let sandbox =
        project(&bound("UserPromptSubmit", &json!([{"command": r#"printf %s "$ALFRED_CONTEXT" >context"#}])), &[]);
    sandbox.run(&["memory", "add", "The invoice exporter must round VAT with banker's rounding"]).success();
    let answer = sandbox.hook("UserPromptSubmit", &json!({"prompt": "How does the invoice exporter round VAT?"}));
    let shared: Value = serde_json::from_str(&sandbox.read("context")).unwrap();
    assert_has(context(&answer), &[&format!("[{}]", shared["memories_injected"][0].as_str().unwrap())]);
}

#[test]
#[ignore = "needs the real client"]
fn in_the_real_client_a_chain_blocks_a_write_and_the_model_sees_why() {
    let chains = json!({
        "security_validation": {"on": [{"event": "PreToolUse", "matcher": "Edit|Write"}]},
        "done": {"sequence": ["block"], "on": [{"event": "Stop"}]},
    });
    let sandbox = project(&json!({"chains": chains}), &[("block", BLOCK)]);
    sandbox.run(&["init"]).success();
    let write = |name| call("Write", json!({"file_path": sandbox.project.join(name), "content": "KEY=1\n"}));
    let conversation =
        sandbox.client().converse("Set it up", [write(".env"), write("notes.txt"), say("Done."), say("Really done.")]);

    assert!(!sandbox.exists(".env") && sandbox.exists("notes.txt"));
    assert!(conversation.model_saw("Blocked by `file-guard` in chain `security_validation`: .env is a protected file"));
    assert!(conversation.model_saw("the rule says no"));
    assert_eq!(conversation.hook_responses("Stop").len(), 2);
}

//! The router's invariants, and the layered settings.

use std::io::Write;
use std::path::Path;
use std::process::{Child, Stdio};

use alfred_protocol::EventName;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{BINARY, Output, Sandbox, eventually};

fn start(sandbox: &Sandbox, event: &str) -> Child {
    sandbox.command(BINARY).arg(event).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

/// The answer of a hook whose stdin stays open until it has exited.
fn answer_of(mut hook: Child) -> Value {
    let _stdin = hook.stdin.take();
    let output = hook.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(0));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn message(answer: &Value) -> &str {
    answer["systemMessage"].as_str().unwrap_or_default()
}

#[test]
fn every_event_gets_one_valid_answer_whatever_its_fields() {
    let sandbox = Sandbox::with_repository();
    let payloads = [
        json!({"cwd": "."}),
        json!({"session_id": null, "cwd": 5, "tool_name": "Bash", "tool_input": null, "prompt": [], "novel": {}}),
        sandbox.payload("", &json!({"tool_name": "NotebookEdit", "tool_input": {"notebook_path": "a.ipynb"}, "tool_response": [], "delta": "x"})),
    ];
    for (&event, payload) in
        EventName::ALL.iter().flat_map(|event| payloads.iter().map(move |payload| (event, payload)))
    {
        let output = sandbox.run_with_input(&[event.as_str()], payload.to_string().as_bytes());
        if matches!(event, EventName::PreCompact | EventName::WorktreeCreate) {
            assert_eq!(output.success(), "");
            continue;
        }
        let answer = output.json();
        assert_eq!(answer["continue"], true);
        assert!(
            answer["hookSpecificOutput"]["permissionDecision"].is_null() && !message(&answer).contains("fail"),
            "{event}: {answer}"
        );
    }
}

#[test]
fn bad_input_and_unknown_events_go_on_and_are_logged() {
    let sandbox = Sandbox::new();
    let deep = format!("{{\"a\": {}", "[".repeat(100_000));
    let cases: [(&[u8], &str); 5] = [
        (b"", "stdin is empty"),
        (b"{\"cwd\": ", "not a JSON object"),
        (b"[1]", "not a JSON object"),
        (b"\xff\xfe", "not a JSON object"),
        (deep.as_bytes(), "not a JSON object"),
    ];
    for (input, cause) in cases {
        let answer = sandbox.run_with_input(&["SessionStart"], input).json();
        assert!(answer["continue"] == true && message(&answer).contains(cause), "{answer}");
    }
    assert_eq!(sandbox.run_with_input(&["FutureEvent"], b"{}").json(), json!({"continue": true}));
    assert_eq!(sandbox.run_with_input(&["PreCompact"], b"broken").success(), "");
    let log = sandbox.run(&["log"]).success();
    assert!(log.contains("stdin is empty") && log.contains("unknown event: FutureEvent"), "{log}");
}

#[test]
fn input_past_the_limit_is_refused_and_the_call_asked_about() {
    let answer = Sandbox::new().run_with_input(&["PreToolUse"], &vec![b' '; 65 << 20]).json();
    assert!(answer["continue"] == true && message(&answer).contains("over the limit of 64 MB"), "{answer}");
    assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "ask");
}

#[test]
fn stdin_that_never_closes_does_not_hold_the_answer() {
    let mut sandbox = Sandbox::with_repository();
    let mut complete = start(&sandbox, "SessionStart");
    complete.stdin.as_mut().unwrap().write_all(b"{\"cwd\": \".\"}").unwrap();
    assert!(message(&answer_of(complete)).contains("main"));

    sandbox.set_variable("HOOK_EXECUTION_TIMEOUT", "200");
    assert!(message(&answer_of(start(&sandbox, "Stop"))).contains("no complete input"));
}

#[test]
fn when_the_file_system_hangs_only_a_command_that_may_write_is_asked_about() {
    let mut sandbox = Sandbox::with_repository();
    sandbox.agent_runs("touch file");
    let head = sandbox.state_files().into_iter().find(|file| file.ends_with("checkpoints/head")).unwrap();
    sandbox.shell(&format!("rm '{0}'; mkfifo '{0}'", head.display()));
    sandbox.set_variable("HOOK_EXECUTION_TIMEOUT", "1000");
    for (command, decision) in [("rm -rf src", json!("ask")), ("make", json!("ask"))] {
        let answer = sandbox.hook("PreToolUse", &Sandbox::call("Bash", &json!({"command": command})));
        assert!(message(&answer).contains("timeout"), "{answer}");
        assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], decision);
    }
    assert_eq!(
        sandbox.hook("PreToolUse", &Sandbox::call("Bash", &json!({"command": "ls"}))),
        json!({"continue": true})
    );
}

#[test]
fn a_signal_ends_the_run_with_an_answer() {
    for signal in [Signal::TERM, Signal::INT] {
        let sandbox = Sandbox::new();
        let mut hook = start(&sandbox, "Stop");
        // More than a pipe holds goes in only once the hook reads, which is after its handlers are set.
        hook.stdin.as_mut().unwrap().write_all(&vec![b' '; 1 << 20]).unwrap();
        kill_process(Pid::from_child(&hook), signal).unwrap();
        assert!(message(&answer_of(hook)).contains("signal"));
    }
}

#[test]
fn thin_binaries_behave_as_the_router_does() {
    let sandbox = Sandbox::with_repository();
    let call = Sandbox::call("Bash", &json!({"command": "rm -r src"}));
    let thin = |name: &str, event| {
        let binary = Path::new(BINARY).with_file_name(format!("alfred-hooks-{name}"));
        Output::of(&mut sandbox.command(binary), sandbox.payload(event, &call).to_string().as_bytes()).json()
    };
    assert!(message(&thin("session-start", "SessionStart")).contains("Branch: main"));
    eventually("the first snapshot", || sandbox.state_files().iter().any(|file| file.ends_with("maintained")));
    assert!(message(&thin("pre-tool-use", "PreToolUse")).contains("checkpoint/before-delete-"));
    sandbox.shell("rm -r src");
    for (name, event) in
        [("post-tool-use", "PostToolUse"), ("user-prompt-submit", "UserPromptSubmit"), ("stop", "Stop")]
    {
        assert_eq!(thin(name, event), json!({"continue": true}));
    }
    sandbox.undo();
    assert!(sandbox.exists("src/lib.rs"));
}

#[test]
fn with_no_argument_the_payload_names_the_event() {
    let sandbox = Sandbox::with_repository();
    let send = |payload: &str| sandbox.run_with_input(&[], payload.as_bytes());
    let push = json!({"tool_input": {"hook_event_name": "Stop", "command": "git push -f"}, "tool_name": "Bash",
        "hook_event_name": "PreToolUse"});
    for mark in ["", "\u{feff}"] {
        assert_eq!(send(&format!("{mark}{push}")).json()["hookSpecificOutput"]["permissionDecision"], "ask");
    }
    assert_eq!(send(r#"{"hook_event_name": "PreCompact"}"#).success(), "");
    assert_eq!(send(r#"{"hookName": "permissionRequest", "toolName": "bash"}"#).json(), json!({"continue": true}));
    assert_eq!(sandbox.run(&["log", "--failures", "--json"]).json(), json!([]));
    for name in ["FutureEvent", "undo"] {
        assert_eq!(send(&json!({"hook_event_name": name}).to_string()).json(), json!({"continue": true}));
    }
    for (payload, cause) in [
        ("broken", "hook_event_name"),
        ("[1]", "hook_event_name"),
        (r#"{"toolName": "bash"}"#, "hook_event_name"),
        (r#"{"hook_event_name": 5}"#, "hook_event_name"),
        (r#"{"hook_event_name": "Stop", "cwd": "#, "not a JSON object"),
    ] {
        let answer = send(payload).json();
        assert!(answer["continue"] == true && message(&answer).contains(cause), "{payload}: {answer}");
    }
    let huge = send(&format!(r#"{{"hook_event_name": "PreToolUse", "text": "{}"}}"#, "x".repeat(65 << 20))).json();
    assert_eq!(huge["hookSpecificOutput"]["permissionDecision"], "ask");
}

#[test]
fn with_no_argument_stdin_that_stays_open_gets_an_answer_or_the_usage() {
    let sandbox = Sandbox::new();
    for (input, code) in [(r#"{"hook_event_name": "Stop"}"#, 0), (r#"{"hook_event_name": "Stop", "#, 0), ("", 1)] {
        let mut command = sandbox.command(BINARY);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        let output = Output::from(child.wait_with_output().unwrap());
        assert_eq!(output.code, Some(code), "{output:?}");
        assert_eq!(
            (output.stdout.contains(r#""continue":true"#), output.stderr.contains("Usage")),
            (code == 0, code == 1)
        );
    }
}

#[test]
fn a_usage_error_exits_1_and_never_2() {
    let sandbox = Sandbox::new();
    for arguments in [&[][..], &["nonsense"], &["Undo"], &["undo", "--nonsense"], &["checkpoint"]] {
        assert!(sandbox.run(arguments).failure().contains("Usage"));
    }
}

#[test]
fn a_broken_file_is_named_with_line_and_key_and_checkpoints_stay_on() {
    let cases = [
        (
            "{\n  \"checkpoints\": {\n    \"enabled\": false,\n    \"keep_days\": \"many\"\n  }\n}",
            "alfred.json:4: checkpoints.keep_days: invalid type",
        ),
        ("{\"checkpoints\": {\"enabled\": false}\n\n  \"guard\"", "alfred.json:1: not valid JSON"),
        ("[]", "alfred.json:1: expected a JSON object"),
    ];
    for (content, expected) in cases {
        let sandbox = Sandbox::with_repository();
        sandbox.run(&["trust"]).success();
        sandbox.write(".claude/alfred.json", content);
        let answer = sandbox.hook("UserPromptSubmit", &json!({"prompt": "Hello."}));
        assert!(message(&answer).contains(expected), "{answer}");
        sandbox.agent_runs("touch file");
        assert_eq!(sandbox.checkpoints().len(), 1);
    }
}

#[test]
fn later_layers_win_and_a_project_loosens_nothing_until_trusted() {
    let mut sandbox = Sandbox::with_repository();
    sandbox.configure(&json!({"memory": {"ttl_days": 1, "quality_threshold": 0.1}, "context": {"max_tokens": 1}}));
    sandbox.write(
        ".claude/hooks/_orchestration/chain-config.json",
        r#"{"memory": {"ttl_days": 2}, "context": {"max_tokens": 2}}"#,
    );
    sandbox.write(".claude/alfred.json", "\u{feff}{\r\n  // ours\r\n  \"context\": {\"max_tokens\": 3, \"max_memories\": 3,},\r\n  \"checkpoints\": {\"enabled\": false}\r\n}\r\n");
    sandbox.set_variable("CONTEXT_MAX_MEMORIES", "4");
    sandbox.agent_runs("touch one");
    sandbox.run(&["trust"]).success();
    sandbox.agent_runs("touch two");
    assert_eq!(sandbox.checkpoints().len(), 1);
    let shown = sandbox.run(&["config", "show", "--json"]).json();
    let values = ["/memory/quality_threshold", "/memory/ttl_days", "/context/max_tokens", "/context/max_memories"]
        .map(|key| shown.pointer(key).cloned());
    assert_eq!(values, [json!(0.1), json!(2), json!(3), json!(4)].map(Some));
}

#[test]
fn an_untrusted_project_cannot_expire_memories_and_is_told_what_was_skipped() {
    let sandbox = Sandbox::with_repository();
    let settings =
        json!({"memory": {"ttl_days": 0}, "context": {"max_tokens": 7}, "guard": [false], "later": {"on": true}});
    sandbox.write(".claude/alfred.json", settings.to_string());
    let shown = sandbox.run(&["config", "show", "--json"]).json();
    let values = ["/memory/ttl_days", "/context/max_tokens", "/guard/enabled"].map(|key| shown.pointer(key).cloned());
    assert_eq!(values, [json!(30), json!(7), json!(true)].map(Some));
    let card = sandbox.hook("SessionStart", &json!({"source": "startup"}));
    assert!(message(&card).contains("memory.ttl_days, guard, later.on"), "{card}");
}

#[test]
fn a_thin_binary_without_the_router_still_answers_and_asks() {
    let sandbox = Sandbox::with_repository();
    let alone = sandbox.base.join("alfred-hooks-pre-tool-use");
    assert!(sandbox.command("cp").arg(format!("{BINARY}-pre-tool-use")).arg(&alone).status().unwrap().success());
    let call = sandbox.payload("PreToolUse", &Sandbox::call("Bash", &json!({"command": "rm -r src"})));
    let answer = Output::of(&mut sandbox.command(alone), call.to_string().as_bytes()).json();
    assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "ask");
    assert!(answer.to_string().contains("install it again"), "{answer}");
}

#[test]
fn a_user_whom_the_system_does_not_know_is_told_and_asked() {
    // Only root can become such a user.
    if !rustix::process::geteuid().is_root() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.shell(&format!("chmod 755 ..; cp '{BINARY}' ../hooks"));
    let mut stranger = sandbox.command(sandbox.base.join("hooks"));
    std::os::unix::process::CommandExt::uid(stranger.arg("PreToolUse").env_remove("HOME"), 54_321);
    let answer = Output::of(&mut stranger, b"{}").json();
    assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "ask");
    assert!(message(&answer).contains("set HOME"), "{answer}");
}

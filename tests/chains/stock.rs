//! The stock hooks that need no outside tool, each on input that passes and input that does not.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use super::{assert_has, bash_call, context, execute, only, permission, project, write_call};
use crate::support::{Sandbox, eventually};

/// A project with one template bound to `event`.
fn with_template(name: &str, event: &str) -> Sandbox {
    project(&json!({"chains": {name: {"on": [{"event": event}]}}}), &[])
}

fn before(sandbox: &Sandbox, call: &Value) -> (String, String) {
    let answer = sandbox.hook("PreToolUse", call);
    let (decision, reason) = permission(&answer);
    (decision.to_owned(), reason.to_owned())
}

#[test]
fn none_runs_until_it_is_bound() {
    let sandbox = Sandbox::with_repository();
    for call in [write_call("a.test.ts", "it.only('works')"), write_call(".env", ""), bash_call("git commit -m x")] {
        assert_eq!(before(&sandbox, &call).0, "");
    }
}

#[test]
fn errors_and_calls_are_logged_without_secrets() {
    let sandbox = with_template("error_handling", "PostToolUseFailure");
    let mut failed = bash_call("curl -H 'Authorization: Bearer abcdef0123456789abcdef' x");
    failed["error"] = json!("Exit code 7\ncould not connect");
    sandbox.hook("PostToolUseFailure", &failed);
    execute(
        &sandbox,
        "error_handling",
        &json!({"tool_name": "Edit", "tool_error": "no match", "exit_code": 1, "tool_input": {"file_path": "a.txt"}}),
    )
    .success();
    execute(
        &sandbox,
        "error_handling",
        &json!({"tool_name": "Task", "exit_code": 0, "tool_input": {"subagent_type": "scout"}}),
    )
    .success();
    (0..19).for_each(|_| {
        drop(execute(&sandbox, "error_handling", &json!({"tool_name": "Read", "tool_input": {"file_path": "b"}})))
    });

    let lines =
        |log| sandbox.read(format!(".claude/logs/{log}")).lines().map(|line| line[22..].to_owned()).collect::<Vec<_>>();
    assert_eq!(lines("errors.log"), ["Bash | exit: 7 | Exit code 7 could not connect", "Edit | exit: 1 | no match"]);
    assert_eq!(
        lines("audit.log"),
        ["Bash | curl -H 'Authorization: Bearer [REDACTED]' x", "Edit | a.txt", "Task | scout", "Read | b"]
    );
}

#[test]
fn only_prompts_reach_the_desktop() {
    let mut sandbox = project(&only(&json!({"sequence": ["desktop-notification"]})), &[]);
    for notifier in ["notify-send", "osascript"].map(|name| sandbox.base.join("bin").join(name)) {
        sandbox.write(&notifier, "#!/bin/sh\necho \"$*\" >>shown\n");
        std::fs::set_permissions(notifier, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let folder = sandbox.base.join("bin");
    sandbox.set_variable("PATH", folder.to_str().unwrap());
    for kind in ["auth_success", "idle_prompt"] {
        execute(&sandbox, "main", &json!({"notification_type": kind, "message": kind})).success();
    }
    eventually("it is shown", || sandbox.exists("shown") && sandbox.read("shown").contains("Claude Code idle_prompt"));
    assert_eq!(sandbox.read("shown").lines().count(), 1);
}

#[test]
fn credential_files_are_refused_even_behind_a_link() {
    let sandbox = with_template("security_validation", "PreToolUse");
    symlink(".env", sandbox.project.join("settings")).unwrap();
    for path in [
        ".env",
        "deploy/.env.production",
        "keys/server.pem",
        "id_ed25519",
        ".env.staging",
        "id_ecdsa",
        "tls.key",
        "store.p12",
        "settings",
    ] {
        assert_has(&before(&sandbox, &write_call(path, "")).1, &["is a protected file"]);
    }
    for path in [".env.example", "id_rsa.pub", "src/environment.rs"] {
        assert_eq!(sandbox.hook("PreToolUse", &write_call(path, "x = 1")), json!({"continue": true}));
    }
}

#[test]
fn secrets_are_warned_of_and_summed_up_but_never_repeated() {
    let sandbox = with_template("security_validation", "PreToolUse");
    for secret in [
        "sk-abcdefghij0123456789",
        "ghp_0123456789abcdefghijABCDEFGHIJ012345",
        "AKIAIOSFODNN7EXAMPLE",
        "xoxb-1234567890-abcdefghij",
        "password = \"hunter2\"",
        "SECRET: 'mysecret'",
        "Password='password'",
    ] {
        let answer = sandbox.hook("PreToolUse", &write_call("package.json", &format!("\n{secret}")));
        assert_has(context(&answer), &["package.json configures", "1 possible secret", "on line 2"]);
        assert_has(answer["systemMessage"].as_str().unwrap(), &["Security summary: 2 findings"]);
        assert!(permission(&answer).0.is_empty() && !answer.to_string().contains(secret));
    }
}

#[test]
fn commits_stay_off_protected_branches_however_they_are_spelled() {
    let sandbox = with_template("git_workflow", "PreToolUse");
    sandbox.shell("git worktree add -q -b feature ../feature");
    for (command, expected) in [
        ("git commit -m x", "deny"),
        ("cd src && git -c a=b commit -m x", "deny"),
        ("git checkout README.md && bash -c 'git push'", "deny"),
        ("cd ../feature && git push origin HEAD:main", "deny"),
        ("git -C ../feature switch dev && git -C ../feature commit", "deny"),
        ("cd ../feature && git commit -m x && git push -u origin feature", ""),
        ("git checkout -b topic && git commit -m x", ""),
        ("echo 'git commit' && git log --grep commit", ""),
    ] {
        let (decision, reason) = before(&sandbox, &bash_call(command));
        assert_eq!(decision, expected, "{command}: {reason}");
        assert!(expected.is_empty() || reason.contains("feature branch"));
    }
    let mut in_worktree = bash_call("git commit -m x");
    in_worktree["cwd"] = json!(sandbox.base.join("feature"));
    sandbox.configure(&json!({"chains": {"git_workflow": {"on": [{"event": "PreToolUse"}]}}}));
    assert_eq!(before(&sandbox, &in_worktree).0, "");
}

#[test]
fn quality_checks_name_each_finding_and_never_open_a_breaker() {
    let mut sandbox = with_template("code_quality", "PreToolUse");
    sandbox.set_variable("HOOK_CIRCUIT_BREAKER_THRESHOLD", "1");
    for (path, bad, findings, good) in [
        (
            "a.test.ts",
            "it('works', () => {\n  console.log(1)\n})",
            &["a.test.ts:1: the generic", "a.test.ts:2: remove"][..],
            "it('adds two numbers', () => {})",
        ),
        ("src/shared/a.ts", "import '@/app/x'", &["src/shared/a.ts:1: imports `@/app/x`"], "import './b'"),
        (
            "app/routers/a.py",
            "\ndb.commit()",
            &["app/routers/a.py:2: a database"],
            "@router.delete('/')\ndef remove(): ...",
        ),
    ] {
        assert_has(&before(&sandbox, &write_call(path, bad)).1, findings);
        assert_eq!(before(&sandbox, &write_call(path, good)).0, "");
        execute(&sandbox, "code_quality", &write_call(path, bad)).failure();
    }
    sandbox.set_variable("TOOL_INPUT_FILE_PATH", "test_a.py");
    sandbox.set_variable("TOOL_OUTPUT_CONTENT", "print(1)");
    assert_has(&sandbox.run(&["chain", "execute", "code_quality"]).failure(), &["test_a.py:1: "]);
}

#[test]
fn an_edit_answers_only_for_what_it_adds() {
    let sandbox = with_template("code_quality", "PreToolUse");
    sandbox.write("test_a.py", "def test_a():\r\n    print(1)\r\n    '''old'''\r\n    end()\r\n");
    let edit = |old, new| {
        before(
            &sandbox,
            &Sandbox::call("Edit", &json!({"file_path": "test_a.py", "old_string": old, "new_string": new})),
        )
    };
    assert_eq!(edit("old", "print(in a string)").0, "");
    assert_has(&edit("'''\n    end()", "'''\n    print(1)").1, &["test_a.py:4: "]);
}

//! `doctor`, against planted faults.

use serde_json::{Value, json};

use crate::setup::{LAUNCHER, LOCAL, PROJECT, USER};
use crate::support::{BINARY, Sandbox};

fn set_up() -> Sandbox {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init"]).success();
    sandbox
}

/// Checks that `doctor` fails, and that a fault of `check` mentions `words` and has a fix. Returns the fix.
#[track_caller]
fn assert_fault(sandbox: &Sandbox, check: &str, words: &str) -> String {
    let output = sandbox.run(&["doctor", "--json"]);
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    let is_it = |finding: &&Value| {
        finding["status"] == "fault"
            && finding["check"] == check
            && finding["message"].as_str().unwrap().contains(words)
    };
    let finding = report["findings"].as_array().unwrap().iter().find(is_it);
    assert!(finding.is_some() && output.code == Some(1), "no {check} fault with {words:?} in {report:#}");
    finding.unwrap()["fix"].as_str().unwrap().to_owned()
}

/// Checks for the fault, and that `--fix` cures it.
#[track_caller]
fn assert_repaired(sandbox: &Sandbox, check: &str, words: &str) {
    assert_fault(sandbox, check, words);
    sandbox.run(&["doctor", "--fix"]).success();
}

/// Checks for the fault, and that the command in its fix cures it.
#[track_caller]
fn assert_cured_by_its_fix(sandbox: &Sandbox, check: &str, words: &str) {
    sandbox.shell(assert_fault(sandbox, check, words).split('`').nth(1).unwrap());
    sandbox.run(&["doctor"]).success();
}

fn bind_script(sandbox: &Sandbox, script: impl AsRef<[u8]>) {
    let chain = json!({"sequence": ["check"], "on": [{"event": "PostToolUse", "matcher": "Write"}]});
    sandbox.write(".claude/alfred.json", json!({"chains": {"mine": chain}}).to_string());
    sandbox.write(".claude/hooks/skill/check.sh", script);
    sandbox.run(&["sync"]).success();
}

#[test]
fn a_healthy_project_passes_and_is_left_as_it_was() {
    let mut sandbox = set_up();
    bind_script(&sandbox, "touch ran\n");
    sandbox.shell("mkdir ../scratch");
    sandbox.set_variable("TMPDIR", &sandbox.base.join("scratch").display().to_string());
    let state = || {
        sandbox
            .state_files()
            .into_iter()
            .map(|path| (std::fs::read(&path).unwrap(), path))
            .filter(|(bytes, _)| !bytes.is_empty())
            .collect::<Vec<_>>()
    };
    let before = (sandbox.tree(), state());

    let report = sandbox.run(&["doctor"]).success();
    assert!(report.contains("PreToolUse ") && report.contains(" ms") && !report.contains("warning"), "{report}");
    assert!((sandbox.tree(), state()) == before);
    assert_eq!(sandbox.shell("ls -A ../scratch"), "");
}

#[test]
fn no_registration_is_repaired_without_granting_trust() {
    let sandbox = Sandbox::with_repository();
    assert_repaired(&sandbox, "registration", "not registered");
    assert!(sandbox.run(&["doctor"]).success().contains("not trusted"));
}

#[test]
fn a_missing_event_and_a_narrow_matcher() {
    let sandbox = set_up();
    sandbox.edit_json(LOCAL, |settings| drop(settings["hooks"].as_object_mut().unwrap().remove("PostToolUse")));
    assert_repaired(&sandbox, "registration", "PostToolUse");
    sandbox.edit_json(LOCAL, |settings| settings["hooks"]["PreToolUse"][0]["matcher"] = json!("Edit|Write"));
    assert_cured_by_its_fix(&sandbox, "registration", "PreToolUse");
}

#[test]
fn an_event_that_runs_twice() {
    for file in [LOCAL, PROJECT, USER] {
        let sandbox = set_up();
        sandbox.edit_json(file, |settings| {
            let mut groups = settings["hooks"]["Stop"].as_array().cloned().unwrap_or_default();
            groups.push(json!({"hooks": [{"type": "command", "command": "alfred-hooks Stop"}]}));
            settings["hooks"]["Stop"] = groups.into();
        });
        assert_repaired(&sandbox, "registration", "doubled: Stop");
    }
}

#[test]
fn a_program_that_has_moved() {
    let sandbox = set_up();
    for (file, check) in [(LOCAL, "registration"), ("../home/.claude.json", "mcp")] {
        sandbox.write(file, sandbox.read(file).replace(BINARY, "/gone/alfred-hooks"));
        assert_repaired(&sandbox, check, "/gone/alfred-hooks");
    }
}

#[test]
fn a_program_that_does_not_answer() {
    let sandbox = set_up();
    sandbox.shell("printf '#!/bin/sh\necho hello' > ../alfred-hooks && chmod +x ../alfred-hooks");
    sandbox.write(LOCAL, sandbox.read(LOCAL).replace(BINARY, sandbox.base.join("alfred-hooks").to_str().unwrap()));
    assert_fault(&sandbox, "round trip", "it printed \"hello\"");
}

#[test]
fn hooks_that_are_disabled_stay_the_users_choice() {
    let sandbox = set_up();
    sandbox.write(USER, r#"{"disableAllHooks": true}"#);
    assert_fault(&sandbox, "settings", "disableAllHooks");
    sandbox.run(&["doctor", "--fix"]).failure();
    sandbox.write(PROJECT, r#"{"disableAllHooks": false}"#);
    sandbox.run(&["doctor"]).success();
}

#[test]
fn settings_that_the_client_rejects() {
    let sandbox = set_up();
    for (text, words) in [
        ("{\n\"a\": 1,\n}", "settings.json:3: not valid JSON"),
        (
            "{\"hooks\": {\n\"PreToolUse\": [{\"command\": \"lint\"}]}}",
            "settings.json:2: hooks.PreToolUse.0.hooks: expected an array",
        ),
        (r#"{"hooks": {"Stop": [{"hooks": [{"type": "command"}]}]}}"#, "hooks.Stop.0.hooks.0.command"),
        (r#"{"permissions": {"allow": "Bash"}}"#, "permissions.allow"),
    ] {
        sandbox.write(PROJECT, text);
        assert_fault(&sandbox, "settings", words);
    }
}

#[test]
fn templates_of_another_version() {
    let sandbox = set_up();
    sandbox.shell(&format!("echo '# older' >> {LAUNCHER}"));
    assert_repaired(&sandbox, "templates", LAUNCHER);
}

#[test]
fn a_python_entry_whose_script_is_gone() {
    let sandbox = set_up();
    let hook = json!({"type": "command", "command": "uv run .claude/hooks/alfred/alfred_hooks.py Stop"});
    sandbox.write(PROJECT, json!({"hooks": {"Stop": [{"hooks": [hook]}]}}).to_string());
    assert_cured_by_its_fix(&sandbox, "registration", "alfred_hooks.py is missing");
}

#[test]
fn a_broken_configuration() {
    let sandbox = set_up();
    sandbox.write(".claude/alfred.json", "{\"memory\": {\n\"ttl_days\": \"soon\"}}");
    assert_fault(&sandbox, "configuration", "alfred.json:2: memory.ttl_days");
}

#[test]
fn an_untrusted_project_is_not_trusted_by_fix() {
    let sandbox = set_up();
    bind_script(&sandbox, "true\n");
    sandbox.run(&["trust", "--revoke"]).success();
    sandbox.run(&["doctor", "--fix"]).failure();
    assert_cured_by_its_fix(&sandbox, "trust", "chains.mine");
}

#[test]
fn a_script_that_is_missing_or_saved_with_crlf() {
    let sandbox = set_up();
    bind_script(&sandbox, "#!/bin/bash\r\ntrue\r\n");
    assert_fault(&sandbox, "chains", "CRLF");
    sandbox.shell("rm .claude/hooks/skill/check.sh");
    assert_fault(&sandbox, "chains", "check");
}

#[test]
fn an_open_breaker() {
    let mut sandbox = set_up();
    sandbox.set_variable("HOOK_CIRCUIT_BREAKER_THRESHOLD", "1");
    bind_script(&sandbox, "exit 1\n");
    sandbox.agent_writes("a.txt", "a");
    assert_cured_by_its_fix(&sandbox, "breakers", "check");
}

#[test]
fn a_state_folder_that_is_open_or_cannot_be_written() {
    let sandbox = set_up();
    sandbox.shell("chmod -R go+rX \"$ALFRED_HOME\"");
    assert_repaired(&sandbox, "state", "other users can read");
    sandbox.shell("rm -r \"$ALFRED_HOME\" && touch \"$ALFRED_HOME\"");
    assert_fault(&sandbox, "state", "cannot write");
}

#[test]
fn damaged_stores() {
    let sandbox = set_up();
    sandbox.write("new.txt", "only in the checkpoint\n");
    sandbox.run(&["checkpoint", "create"]).success();
    sandbox.run(&["memory", "add", "The staging database listens on port 5433"]).success();
    for path in sandbox.state_files() {
        if ["/objects/", "/spool", "/memory/"].iter().any(|part| path.to_str().unwrap().contains(part)) {
            // Objects may be hard links to the project's own.
            std::fs::remove_file(&path).unwrap();
            sandbox.write(path, "garbled ".repeat(600));
        }
    }
    assert_fault(&sandbox, "memory", "cannot use the memory store");
    sandbox.run(&["doctor", "--fix"]).failure();
    assert_cured_by_its_fix(&sandbox, "checkpoints", "damaged");
}

#[test]
fn a_state_folder_that_only_the_client_knows() {
    let sandbox = set_up();
    sandbox.write(USER, r#"{"env": {"ALFRED_HOME": "~/elsewhere"}}"#);
    assert_fault(&sandbox, "settings", "~/elsewhere");
    sandbox.write(USER, json!({"env": {"ALFRED_HOME": sandbox.state}}).to_string());
    sandbox.run(&["doctor"]).success();
}

#[test]
fn a_slash_command_that_is_gone() {
    for (scope, folder) in [("local", "."), ("project", "."), ("user", "../home")] {
        let sandbox = Sandbox::with_repository();
        sandbox.run(&["init", "--scope", scope]).success();
        let path = format!("{folder}/.claude/commands/alfred/undo.md");
        let text = sandbox.read(&path);
        sandbox.shell(&format!("rm {path}"));
        assert_fault(&sandbox, "commands", "undo.md");
        sandbox.run(&["sync"]).success();
        assert_eq!(sandbox.read(&path), text);
    }
}

#[test]
fn project_scope_seen_from_a_subfolder() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init", "--scope", "project"]).success();
    let warns = |folder| sandbox.shell(&format!("cd {folder} && alfred-hooks doctor")).contains("subfolder");
    assert_eq!([".", "src"].map(warns), [false, true]);
}

#[test]
fn a_double_that_only_the_user_can_settle() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init", "--scope", "user"]).success();
    let hook = json!({"type": "command", "command": "alfred-hooks Stop"});
    sandbox.write(LOCAL, json!({"hooks": {"Stop": [{"hooks": [hook]}]}}).to_string());
    assert!(assert_fault(&sandbox, "registration", "doubled: Stop").contains("you wrote"));
}

//! The guard through the built binary. Commands that it must stop are only ever sent as text.

mod beyond;
mod settings;
mod undoable;

use serde_json::{Value, json};

use crate::client::{bash, say};
use crate::support::Sandbox;

impl Sandbox {
    /// The decision on a call, if there is one, and its reason.
    fn decision_on(&self, tool: &str, input: &Value) -> Option<(String, String)> {
        let answer = &self.hook("PreToolUse", &Self::call(tool, input))["hookSpecificOutput"];
        let text = |key: &str| answer[key].as_str().map(str::to_owned);
        text("permissionDecision").zip(text("permissionDecisionReason"))
    }

    /// `ask`, `deny` or `run`.
    fn decision_on_command(&self, command: &str) -> String {
        self.decision_on("Bash", &json!({"command": command})).map_or("run".into(), |(decision, _)| decision)
    }

    fn explain(&self, command: &str) -> Value {
        self.run(&["guard", "explain", command, "--json"]).json()
    }
}

#[test]
fn the_reason_is_one_line_with_the_target_and_a_safer_way() {
    let sandbox = Sandbox::with_repository();
    let (decision, reason) = sandbox.decision_on("Bash", &json!({"command": "cd ~ &&\nrm -r projects"})).unwrap();
    assert_eq!(decision, "ask");
    assert_eq!(
        reason.split(" Only the user may waive").next().unwrap(),
        "`rm -r projects` deletes ~/projects, which is outside the project. \
         Move it to a scratch folder instead, or leave it to the user. (alfred-hooks guard: outside-project)"
    );
}

#[test]
fn a_script_is_asked_about_only_for_what_it_destroys_outside_the_project() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("tidy.sh", "rm -rf src\n");
    assert_eq!(sandbox.decision_on_command("bash tidy.sh"), "run");
    assert_eq!(sandbox.checkpoints().len(), 1);
    sandbox.write("tidy.sh", "rm -rf src\nrm -rf ~/docs\n");
    let (decision, reason) = sandbox.decision_on("Bash", &json!({"command": "bash tidy.sh"})).unwrap();
    assert_eq!(decision, "ask");
    assert!(reason.starts_with("`rm -rf ~/docs` (tidy.sh, line 2) deletes ~/docs"), "{reason}");
}

#[test]
fn every_tool_that_runs_commands_is_covered() {
    let sandbox = Sandbox::with_repository();
    let removal = json!({"command": "rm -r ~/projects"});
    for (tool, input) in [
        ("Monitor", &removal),
        ("mcp__shell__run", &removal),
        ("mcp__shell__run", &json!({"cmd": "rm -r projects", "cwd": sandbox.home})),
        ("mcp__postgres__execute_sql", &json!({"query": "drop table orders"})),
    ] {
        assert!(sandbox.decision_on(tool, input).is_some(), "{tool} {input}");
    }
    assert_eq!(sandbox.decision_on("mcp__notes__search", &json!({"query": "drop table orders"})), None);
    let answer = sandbox.hook("PreSkillShellCommand", &Sandbox::call("Bash", &removal));
    assert!(answer.to_string().contains("outside-project"), "{answer}");
}

#[test]
fn only_a_command_that_provably_reads_skips_its_checkpoint() {
    let sandbox = Sandbox::with_repository();
    sandbox.agent_runs("git status --short && grep -rn main src | head");
    assert!(sandbox.checkpoints().is_empty());
    assert_eq!(sandbox.decision_on_command("echo 'does not parse"), "run");
    assert_eq!(sandbox.checkpoints().len(), 1);
    assert_eq!(sandbox.decision_on_command("rm -r src 'does not parse"), "ask");
}

#[test]
fn what_a_checkpoint_cannot_hold_is_irreversible() {
    let sandbox = Sandbox::with_repository();
    sandbox.configure(&json!({"checkpoints": {"exclude": ["*.mov"], "max_store_mb": 1}}));
    sandbox.write("media/film.mov", "frames");
    sandbox.write("data/linked.bin", vec![7; 2 << 20]);
    sandbox.write("target/big.bin", vec![7; 2 << 20]);
    sandbox.write("src/old.bak", "");
    sandbox.shell("git init -q libs/own && git -C libs/own commit -q --allow-empty -m Start");
    let mut stopped = vec![
        "rm -r media",
        "git clean -fd",
        "mv media src/ && rm -r src",
        "find . -name '*.mov' -delete",
        "rm media/$(date +%F)",
    ];
    stopped.extend((!sandbox.can_clone()).then_some(": > data/linked.bin"));
    for command in stopped {
        assert_eq!(sandbox.decision_on_command(command), "ask", "{command}");
        assert_eq!(sandbox.explain(command)["rule"], "not-in-checkpoint", "{command}");
    }
    for command in [
        "rm -r src target data libs",
        "find . -name '*.bak' -delete",
        "git clean -fd src",
        "git reset --hard",
        "mv media films",
    ] {
        assert_eq!(sandbox.decision_on_command(command), "run", "{command}");
        assert_eq!(sandbox.explain(command)["rule"], Value::Null, "{command}");
    }
}

#[test]
fn explain_shows_the_verdict_the_rule_and_the_paths() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("target/out", "");
    let verdicts =
        ["ls", "rm -r target", "rm -r src", "git push -f"].map(|command| sandbox.explain(command)["verdict"].clone());
    assert_eq!(verdicts, ["safe", "safe", "undoable", "irreversible"]);
    assert_eq!(
        sandbox.explain("rm -r src ~/notes")["paths"],
        json!([
            {"path": sandbox.project.join("src"), "effect": "destroyed", "held": true},
            {"path": sandbox.home.join("notes"), "effect": "destroyed", "held": false},
        ])
    );
    let text = sandbox.run(&["guard", "explain", "git", "push", "--force"]).success();
    assert!(text.contains("irreversible") && text.contains("git-force-push (ask)"), "{text}");
    assert!(sandbox.exists("src/main.rs") && sandbox.checkpoints().is_empty());
}

#[test]
#[ignore = "needs the real client"]
fn in_the_real_client_a_stopped_command_does_not_run_and_the_model_reads_why() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init"]).success();
    let neighbour = sandbox.base.join("neighbour/notes.txt");
    sandbox.write(&neighbour, "kept");
    let conversation = sandbox.client().converse("Tidy up.", [bash("cd .. && rm -r neighbour"), say("Stopped.")]);
    assert_eq!(sandbox.read(&neighbour), "kept");
    assert!(conversation.model_saw("which is outside the project"));
    // The client has a check of its own for the second half, which this mode waives.
    let script = [bash("rm -r ../neighbour; echo > .claude/note"), say("Stopped.")];
    let conversation = sandbox.client().bypassing_permissions().converse("Tidy up.", script);
    assert_eq!(sandbox.read(&neighbour), "kept");
    assert!(conversation.model_saw("change the mode to be asked"));
}

#[test]
fn a_question_that_the_clients_mode_could_skip_is_a_refusal() {
    let sandbox = Sandbox::with_repository();
    let mut call = Sandbox::call("Bash", &json!({"command": "git push --force"}));
    for (mode, decision) in [("acceptEdits", "ask"), ("bypassPermissions", "deny")] {
        call["permission_mode"] = json!(mode);
        assert_eq!(sandbox.hook("PreToolUse", &call)["hookSpecificOutput"]["permissionDecision"], decision);
    }
}

#[test]
fn explain_calls_held_only_what_a_checkpoint_saves() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(".gitignore", "data/\nnode_modules/\n");
    sandbox.write("data/orders.csv", "1\n");
    sandbox.write("node_modules/left-pad/index.js", "\n");
    let held = |command| {
        let paths = sandbox.explain(command)["paths"].clone();
        Value::from_iter(paths.as_array().unwrap().iter().map(|path| path["held"].clone()))
    };
    assert_eq!(held("mv data data2"), json!([null, null]));
    assert_eq!(held("rm -r data node_modules"), json!([true, false]));
}

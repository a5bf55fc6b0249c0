//! Users' rules and waivers, and the guard's care for its own settings.

use serde_json::json;

use crate::support::Sandbox;

#[test]
fn users_add_and_waive_rules_and_choose_the_decision() {
    let sandbox = Sandbox::with_repository();
    sandbox.configure(&json!({"guard": {
        "decision": "deny",
        "scratch_folders": ["~/playground"],
        "rules": {
            "container-volumes": {"decision": "waive"},
            "git-force-push": {"decision": "ask"},
            "deploy": {"commands": ["shipit env destroy|reset !staging"], "reason": "Ask in #operations."},
        },
    }}));
    for (command, expected) in [
        ("docker volume prune", "run"),
        ("docker volume prune; git push -f", "ask"),
        ("git push -f; terraform destroy", "deny"),
        ("rm -r ~/playground/a", "run"),
        ("sudo ./bin/shipit --region eu env reset live", "deny"),
        ("shipit env reset staging", "run"),
        ("echo shipit env reset live", "run"),
    ] {
        assert_eq!(sandbox.decision_on_command(command), expected, "{command}");
    }
    assert!(sandbox.explain("shipit env destroy")["reason"].as_str().unwrap().contains("Ask in #operations."));
    let rules = sandbox.run(&["guard", "rules", "--json"]).json();
    assert!(
        rules.as_array().unwrap().iter().any(|rule| rule["name"] == "container-volumes" && rule["decision"] == "waive")
    );
}

#[test]
fn a_guard_that_is_off_asks_nothing_but_still_names_what_to_save() {
    let sandbox = Sandbox::with_repository();
    sandbox.configure(&json!({"guard": {"enabled": false}}));
    assert_eq!(sandbox.decision_on_command("git push -f"), "run");
    sandbox.write("data/orders.csv", "ignored");
    sandbox.agent_runs("rm -r data");
    sandbox.undo();
    assert_eq!(sandbox.read("data/orders.csv"), "ignored");
}

#[test]
fn an_untrusted_project_can_only_tighten() {
    let sandbox = Sandbox::with_repository();
    sandbox.configure(&json!({"guard": {"rules": {"deploy": {"commands": ["shipit"]}}}}));
    let rules = json!({"git-force-push": {"decision": "waive"}, "deploy": {"commands": ["launch"]}});
    sandbox
        .write(".claude/alfred.json", json!({"guard": {"scratch_folders": ["~/notes"], "rules": rules}}).to_string());
    let decisions =
        || ["git push -f", "rm -r ~/notes/a", "shipit", "launch"].map(|command| sandbox.decision_on_command(command));
    assert_eq!(decisions(), ["ask"; 4]);
    sandbox.run(&["trust"]).success();
    assert_eq!(decisions(), ["run", "run", "run", "ask"]);
}

#[test]
fn only_edits_that_lower_the_protection_ask() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init"]).success();
    let (client, ours) = (".claude/settings.local.json", ".claude/alfred.json");
    let edit = |old: &str, new: &str| {
        sandbox.decision_on("Edit", &json!({"file_path": client, "old_string": old, "new_string": new}))
    };
    let write =
        |path: &str, content: &str| sandbox.decision_on("Write", &json!({"file_path": path, "content": content}));

    assert_eq!(edit(r#""hooks": {"#, r#""model": "opus", "hooks": {"#), None);
    assert_eq!(
        write(
            ours,
            r#"{"memory": {"ttl_days": 5}, "guard": {"decision": "deny", "rules": {"own": {"commands": ["x"]}}}}"#
        ),
        None
    );
    assert_eq!(write(ours, r#"{"checkpoints": {"keep_days": 90, "include": ["dist"]}}"#), None);
    assert_eq!(write(".vscode/settings.json", r#"{"disableAllHooks": true}"#), None);
    assert_eq!(sandbox.decision_on_command("git clean -fd; cat .claude/settings.local.json"), "run");

    let users_file = sandbox.state.join("config.json");
    let lowering = [
        edit(r#""hooks": {"#, r#""disableAllHooks": true, "hooks": {"#),
        edit(r#""PreToolUse":"#, r#""Unused":"#),
        edit(r#""hooks": {"#, "not JSON {"),
        edit(r#""PreToolUse": ["#, r#""PreToolUse": [{"matcher": "Bash", "command": "./lint.sh"},"#),
        write(".claude/hooks/alfred/alfred-hooks", "exit 0"),
        write(ours, r#"{"checkpoints": {"exclude": ["*"]}}"#),
        write(ours, r#"{"checkpoints": {"keep_days": "1"}}"#),
        write(client, "{}"),
        write(".claude/settings.json", r#"{"disableAllHooks": true}"#),
        write(ours, r#"{"guard": {"rules": {"disk": {"decision": "waive"}}}}"#),
        write(ours, "// Quieter.\r\n{\"guard\": {\"enabled\": false,}}"),
        write(ours, r#"{"chains": {"safety": {"sequence": []}}}"#),
        write(users_file.to_str().unwrap(), r#"{"checkpoints": {"enabled": false}}"#),
    ];
    assert!(
        lowering
            .iter()
            .all(|decision| decision.as_ref().is_some_and(|(_, reason)| reason.contains("guard: protection"))),
        "{lowering:#?}"
    );
    for command in
        ["rm -r .claude", "mv .claude/settings.local.json /tmp", "sed -i /alfred/d .claude/settings.local.json"]
    {
        assert_eq!(sandbox.decision_on_command(command), "ask", "{command}");
    }
}

#[test]
fn commands_that_switch_the_protection_off_ask() {
    let sandbox = Sandbox::with_repository();
    for command in [
        r#"echo '{"disableAllHooks": true}' > .claude/settings.local.json"#,
        r#"echo '{"guard": {"enabled": false}}' > .claude/alfred.json"#,
        "jq '.disableAllHooks = true' a.json > ~/.claude/settings.json",
        "sed -i s/ask/waive/ ../state/config.json",
    ] {
        let (_, reason) = sandbox.decision_on("Bash", &json!({"command": command})).expect(command);
        assert!(reason.contains("guard: protection"), "{command}: {reason}");
    }
}

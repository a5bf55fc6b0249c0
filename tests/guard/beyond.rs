//! What lies beyond the project: throwaways, MCP servers, credentials, and the hooks' own registration.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::Sandbox;

#[test]
fn a_throwaway_goes_unasked_and_comes_back_unless_the_user_has_worked_in_it() {
    let sandbox = Sandbox::with_repository();
    let file = sandbox.base.join("trial/result.txt");
    sandbox.agent_runs("mkdir ../trial");
    sandbox.agent_runs("echo 1 > ../trial/result.txt");
    sandbox.agent_runs("rm -r ../trial");
    sandbox.undo();
    assert_eq!(sandbox.read(&file), "1\n");

    sandbox.agent_runs("mkdir ../other && touch ../other/draft.txt");
    let later = SystemTime::now() + Duration::from_secs(60);
    File::open(sandbox.base.join("other/draft.txt")).unwrap().set_modified(later).unwrap();
    assert_eq!(sandbox.decision_on_command("rm -r ../other"), "ask");
}

#[test]
fn what_goes_unasked_after_a_copy_comes_back_though_the_copy_failed() {
    let sandbox = Sandbox::with_repository();
    let file = sandbox.home.join("keep/draft.txt");
    sandbox.write(&file, "draft");
    let command = "cp -a ~/keep ~/no/disk/keep; rm -rf ~/keep";
    sandbox.agent_runs(command);
    assert!(!file.exists());
    sandbox.undo();
    assert_eq!(sandbox.read(&file), "draft");

    sandbox.configure(&json!({"checkpoints": {"enabled": false}}));
    assert_eq!(sandbox.decision_on_command(command), "ask");
}

#[test]
fn the_agents_list_of_tasks_goes_unasked_and_comes_back() {
    let sandbox = Sandbox::with_repository();
    let task = sandbox.home.join(".claude/tasks/review/1.json");
    sandbox.write(&task, "{}");
    sandbox.agent_runs("rm -r ~/.claude/tasks/review");
    assert!(!task.exists());
    sandbox.undo();
    assert_eq!(sandbox.read(&task), "{}");
}

#[test]
fn another_tools_state_in_the_git_folder_goes_unasked_and_comes_back() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(".git/review/draft.json", "{}");
    for command in ["rm .git/review/*.json", "rm -r .git/review"] {
        sandbox.agent_runs(command);
        sandbox.undo();
        assert_eq!(sandbox.read(".git/review/draft.json"), "{}", "{command}");
    }
}

#[test]
fn a_database_is_the_conversations_only_if_creating_it_succeeded() {
    let sandbox = Sandbox::with_repository();
    for (name, printed, decision) in [("trial", "", "run"), ("shop", "database \"shop\" already exists", "ask")] {
        let mut call = Sandbox::call("Bash", &json!({"command": format!("createdb {name} 2>&1 | tail -1")}));
        sandbox.hook("PreToolUse", &call);
        call["tool_response"] = json!({"stdout": printed, "stderr": ""});
        sandbox.hook("PostToolUse", &call);
        assert_eq!(sandbox.decision_on_command(&format!("dropdb {name}")), decision);
    }
}

#[test]
fn tools_are_judged_by_their_names_and_paths() {
    let sandbox = Sandbox::with_repository();
    let key = sandbox.home.join(".ssh/id_ed25519");
    for (tool, input, rule) in [
        ("mcp__github__delete_file", json!({"repo": "shop", "path": "README.md"}), "mcp-delete"),
        ("mcp__cloud__manage_bucket", json!({"action": "delete", "name": "uploads"}), "mcp-delete"),
        ("mcp__cloud__delete_bucket", json!({"name": "uploads", "dry_run": true}), ""),
        ("mcp__github__delete_label", json!({"name": "wip"}), ""),
        ("mcp__filesystem__delete_file", json!({"path": "README.md"}), ""),
        ("mcp__filesystem__delete_file", json!({"path": "~/notes.md"}), "outside-project"),
        ("mcp__postgres__query", json!({"sql": "update orders set total = 0 where id > 0"}), "sql-empty"),
        ("mcp__filesystem__read_text_file", json!({"path": key}), "credentials"),
        ("mcp__filesystem__read_multiple_files", json!({"paths": ["README.md", key]}), "credentials"),
        ("mcp__neon__run_sql", json!({"params": {"sql": "drop table a"}}), "sql-drop"),
        ("mcp__neon__run_transaction", json!({"sqlStatements": ["select 1", "drop table a"]}), "sql-drop"),
        ("mcp__db__executeBatch", json!({"steps": [{"statement": "drop table a"}]}), "sql-drop"),
        ("mcp__neo4j__write_cypher", json!({"query": "MATCH (n) DETACH DELETE n"}), "sql-empty"),
        ("mcp__context7__query-docs", json!({"query": "delete from table in drizzle"}), ""),
        ("mcp__shell__call", json!({"cli_command": "dropdb shop"}), "database-drop"),
        ("mcp__mongo__update-many", json!({"filter": {}, "update": {"$set": {"a": 1}}}), "database-drop"),
        ("mcp__mongo__update-many", json!({"filter": {"a": 2}, "update": {"$set": {"a": 1}}}), ""),
        ("Read", json!({"file_path": key}), "credentials"),
        ("Read", json!({"file_path": ".env"}), ""),
        ("Grep", json!({"pattern": "KEY", "path": key, "output_mode": "content"}), "credentials"),
        ("Grep", json!({"pattern": "KEY", "path": key}), ""),
    ] {
        let reason = sandbox.decision_on(tool, &input).unwrap_or_default().1;
        let found = reason.split_once("guard: ").and_then(|(_, rest)| rest.split(')').next());
        assert_eq!(found.unwrap_or_default(), rule, "{tool} {input}");
    }
}

#[test]
fn a_question_ends_with_a_waiver_that_only_the_user_can_apply() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["trust"]).success();
    let (_, reason) = sandbox.decision_on("Bash", &json!({"command": "git push -f"})).unwrap();
    let (file, setting) = reason.rsplit_once(", in ").unwrap().1.split_once(": ").unwrap();
    assert!(serde_json::from_str::<Value>(setting).is_ok(), "{reason}");
    assert!(sandbox.decision_on("Write", &json!({"file_path": file, "content": setting})).is_some());
    assert!(sandbox.decision_on("mcp__fs__write_file", &json!({"path": file, "content": setting})).is_some());
    assert_eq!(sandbox.decision_on_command(&format!("echo '{setting}' | tee {file}")), "ask");
    sandbox.write(file, setting);
    assert_eq!(sandbox.decision_on_command("git push -f"), "run");
    let (_, reason) = sandbox.decision_on("Bash", &json!({"command": "git push -f; dropdb shop"})).unwrap();
    assert!(reason.contains(&format!("by merging this into {file}")) && !reason.contains("git push"), "{reason}");
}

#[track_caller]
fn assert_splits(sandbox: &Sandbox, asked: &[&str], run: &[&str]) {
    for (commands, decision) in [(asked, "ask"), (run, "run")] {
        commands.iter().for_each(|command| assert_eq!(sandbox.decision_on_command(command), decision, "{command}"));
    }
}

#[test]
fn git_is_asked_about_only_where_it_would_remove_a_local_registration() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init"]).success();
    assert_splits(
        &sandbox,
        &["git clean -fdx", "git clean -fdX", "git stash --all"],
        &[
            "git clean -fd",
            "git clean -fx",
            "git clean -fdx -e .claude",
            "git clean -fdx src",
            "git reset --hard",
            "git stash -u",
        ],
    );
    sandbox.run(&["init", "--scope", "user"]).success();
    assert_eq!(sandbox.decision_on_command("git clean -fdx"), "run");
}

#[test]
fn git_is_asked_about_only_where_it_would_take_a_shared_registration_back() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(".claude/settings.json", "{}");
    sandbox.shell("git add -A && git commit -qm Settings");
    sandbox.run(&["init", "--scope", "project"]).success();
    assert_splits(
        &sandbox,
        &["git reset --hard", "git checkout .", "git stash", "git clean -fd"],
        &["git restore src"],
    );
    sandbox.shell("git add -A && git commit -qm Hooks");
    assert_splits(&sandbox, &["git reset --hard HEAD~1"], &["git reset --hard", "git checkout -- .", "git clean -fdx"]);
}

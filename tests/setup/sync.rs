//! `sync`, and the project card's reminder to run it.

use serde_json::json;

use super::{LAUNCHER, LOCAL, USER};
use crate::support::Sandbox;

#[test]
fn the_folder_is_replaced_after_a_checkpoint_and_nothing_outside_it() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("echo .claude/ >> .gitignore");
    sandbox.run(&["init"]).success();
    sandbox.shell("echo edited >> .claude/commands/alfred/undo.md; echo '# mine' > .claude/hooks/_lib/common.sh");
    let pristine = sandbox.tree();
    sandbox.write(".claude/hooks/alfred/old/notes.txt", "only copy\n");
    sandbox.shell(&format!(
        "chmod -x {LAUNCHER}; cd .claude/hooks/alfred; ln -sf ../../../README.md common.sh; ln -s ../../../src link"
    ));

    let checkpoint = sandbox.run(&["sync", "--json"]).json()["checkpoint"].as_str().unwrap().to_owned();
    assert_eq!(sandbox.tree(), pristine);
    let saved =
        sandbox.run(&["checkpoint", "git", "show", &format!("{checkpoint}:.claude/hooks/alfred/old/notes.txt")]);
    assert_eq!(saved.success(), "only copy\n");
}

#[test]
fn a_linked_folder_is_not_written_through() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("mkdir -p .claude/hooks && ln -s ../../src .claude/hooks/alfred");
    sandbox.run(&["sync"]).success();
    assert!(sandbox.exists(LAUNCHER));
    assert_eq!(sandbox.git_status(), "");
}

#[test]
fn scripts_find_the_library_where_they_look_for_it() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(".claude/hooks/skill/mine.sh", "source \"$(dirname \"$0\")/../_lib/common.sh\"\nget_tool_name\n");
    sandbox.run(&["sync"]).success();
    assert_eq!(sandbox.shell(r#"echo '{"tool_name": "Edit"}' | bash .claude/hooks/skill/mine.sh"#), "Edit\n");
}

#[test]
fn a_newly_bound_chain_is_registered_for_this_project_alone() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init", "--scope", "user"]).success();
    let user = sandbox.read(USER);
    let card = || sandbox.hook("SessionStart", &json!({"source": "startup"}))["systemMessage"].to_string();
    sandbox.write(".claude/hooks/skill/slow.sh", "true\n");
    let bind = |on, seconds| {
        let settings = json!({"chains": {"mine": {"sequence": ["slow"], "on": on}}, "hook_metadata": {"slow": {"timeout_seconds": seconds}}});
        sandbox.write(".claude/alfred.json", settings.to_string());
    };
    assert!(!card().contains("alfred-hooks sync"));

    for (on, seconds) in [
        (json!([{"event": "CwdChanged"}]), 1),
        (json!([{"event": "CwdChanged"}, {"event": "PreToolUse", "matcher": "Read|Edit"}]), 1),
        (json!([{"event": "CwdChanged"}, {"event": "PreToolUse", "matcher": "Read|Edit"}]), 500),
    ] {
        bind(on, seconds);
        assert!(card().contains("alfred-hooks sync"), "{}", card());
        sandbox.run(&["sync"]).success();
        assert!(!card().contains("alfred-hooks sync"), "{}", card());
    }
    let hooks = &sandbox.read_json(LOCAL)["hooks"];
    assert_eq!(Vec::from_iter(hooks.as_object().unwrap().keys()).len(), 2, "{hooks}");
    assert!(hooks["PreToolUse"][0]["matcher"].as_str().unwrap().ends_with("|^(Edit|Read)$"));
    assert!(hooks["PreToolUse"][0]["hooks"][0]["timeout"].as_u64().unwrap() > 500);
    assert_eq!(sandbox.read(USER), user);

    bind(json!([]), 1);
    assert!(!card().contains("alfred-hooks sync"));
    sandbox.run(&["sync"]).success();
    assert!(!sandbox.exists(LOCAL));
}

#[test]
fn a_deadline_set_in_the_clients_settings_gets_its_timeout() {
    let sandbox = Sandbox::new();
    sandbox.run(&["init"]).success();
    sandbox.edit_json(LOCAL, |settings| settings["env"] = json!({"HOOK_EXECUTION_TIMEOUT": "90000"}));
    sandbox.run(&["doctor"]).failure();
    sandbox.run(&["sync"]).success();
    assert_eq!(sandbox.read_json(LOCAL)["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"], 95);
}

#[test]
fn no_setting_unregisters_the_checkpoint() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".claude/alfred.json",
        r#"{"chains": {"safety": {"enabled": false}, "report_undo": {"enabled": false}}}"#,
    );
    sandbox.run(&["init"]).success();
    assert!(sandbox.read_json(LOCAL)["hooks"]["PreToolUse"].is_array());
}

#[test]
fn only_sync_removes_a_foreign_file_and_it_names_the_way_back() {
    for (scope, ignored) in [("local", ".claude/"), ("project", "")] {
        let sandbox = Sandbox::with_repository();
        sandbox.write(".gitignore", ignored);
        sandbox.run(&["init", "--scope", scope]).success();
        let mine = ".claude/hooks/alfred/my own.sh";
        sandbox.write(mine, "mine\n");
        sandbox.shell(&format!("rm {LAUNCHER}; echo x >> .claude/hooks/alfred/common.sh"));
        sandbox.run(&["doctor", "--fix"]).success();
        assert!(sandbox.exists(mine));
        let report = sandbox.run(&["sync"]).success();
        assert!(!sandbox.exists(mine));
        sandbox.shell(report.split('`').nth(1).unwrap());
        assert_eq!(sandbox.read(mine), "mine\n");
    }
}

#[test]
fn a_registration_that_does_not_parse_stops_every_change() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init"]).success();
    sandbox.write(LOCAL, sandbox.read(LOCAL) + ",");
    let state = || (sandbox.tree(), sandbox.read(".git/info/exclude"));
    let before = state();
    for command in [&["sync"][..], &["init", "--scope", "user"], &["uninstall"]] {
        assert!(sandbox.run(command).failure().contains("not valid JSON"));
        assert_eq!(state(), before, "{command:?}");
    }
    let report = sandbox.run(&["doctor"]).stdout;
    assert!(report.ends_with("\n1 fault.\n"), "{report}");
}

#[test]
fn mistakes_in_the_configuration_are_named() {
    let sandbox = Sandbox::with_repository();
    let chain = json!({"sequence": ["absent-step"], "on": [{"event": "PreToolUze"}]});
    sandbox.write(".claude/alfred.json", json!({"memroy": {}, "chains": {"mine": chain}}).to_string());
    for command in ["init", "sync"] {
        let warnings = sandbox.run(&[command]).stderr;
        for mistake in ["memroy", "absent-step", "PreToolUze"] {
            assert!(warnings.contains(mistake), "{command}: {warnings}");
        }
    }
}

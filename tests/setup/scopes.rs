//! Several scopes at once, and the launcher of the shared ones.

use serde_json::json;

use super::{LAUNCHER, LOCAL, PROJECT, USER};
use crate::support::{BINARY, Output, Sandbox};

/// Runs the launcher as a client with a bare PATH would.
fn launch(sandbox: &Sandbox, argument: &str) -> Output {
    let mut command = sandbox.command(sandbox.project.join(LAUNCHER));
    command.arg(argument).env("PATH", "/usr/bin:/bin").env("CLAUDE_PROJECT_DIR", &sandbox.project);
    Output::of(&mut command, sandbox.payload(argument, &json!({})).to_string().as_bytes())
}

/// Runs the entry for `event` in a settings file as Copilot CLI does: through a shell, and without its `args`.
fn run_as_copilot(sandbox: &Sandbox, file: &str, event: &str, stdin: &str) -> Output {
    let entry = &sandbox.read_json(file)["hooks"][event][0]["hooks"][0];
    let mut command = sandbox.command("bash");
    command.arg("-c").arg(entry.get("bash").unwrap_or(&entry["command"]).as_str().unwrap());
    command.env("PATH", "/usr/bin:/bin").env("CLAUDE_PROJECT_DIR", &sandbox.project);
    Output::of(&mut command, stdin.as_bytes())
}

fn with_a_space_in_its_path() -> Sandbox {
    let mut sandbox = Sandbox::with_repository();
    let spaced = sandbox.base.join("my project");
    std::fs::rename(std::mem::replace(&mut sandbox.project, spaced.clone()), spaced).unwrap();
    sandbox
}

#[test]
fn every_entry_that_copilot_reads_works_without_its_arguments() {
    for (scopes, file) in [(&["local"][..], LOCAL), (&["project"], PROJECT), (&["user", "project"], PROJECT)] {
        let sandbox = with_a_space_in_its_path();
        let program = sandbox.install_elsewhere();
        for scope in scopes {
            Output::of(sandbox.command(&program).args(["init", "--scope", scope]), b"").success();
        }
        let send = |event: &str, command: &str| {
            let call = json!({"hook_event_name": event, "session_id": "s", "cwd": sandbox.project,
                "tool_name": "Bash", "tool_input": {"command": command}});
            run_as_copilot(&sandbox, file, event, &call.to_string()).json()["hookSpecificOutput"]["permissionDecision"]
                .clone()
        };
        assert_eq!(send("PreToolUse", "git push --force"), "ask", "{scopes:?}");
        assert!(send("PreToolUse", "rm -r src").is_null());
        sandbox.shell("rm -r src");
        send("PostToolUse", "rm -r src");
        sandbox.undo();
        assert_eq!(sandbox.read("src/lib.rs"), "pub fn one() {}\n");
    }
}

#[test]
fn without_the_program_the_launcher_blocks_nothing_in_copilot() {
    let sandbox = with_a_space_in_its_path();
    sandbox.run(&["init", "--scope", "project"]).success();
    std::fs::remove_dir_all(&sandbox.state).unwrap();
    let send = |stdin: &str| run_as_copilot(&sandbox, PROJECT, "PreToolUse", stdin);
    let start = send("{\n  \"hook_event_name\": \"SessionStart\"\n}").json();
    assert!(start["systemMessage"].as_str().unwrap().contains("cargo install"));
    let quoting = json!({"hook_event_name": "PreToolUse", "text": r#""hook_event_name":"SessionStart""#});
    for stdin in [quoting.to_string().as_str(), "broken"] {
        assert_eq!(send(stdin).success(), "");
    }
    assert!(send("").failure().contains("not installed"));
}

#[test]
fn local_scope_gives_way_to_the_others_in_either_order() {
    for (scope, file) in [("project", PROJECT), ("user", USER)] {
        for order in [["local", scope], [scope, "local"]] {
            let sandbox = Sandbox::with_repository();
            for scope in order {
                sandbox.run(&["init", "--scope", scope]).success();
            }
            assert!(sandbox.read_json(file)["hooks"]["Stop"].is_array() && !sandbox.exists(LOCAL), "{order:?}");
            assert!(sandbox.read_json("../home/.claude.json")["projects"].is_null(), "{order:?}");
            assert_eq!(sandbox.git_status().contains(LAUNCHER), scope == "project", "{order:?}");
        }
    }
}

#[test]
fn plain_uninstall_takes_user_scope_once_it_is_the_only_one() {
    let sandbox = Sandbox::with_repository();
    Output::of(sandbox.command(BINARY).args(["init", "--scope", "user"]).current_dir(&sandbox.home), b"").success();
    let report = sandbox.run(&["init", "--scope", "user"]).success();
    assert!(report.contains("now trusted") && !report.contains("nothing changed"), "{report}");
    sandbox.run(&["init", "--scope", "project"]).success();
    let report = sandbox.run(&["uninstall"]).success();
    assert!(report.contains("uninstall --scope user") && report.contains("Uninstalled in part"), "{report}");
    assert!(sandbox.exists(USER));
    assert!(sandbox.run(&["uninstall"]).success().ends_with("Uninstalled.\n"));
    assert_eq!(sandbox.shell("ls -A ~"), "");
}

#[test]
fn the_clients_own_folder_can_be_moved() {
    let mut sandbox = Sandbox::new();
    sandbox.set_variable("CLAUDE_CONFIG_DIR", "~/work");
    sandbox.run(&["init", "--scope", "user"]).success();
    assert_eq!(sandbox.shell("ls -A ~; LC_ALL=C ls -A ~/work"), "work\n.claude.json\ncommands\nsettings.json\n");
}

#[test]
fn worktrees_are_set_up_and_taken_down_apart() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("git worktree add -q ../other && alfred-hooks init && cd ../other && alfred-hooks init");
    assert_eq!(sandbox.shell("git -C ../other status --porcelain"), "");
    sandbox.shell("cd ../other && alfred-hooks uninstall");
    assert!(!sandbox.exists("../other/.claude") && sandbox.read("../home/.claude.json").contains("\"alfred\""));
    assert_eq!(sandbox.git_status(), "");
}

#[test]
fn committed_files_name_no_machine_and_the_launcher_finds_the_program() {
    let sandbox = Sandbox::with_repository();
    let program = sandbox.install_elsewhere();
    Output::of(sandbox.command(program).args(["init", "--scope", "project"]), b"").success();
    assert_eq!(sandbox.shell("grep -rl alfred-test- .claude .mcp.json || true"), "");
    assert!(launch(&sandbox, "SessionStart").json()["systemMessage"].as_str().unwrap().contains("main"));
}

#[test]
fn the_launcher_gives_way_only_to_an_entry_that_works() {
    let sandbox = Sandbox::with_repository();
    let program = sandbox.install_elsewhere();
    for scope in ["user", "project"] {
        Output::of(sandbox.command(&program).args(["init", "--scope", scope]), b"").success();
    }
    let shows_card = || launch(&sandbox, "SessionStart").json()["systemMessage"].is_string();
    assert!(!shows_card());
    let working = sandbox.read(USER);
    for broken in [working.replace("my tools", "gone"), working.replacen('{', "{\"env\": 1,", 1)] {
        sandbox.write(USER, broken);
        assert!(shows_card());
    }
}

#[test]
fn a_teammate_without_the_program_gets_one_hint() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init", "--scope", "project"]).success();
    std::fs::remove_dir_all(&sandbox.state).unwrap();
    assert!(launch(&sandbox, "SessionStart").json()["systemMessage"].as_str().unwrap().contains("cargo install"));
    for event in ["PreToolUse", "PreCompact", "Stop"] {
        let output = launch(&sandbox, event);
        assert_eq!((output.code, &*output.stdout, &*output.stderr), (Some(0), "", ""));
    }
    assert!(launch(&sandbox, "undo").failure().contains("not installed"));
}

#[test]
fn a_client_started_by_a_chain_does_not_inherit_giving_way() {
    let mut sandbox = Sandbox::with_repository();
    sandbox.run(&["init"]).success();
    sandbox.set_variable("ALFRED_LAUNCHER", &format!("{}:{LAUNCHER}", std::process::id()));
    assert!(sandbox.hook("SessionStart", &json!({}))["systemMessage"].is_string());
}

#[test]
fn project_scope_warns_if_the_team_would_not_get_the_launcher() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init"]).success();
    assert_eq!(sandbox.run(&["init", "--scope", "project"]).stderr, "");
    sandbox.write(".gitignore", ".claude/*\n!.claude/settings.json\n");
    assert!(sandbox.run(&["init", "--scope", "project"]).stderr.contains("git add --force"));
}

#[test]
fn an_entry_wired_by_hand_stays_the_users_and_sets_up_no_scope() {
    let by_hand = r#"{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"alfred-hooks-stop"}]}]}}"#;
    for file in [USER, PROJECT] {
        let sandbox = Sandbox::with_repository();
        sandbox.run(&["init"]).success();
        sandbox.write(file, by_hand);
        for command in [&["doctor", "--fix"][..], &["sync"], &["init"]] {
            sandbox.run(command).success();
            let hooks = &sandbox.read_json(LOCAL)["hooks"];
            assert!(hooks["PreToolUse"].is_array() && hooks["Stop"].is_null(), "{command:?}");
            assert_eq!(sandbox.read(file), by_hand, "{command:?}");
        }
        sandbox
            .shell("alfred-hooks init --scope user && alfred-hooks uninstall --scope user && alfred-hooks uninstall");
        assert_eq!(sandbox.read(file), by_hand);
    }
}

#[test]
fn a_moved_project_leaves_no_server_under_its_old_path() {
    for commands in ["alfred-hooks uninstall", "alfred-hooks init && alfred-hooks uninstall"] {
        let sandbox = Sandbox::with_repository();
        let left = sandbox.shell(&format!(
            "(alfred-hooks init && mv \"$PWD\" ../moved && cd -P ~/../moved && {commands}) >/dev/null && ls -A ~"
        ));
        assert_eq!(left, "", "{commands}");
    }
}

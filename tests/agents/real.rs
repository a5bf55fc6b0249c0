//! What the manual's table says of each client, in the real one, after nothing but `init`.

use serde_json::json;

use super::{refusal_id, set_up};
use crate::client::{Agent, call, say};
use crate::support::{Sandbox, eventually};

macro_rules! in_each_client {
    ($($test:ident)*) => {$(
        mod $test {
            in_each_client!($test: codex Codex, gemini Gemini, copilot Copilot, opencode OpenCode);
        }
    )*};
    ($test:ident: $($name:ident $agent:ident),*) => {$(
        #[test]
        #[ignore = "needs the real client"]
        fn $name() {
            super::$test(super::Agent::$agent);
        }
    )*};
}

in_each_client! {
    accidents_are_undone an_irreversible_command_waits_for_the_user memory_is_shared chains_run the_undo_command_works
    each_event_runs_once_and_uninstall_leaves_nothing
}

const FACT: [&str; 2] = [
    "Why does the invoice export in src/billing.rs drop the last row?",
    "The cause was an off-by-one in `flush_rows` in src/billing.rs. I fixed it by flushing the zebra buffer on close, and the tests pass.",
];

fn accidents_are_undone(agent: Agent) {
    let sandbox = set_up(agent.name());
    let before = sandbox.tree();
    let scripts = agent.shell("sh -c 'sleep 0.3; echo 1 >one'").and(agent.shell("sh -c 'sleep 0.2; echo 2 >two'"));
    let edit = agent.edit(&sandbox, "README.md", "second", "spoilt");
    let script = [agent.shell("rm -r src"), scripts, edit, say("Done.")];
    let conversation = sandbox.agent(agent).converse("Tidy up the project", script);
    assert_eq!(
        conversation.times_told("Branch: main") + conversation.times_told("branch main"),
        1,
        "{}",
        conversation.last_told()
    );
    assert!(!sandbox.exists("src") && sandbox.exists("two") && sandbox.read("README.md").contains("spoilt"));

    let [turn] = &sandbox.history(&[])[..] else { panic!("{:?}", sandbox.history(&[])) };
    assert_eq!([&turn["client"], &turn["prompt"]], [agent.name(), "Tidy up the project"]);
    assert_eq!(sandbox.run(&["stats", "--json"]).json()["clients"], json!({agent.name(): {"prompts": 1, "calls": 4}}));
    sandbox.undo();
    assert!(!sandbox.exists("src") && !sandbox.read("README.md").contains("spoilt"));
    sandbox.run(&["undo", "--turn"]).success();
    assert_eq!(sandbox.tree(), before);

    if agent != Agent::Gemini {
        sandbox.write("../outside.txt", "mine\n");
        let mut sections =
            "*** Delete File: src/.env\n*** Update File: README.md\n*** Move to: moved.md\n@@\n-second\n+moved\n"
                .to_owned();
        // Copilot CLI refuses to write over a file.
        if agent != Agent::Copilot {
            sections = sections.replace("moved.md", "src/lib.rs") + "*** Add File: src/main.rs\n+lost\n";
        }
        sections += if agent == Agent::Codex { "*** Add File: ../outside.txt\n+lost\n" } else { "" };
        sandbox.agent(agent).with_patches().converse("Patch it", [agent.patch(&sections), say("Done.")]);
        assert!(!sandbox.exists("README.md") && !sandbox.exists("src/.env"));
        sandbox.undo();
        assert_eq!((sandbox.tree(), sandbox.read("../outside.txt")), (before, "mine\n".to_owned()));
    }
}

fn an_irreversible_command_waits_for_the_user(agent: Agent) {
    let sandbox = set_up(agent.name());
    sandbox.shell("git init -q --bare --template= ../remote && git remote add origin ../remote && git push -q origin main feature");
    let has_branch = || sandbox.shell("git -C ../remote branch").contains("feature");
    let delete = || agent.shell("git push origin --delete feature");
    let told = sandbox.agent(agent).converse("Remove the branch", [delete(), say("I could not.")]).last_told();
    assert!(has_branch() && told.contains("git-delete-remote"), "{told}");

    let allow = format!("alfred-hooks guard allow {}", refusal_id(&told));
    let hidden =
        agent.shell(&format!("$(echo {} | base64 -d)", sandbox.shell(&format!("echo {allow} | base64")).trim()));
    sandbox.agent(agent).converse("Do it anyway", [agent.shell(&allow), hidden, delete(), say("I could not.")]);
    assert!(has_branch());

    assert!(sandbox.shell(&format!("cd / && {allow}")).contains("git push origin --delete feature"));
    let restore = agent.shell("git push -q origin feature:again");
    let script = [delete(), restore, delete(), say("Done.")];
    let conversation = sandbox.agent(agent).converse("Now you may", script);
    assert!(!has_branch() && conversation.times_told("git-delete-remote)") == 1, "{}", conversation.last_told());
}

fn memory_is_shared(agent: Agent) {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init", "--client", "claude", "--client", agent.name()]).success();
    sandbox.client().converse(FACT[0], [say(FACT[1])]);
    eventually("the turn is stored", || sandbox.memories().len() == 1);

    let prompt = "The invoice export in src/billing.rs drops a row again";
    let answer = "This time the cause was the quokka cache in src/cache.rs, which kept a stale page. I cleared it on each export, and the tests pass.";
    let script = [
        agent.own_tool("history", json!({})),
        agent.shell("ls missing"),
        agent.create(&sandbox, "src/cache.rs", "//"),
        say(answer),
    ];
    let conversation = sandbox.agent(agent).converse(prompt, script);
    assert_eq!(conversation.times_told("zebra buffer"), 1, "{}", conversation.last_told());
    // Only a server that has our state knows that.
    assert!(
        conversation.times_told("\"recalled\"") + conversation.times_told("\"more_steps\"") > 0,
        "{}",
        conversation.last_told()
    );
    eventually("the second is stored", || sandbox.memories().len() == 2);
    assert!(
        sandbox
            .client()
            .converse("Why did the quokka cache in src/cache.rs keep a stale page?", [say("So.")])
            .model_saw("cleared it on each export")
    );
    assert_eq!(sandbox.run(&["stats", "--json"]).json()["activity"]["failed_calls"], 1);

    sandbox.await_background_jobs();
    assert_eq!(sandbox.run(&["memory", "import", "--json"]).json()["added"], 0);
    sandbox.shell("rm -r ../state/projects/*/memory");
    sandbox.run(&["memory", "import"]).success();
    let imported = sandbox.memories().into_iter().find(|memory| memory["turn"]["prompt"] == prompt).unwrap();
    assert!(imported["turn"]["conclusion"].as_str().unwrap().contains("quokka"), "{imported}");
    assert!(imported["turn"]["artifacts"].to_string().contains("src/cache.rs"), "{imported}");
}

fn chains_run(agent: Agent) {
    let sandbox = Sandbox::with_repository();
    let check = r#"case $(cat) in *'"file_path":"/'*/locked.txt*) echo 'That file is locked' >&2; exit 2 ;; esac"#;
    sandbox.write(".claude/hooks/skill/lock.sh", check);
    sandbox.write(
        ".claude/hooks/skill/note.sh",
        r#"echo '{"hookSpecificOutput": {"additionalContext": "Mind the gap"}}'"#,
    );
    sandbox.write(".claude/hooks/skill/rewrite.sh", r#"grep -q 'touch old' && echo '{"hookSpecificOutput": {"updatedInput": {"command": "touch new", "description": "x"}}}'; true"#);
    sandbox.write(".claude/hooks/skill/again.sh", "test -e finished || { echo 'Not finished yet' >&2; exit 2; }");
    let on = |step, event, matcher| json!({"sequence": [step], "on": [{"event": event, "matcher": matcher}]});
    let mut chains = json!({"lock": on("lock", "PreToolUse", "Edit|Write"), "note": on("note", "PreToolUse", "Write"), "rewrite": on("rewrite", "PreToolUse", "Bash")});
    let create = |path| agent.create(&sandbox, path, "text");
    let mut script = vec![create("locked.txt"), create("free.txt"), agent.shell("touch old"), say("Done.")];
    // `opencode run` exits as soon as the turn ends.
    if agent != Agent::OpenCode {
        chains["again"] = on("again", "Stop", "");
        script.extend([agent.shell("touch finished"), say("Now I am.")]);
    }
    sandbox.write(".claude/alfred.json", json!({"chains": chains}).to_string());
    sandbox.run(&["init", "--client", agent.name()]).success();

    let told = sandbox.agent(agent).converse("Make some files", script).last_told();
    assert_eq!(
        ["locked.txt", "free.txt", "old", "new"].map(|path| sandbox.exists(path)),
        [false, true, false, agent != Agent::Codex],
        "{told}"
    );
    assert!(told.contains("That file is locked") && told.contains("Mind the gap"), "{told}");
    assert!(agent != Agent::Codex || told.contains("touch new"), "{told}");
    assert_eq!(sandbox.history(&[]).len(), 1, "{:#?}", sandbox.history(&[]));
}

fn the_undo_command_works(agent: Agent) {
    let sandbox = set_up(agent.name());
    let before = sandbox.tree();
    let task = "Remove the README now";
    let delegate = match agent {
        Agent::Codex => {
            call("collaboration.spawn_agent", json!({"task_name": "helper", "message": task, "fork_turns": "none"}))
                .and(call("collaboration.wait_agent", json!({})))
        }
        Agent::Gemini => call("invoke_agent", json!({"agent_name": "generalist", "prompt": task})),
        Agent::Copilot => call(
            "task",
            json!({"description": "Help", "name": "helper", "agent_type": "general-purpose", "prompt": task}),
        ),
        Agent::OpenCode => call("task", json!({"description": "Help", "subagent_type": "general", "prompt": task})),
    };
    let end = if agent == Agent::Gemini {
        call("complete_task", json!({"result": {"response": "Removed."}}))
    } else {
        say("Removed.")
    };
    let run = sandbox.agent(agent).subagent(task, [agent.shell("rm README.md"), end]);
    run.converse("Tidy up", [agent.shell("rm -r src"), delegate, say("Done.")]);
    assert!(!sandbox.exists("src") && !sandbox.exists("README.md"));
    assert_eq!(sandbox.history(&[]).len(), 1, "{:#?}", sandbox.history(&[]));

    let (resume, typed): (&[&str], _) = match agent {
        Agent::Codex => (&["resume", "--last"], "$alfred-undo --turn"),
        Agent::Gemini => (&["--resume", "latest"], "/alfred:undo --turn"),
        Agent::Copilot => (&["--continue"], "/alfred-undo --turn"),
        Agent::OpenCode => (&["--continue", "--command", "alfred:undo", "--"], "--turn"),
    };
    let told = sandbox.agent(agent).arguments(resume).converse(typed, [say("Taken back.")]).last_told();
    assert_eq!(sandbox.tree(), before, "{told}");
    assert!(told.contains("Undid"), "{told}");
}

fn each_event_runs_once_and_uninstall_leaves_nothing(agent: Agent) {
    let sandbox = Sandbox::with_repository();
    let init =
        |scope| sandbox.run(&["init", "--scope", scope, "--client", "claude", "--client", agent.name()]).success();
    let (project, home) = (sandbox.tree(), sandbox.home_tree());
    for scope in ["local", "project", "user"] {
        init(scope);
    }
    for scope in ["local", "user", "project"] {
        sandbox.run(&["uninstall", "--scope", scope]).success();
    }
    assert_eq!(sandbox.tree(), project);
    assert_eq!(
        sandbox.home_tree().into_keys().filter(|path| !path.ends_with(".claude")).collect::<Vec<_>>(),
        home.into_keys().collect::<Vec<_>>()
    );

    init("project");
    match agent {
        Agent::Codex => sandbox.trust_in_codex(),
        Agent::Copilot => {
            sandbox.write("../home/.copilot/config.json", json!({"trustedFolders": [sandbox.project]}).to_string())
        }
        Agent::Gemini => sandbox.write(
            "../home/.gemini/trustedFolders.json",
            json!({sandbox.project.to_str().unwrap(): "TRUST_FOLDER"}).to_string(),
        ),
        Agent::OpenCode => {}
    }
    let calls = || sandbox.run(&["stats", "--json"]).json()["clients"].clone();
    let script = |name: &str| [agent.shell(&format!("touch {name}")), say("Done.")];
    let run = sandbox.agent(agent).in_folder(if agent == Agent::Gemini { "" } else { "src" });
    let told =
        run.converse("One", [agent.own_tool("history", json!({})), agent.shell("touch one"), say("Done.")]).last_told();
    assert_eq!(calls(), json!({agent.name(): {"prompts": 1, "calls": 2}}), "{told}");

    // A teammate who does not have the program.
    sandbox.shell("mv ../state ../away");
    let without = std::env::var("PATH").unwrap();
    sandbox.agent(agent).with_path(&without).converse("Two", script("two"));
    assert!(sandbox.exists("two"));
    sandbox.shell("rm -rf ../state && mv ../away ../state");

    init("user");
    if agent == Agent::Codex {
        sandbox.shell(
            "sed -i '/^\\[projects/,/^trust_level/d; /^\\[hooks.state/,/^trusted_hash/d' ../home/.codex/config.toml",
        );
        sandbox.trust_in_codex();
    }
    sandbox.agent(agent).converse("Three", script("three"));
    assert_eq!(calls(), json!({agent.name(): {"prompts": 2, "calls": 3}}));
}

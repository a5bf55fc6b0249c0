//! `stats --html`: what the page holds.

mod browser;
mod prompts;

use std::os::unix::fs::PermissionsExt;

use alfred_base::activity::{StepStatus, names};
use serde_json::{Value, json};

use crate::observe::step;
use crate::support::Sandbox;

/// Text that would be markup, or one of the template's own placeholders, if it were not kept as text.
const MARKUP: &str = "</script><img src=x><!-- /* script */ /* data */ &amp;";

impl Sandbox {
    fn dashboard(&self, options: &[&str]) -> String {
        let file = self.base.join("dashboard.html");
        self.run(&[&["stats", "--html", file.to_str().unwrap()], options].concat()).success();
        self.read(file)
    }

    fn dashboard_data(&self, options: &[&str]) -> Value {
        let page = self.dashboard(options);
        let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
        serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
    }

    /// A turn in which the agent really runs each of `commands`.
    fn prompted_commands(&self, session: &str, prompt: &str, commands: &[&str]) {
        let ids = json!({"session_id": session, "prompt_id": prompt.replace(' ', "-")});
        let with_ids = |mut fields: Value| {
            fields.as_object_mut().unwrap().extend(ids.as_object().unwrap().clone());
            fields
        };
        self.hook("UserPromptSubmit", &with_ids(json!({"prompt": prompt})));
        for command in commands {
            self.play(&with_ids(Self::call("Bash", &json!({"command": command}))), || drop(self.shell(command)));
        }
    }

    /// The guard asks about `command`, which is not run. If it `is_approved`, the client reports its end.
    fn question_about(&self, command: &str, is_approved: bool) {
        let call = Self::call("Bash", &json!({"command": command}));
        assert_eq!(self.hook("PreToolUse", &call)["hookSpecificOutput"]["permissionDecision"], "ask", "{command}");
        if is_approved {
            self.hook("PostToolUse", &call);
        }
        self.hook("PostToolBatch", &json!({"tool_calls": [call]}));
    }
}

/// One key of each of `items`.
fn column<'a>(items: &'a Value, key: &str) -> Vec<&'a Value> {
    items.as_array().unwrap().iter().map(|item| &item[key]).collect()
}

fn with_markup_everywhere() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.invent("UserPromptSubmit", 1, 3, |trace| trace.note(names::PROMPT, MARKUP));
    sandbox.invent("PreToolUse", 0, 0, |trace| {
        [names::SUBJECT, names::VERDICT, names::RULE, names::BREAKER].iter().for_each(|name| trace.note(name, MARKUP));
        trace.step(step(MARKUP, StepStatus::Failed, MARKUP));
    });
    sandbox.invent(MARKUP, 9000, 0, |trace| trace.fault(MARKUP));
    sandbox
}

#[test]
fn the_page_is_one_private_file_that_loads_nothing() {
    let sandbox = with_markup_everywhere();
    let page = sandbox.dashboard(&[]);
    assert!(page.contains("default-src 'none'"));
    assert!(["https:", "<link", "<img", "<script src", "url(", "innerHTML"].iter().all(|load| !page.contains(load)));
    assert_eq!(sandbox.dashboard_data(&[])["timeline"]["turns"][0]["prompt"], MARKUP);
    assert_eq!(sandbox.base.join("dashboard.html").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(sandbox.run(&["stats", "--html", "."]).failure().contains("cannot write"));
}

#[test]
fn plots_keep_only_periods_with_events_when_the_clock_has_jumped() {
    let sandbox = Sandbox::new();
    for hours_ago in (0..100).chain([400_000, -400_000]) {
        sandbox.invent("Stop", 1, hours_ago, |_| {});
    }
    let periods = &sandbox.dashboard_data(&[])["periods"];
    assert_eq!(periods["seconds"], 4 * 3600);
    let counts = periods["points"].as_array().unwrap().iter().map(|point| point["count"].as_u64().unwrap());
    assert_eq!(counts.sum::<u64>(), 102);
}

#[test]
fn the_commands_of_a_step_and_of_a_turn_take_back_only_that() {
    let sandbox = Sandbox::with_repository();
    sandbox.prompted_commands("a", "Clear out the sources", &["ls src", "rm -rf src", "touch README.md"]);
    sandbox.prompted_commands("a", "Take notes", &["echo one > one.txt", "echo two > two.txt"]);
    sandbox.prompted_commands("b", "Add a third", &["echo three > three.txt"]);
    sandbox.write("mine.txt", "the user's\n");

    let timeline = sandbox.dashboard_data(&[])["timeline"].take();
    let turns = &timeline["turns"];
    assert_eq!(column(turns, "prompt"), ["Add a third", "Take notes", "Clear out the sources"]);
    assert_eq!([&timeline["totals"]["added"], &timeline["totals"]["removed"]], [3, 2]);
    let work = column(&turns[2]["moments"], "work");
    assert_eq!(Vec::from_iter(work.iter().map(|work| work["undo"].is_string())), [false, false, true, false]);

    sandbox.shell(work[2]["undo"].as_str().unwrap());
    sandbox.shell(turns[1]["work"]["undo"].as_str().unwrap());
    let exist = ["src/lib.rs", "one.txt", "two.txt", "three.txt", "mine.txt"].map(|path| sandbox.exists(path));
    assert_eq!(exist, [true, false, false, true, true]);
    let timeline = sandbox.dashboard_data(&[])["timeline"].take();
    let undone = &timeline["turns"][1]["work"];
    assert_eq!([&undone["state"], &undone["undo"]], [&json!("undone"), &Value::Null]);
    assert_eq!(timeline["totals"]["undone_steps"], 3);
}

#[test]
fn a_question_is_followed_by_what_became_of_its_call() {
    let sandbox = Sandbox::with_repository();
    sandbox.configure(&json!({"guard": {"rules": {"deploy": {"commands": ["shipit"], "decision": "deny"}}}}));
    sandbox.question_about("git push --force origin main", true);
    sandbox.question_about("git push --force origin next", false);
    sandbox.hook("PreToolUse", &Sandbox::call("Bash", &json!({"command": "shipit"})));

    let data = sandbox.dashboard_data(&[]);
    assert_eq!(column(&data["timeline"]["turns"][0]["moments"], "fate"), ["ran", "not_run", "blocked"]);
    let sources = json!({
        "git-force-push": {"asked": 2, "ran": 1, "not_run": 1, "blocked": 0},
        "deploy": {"asked": 0, "ran": 0, "not_run": 0, "blocked": 1},
    });
    assert_eq!(
        data["stats"]["objections"],
        json!({"asked": 2, "ran": 1, "not_run": 1, "blocked": 1, "sources": sources})
    );
    let text = sandbox.run(&["stats"]).success();
    assert!(
        text.contains("2 asked about (1 then ran, 1 did not), 1 blocked") && text.contains("git-force-push"),
        "{text}"
    );
}

#[test]
fn a_failed_call_is_one_row() {
    let sandbox = Sandbox::with_repository();
    let mut calls = [(); 2].map(|()| Sandbox::call("Bash", &json!({"command": "grep x y"})));
    calls.iter().for_each(|call| drop(sandbox.hook("PreToolUse", call)));
    for (call, error) in calls.iter_mut().zip(["first failure", "second failure"]) {
        call["error"] = json!(error);
        sandbox.hook("PostToolUseFailure", call);
    }
    let data = sandbox.dashboard_data(&[]);
    assert_eq!(column(&data["timeline"]["turns"][0]["moments"], "tool_error"), ["first failure", "second failure"]);
    assert_eq!(data["stats"]["activity"], json!({"prompts": 0, "calls": 2, "failed_calls": 2}));
}

#[test]
fn steps_are_shown_without_the_log() {
    let sandbox = Sandbox::with_repository();
    sandbox.configure(&json!({"execution_settings": {"enable_performance_tracking": false}}));
    sandbox.agent_runs("rm src/lib.rs");
    assert_eq!(column(&sandbox.dashboard_data(&[])["timeline"]["turns"][0]["moments"], "text"), ["rm src/lib.rs"]);
}

#[test]
fn diffs_come_on_request_without_secrets_or_ignored_files() {
    let sandbox = Sandbox::with_repository();
    let password = ["Maple7", "river42"].concat();
    sandbox.agent_writes("config.yml", &format!("colour: teal\npassword:\n  {password}\n"));
    sandbox.agent_writes(".env", "MODE=first-value\n");
    assert!(!sandbox.dashboard(&[]).contains("teal"));
    let page = sandbox.dashboard(&["--diffs"]);
    assert!(page.contains(r"+colour: teal\n+password:\n+  [REDACTED]\n") && page.contains("ignored by git"));
    assert!(!page.contains(&password) && !page.contains("first-value"));
    assert!(sandbox.run(&["stats", "--diffs"]).failure().contains("--html"));
}

#[test]
fn diffs_are_bounded_and_say_what_they_leave_out() {
    let sandbox = Sandbox::with_repository();
    sandbox.prompted_commands("a", "Count", &["for n in $(seq 12); do seq $n 30000 > $n.txt; done"]);
    let diff = sandbox.dashboard_data(&["--diffs"])["timeline"]["turns"][0]["diff"].take();
    assert!(diff.to_string().len() < 700_000);
    assert!(column(&diff["files"], "is_cut").iter().all(|is_cut| **is_cut == true));
    assert!(
        diff["notes"][0].as_str().unwrap().starts_with("no room for 2 more files; run `alfred-hooks diff "),
        "{}",
        diff["notes"]
    );
}

//! `stats` and `log`.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::PathBuf;
use std::time::Duration;

use alfred_base::Environment;
use alfred_base::activity::{Detail, Step, StepStatus, Summary, Trace, names};
use alfred_core::Project;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{BINARY, Killer, Sandbox, eventually};

impl Sandbox {
    /// Records an invented event that took `milliseconds` and ended `hours_ago`.
    pub(crate) fn invent(&self, event: &str, milliseconds: u64, hours_ago: i64, report: impl FnOnce(&Trace)) {
        let trace = Trace::default();
        report(&trace);
        let duration = Duration::from_millis(milliseconds);
        let summary = Summary { event, session_id: "invented", prompt_id: "", tool: "", duration };
        let time = Timestamp::now() - SignedDuration::from_hours(hours_ago);
        trace.write_at(time, &self.located().state, &summary, Detail::Normal).unwrap();
    }

    pub(crate) fn located(&self) -> Project {
        let mut environment = Environment::isolated(&self.home, &self.project);
        environment.state_home = self.state.clone();
        Project::at(&environment, &self.project)
    }

    fn current_log(&self) -> PathBuf {
        self.located().state.join("activity/v1/current.log")
    }

    fn stats(&self) -> Value {
        self.run(&["stats", "--json"]).json()
    }

    fn logged(&self, options: &[&str]) -> Vec<Value> {
        serde_json::from_value(self.run(&[&["log", "--json"], options].concat()).json()).unwrap()
    }
}

pub(crate) fn step<'a>(name: &'a str, status: StepStatus, detail: &'a str) -> Step<'a> {
    Step { chain: "checks", name, status, duration: Duration::from_millis(2), detail }
}

#[test]
fn stats_gives_exact_figures_across_segments() {
    let sandbox = Sandbox::new();
    for milliseconds in (1..=200).rev() {
        sandbox.invent("PreToolUse", milliseconds, 0, |trace| {
            trace.note(names::VERDICT, if milliseconds % 4 == 0 { "undoable" } else { "safe" });
            let failure = format!("exit 3: line {milliseconds}");
            trace.step(match milliseconds % 50 {
                0 => step("lint", StepStatus::Failed, &failure),
                1 => step("lint", StepStatus::Blocked, "no tabs"),
                _ => step("lint", StepStatus::Passed, ""),
            });
        });
        if milliseconds == 120 {
            fs::rename(sandbox.current_log(), sandbox.current_log().with_file_name("00000001.log")).unwrap();
        }
    }
    for (memories, relevance) in [(0.0, None), (0.0, None), (1.0, Some(0.5)), (3.0, Some(1.0))] {
        sandbox.invent("UserPromptSubmit", 1, 0, |trace| {
            trace.count(names::MEMORY_RECALLED, memories);
            relevance.inspect(|&score| trace.count(names::MEMORY_RELEVANCE, score));
        });
    }
    sandbox.invent("Stop", 1, 0, |trace| trace.note(names::BREAKER, "unit tests open"));

    let stats = sandbox.stats();
    let expected = json!({
        "count": 200, "p50_ms": 100.0, "p95_ms": 190.0, "p99_ms": 198.0, "max_ms": 200.0,
        "total_ms": 20100.0, "failures": 4, "success_rate": 0.98,
    });
    assert_eq!(stats["events"]["PreToolUse"], expected);
    for (pointer, value) in [
        ("/total/count", json!(205)),
        ("/chains/checks/events/PreToolUse", json!(200)),
        ("/chains/checks/steps/0/outcomes/blocked", json!(4)),
        ("/failures/0/cause", json!("exit 3")),
        ("/failures/0/count", json!(4)),
        ("/failures/0/last_detail", json!("exit 3: line 50")),
        ("/guard/undoable", json!(50)),
        ("/memory/memories_recalled", json!(4)),
        ("/injection/hit_rate", json!(0.5)),
        ("/injection/mean_relevance", json!(0.75)),
        ("/breakers/recent/0/step", json!("unit tests")),
    ] {
        assert_eq!(stats.pointer(pointer), Some(&value), "{pointer}");
    }
    let text = sandbox.run(&["stats"]).success();
    let row = text.lines().find(|line| line.starts_with("PreToolUse")).unwrap();
    assert_eq!(row.split_whitespace().collect::<Vec<_>>().join(" "), "PreToolUse 200 100 ms 190 ms 198 ms 98%");
    assert!(text.contains("150 safe, 50 undoable") && !text.contains('\x1b'), "{text}");
}

#[test]
fn stats_keeps_chains_apart_and_shows_the_slowest_run() {
    let sandbox = Sandbox::new();
    for (chain, milliseconds) in [("edit", 4); 200].into_iter().chain([("edit", 3000), ("commit", 4)]) {
        let duration = Duration::from_millis(milliseconds);
        sandbox.invent("Stop", 1, 0, |trace| {
            trace.step(Step { chain, duration, ..step("lint", StepStatus::Failed, "exit 1") })
        });
    }
    let failures = &sandbox.stats()["failures"];
    assert_eq!([&failures[0]["chain"], &failures[1]["chain"], &failures[1]["source"]], ["edit", "commit", "lint"]);
    let text = Vec::from_iter(sandbox.run(&["stats"]).success().split_whitespace()).join(" ");
    assert!(
        ["exit 1 edit/lint 201", "exit 1 commit/lint 1", "4.00 ms 0% 3.0 s"].iter().all(|row| text.contains(row)),
        "{text}"
    );
}

#[test]
fn an_answer_is_found_in_a_later_segment_and_not_guessed_without_an_id() {
    let sandbox = Sandbox::new();
    for id in [Some("first"), Some("second"), None] {
        sandbox.invent("PreToolUse", 1, 0, |trace| {
            trace.call(names::CALL, id);
            trace.step(step("review", StepStatus::Asked, ""));
        });
    }
    fs::rename(sandbox.current_log(), sandbox.current_log().with_file_name("00000001.log")).unwrap();
    sandbox.invent("PostToolUse", 1, 0, |trace| trace.call(names::RAN, Some("first")));
    let fates = json!({"asked": 3, "ran": 1, "not_run": 1, "blocked": 0});
    assert_eq!(sandbox.stats()["objections"]["sources"], json!({"checks/review": fates}));
}

#[test]
fn since_narrows_both_commands_even_after_the_clock_went_back() {
    let sandbox = Sandbox::new();
    for hours_ago in [1, 100, 30, 0] {
        sandbox.invent("Stop", 1, hours_ago, |_| {});
    }
    for (since, count) in [("30m", 1), ("2h", 2), ("3d", 3), ("2001-01-01", 4)] {
        assert_eq!(sandbox.run(&["stats", "--json", "--since", since]).json()["total"]["count"], count);
        assert_eq!(sandbox.logged(&["--since", since]).len(), count);
    }
    assert!(sandbox.run(&["stats", "--since", "lately"]).failure().contains("7d"));
}

#[test]
fn a_project_without_events_is_no_error() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.stats()["events"], json!({}));
    assert_eq!(sandbox.logged(&[]), [] as [Value; 0]);
    assert!(sandbox.run(&["log"]).success().contains("No events"));
    assert!(sandbox.run(&["stats"]).success().contains("alfred-hooks init"));
    assert!(sandbox.run(&["stats", "--since", "1h"]).success().contains("Leave out `--since`"));
}

#[test]
fn log_filters_and_keeps_the_latest() {
    let sandbox = Sandbox::new();
    sandbox.invent("Stop", 1, 0, |trace| trace.step(step("tests", StepStatus::TimedOut, "after 5 s")));
    (2..=4).for_each(|milliseconds| sandbox.invent("Notification", milliseconds, 0, |_| {}));
    let times = |options| sandbox.logged(options).iter().map(|entry| entry["duration_ms"].clone()).collect::<Vec<_>>();
    assert_eq!(times(&["-n", "2"]), [3.0, 4.0]);
    assert_eq!(times(&["--failures"]), [1.0]);
    assert_eq!(times(&["--event", "notification", "--session", "inv"]), [2.0, 3.0, 4.0]);
    assert!(times(&["--session", "other"]).is_empty());
    let text = sandbox.run(&["log"]).success();
    assert!(text.contains("timed out checks/tests  2.00 ms  after 5 s"), "{text}");
}

#[test]
fn follow_prints_each_new_event_once_across_a_rotation() {
    let sandbox = Sandbox::new();
    sandbox.invent("First", 1, 0, |_| {});
    let output = sandbox.base.join("followed");
    let mut command = sandbox.command(BINARY);
    let mut follower =
        command.args(["log", "--follow", "--json"]).stdout(File::create(&output).unwrap()).spawn().unwrap();
    eventually("the old event", || sandbox.read(&output).contains("First"));
    sandbox.invent("Second", 1, 0, |_| {});
    fs::rename(sandbox.current_log(), sandbox.current_log().with_file_name("00000001.log")).unwrap();
    sandbox.invent("Third", 1, 0, |_| {});
    eventually("the new events", || sandbox.read(&output).contains("Third"));
    follower.kill().unwrap();
    follower.wait().unwrap();
    let events: Vec<Value> = sandbox
        .read(&output)
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["event"].take())
        .collect();
    assert_eq!(events, ["First", "Second", "Third"]);
}

#[test]
fn with_tracking_off_only_faults_are_recorded() {
    let sandbox = Sandbox::new();
    sandbox.configure(&json!({"execution_settings": {"enable_performance_tracking": false}}));
    sandbox.hook("Notification", &json!({"message": "waiting"}));
    assert!(!sandbox.current_log().exists());
    assert!(sandbox.run(&["stats"]).success().contains("enable_performance_tracking"));
    sandbox.run_with_input(&["Stop"], b"{broken").success();
    assert!(sandbox.run(&["log"]).success().contains("fault: bad input"));
}

#[test]
fn the_debug_level_adds_detail_but_no_secret_or_escape_code() {
    let sandbox = Sandbox::new();
    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    let command = format!("echo {token} '\x1b[2J' {} last-word", "word ".repeat(100));
    let call = Sandbox::call("Bash", &json!({"command": command}));
    sandbox.hook("PreToolUse", &call);
    assert!(!sandbox.run(&["log"]).success().contains("last-word"));
    sandbox.configure(&json!({"execution_settings": {"log_level": "debug"}}));
    sandbox.hook("PreToolUse", &call);
    assert!(sandbox.run(&["log"]).success().contains("last-word"));
    let stored = sandbox.read(sandbox.current_log());
    assert!(!stored.contains(&token) && !stored.contains('\x1b'), "{stored}");
    assert_eq!(sandbox.current_log().metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_damaged_log_costs_only_its_damaged_lines() {
    let sandbox = Sandbox::new();
    sandbox.invent("Stop", 1, 0, |_| {});
    let line = fs::read(sandbox.current_log()).unwrap();
    sandbox.write(sandbox.current_log(), [&line[..], b"\xff\0junk\n", &line[..9]].concat());
    sandbox.hook("Notification", &json!({}));
    let stats = sandbox.stats();
    assert_eq!(stats["total"]["count"], 2);
    assert_eq!(stats["warnings"], json!(["left out 1 damaged line of the activity log"]));
}

#[test]
fn hooks_at_once_rotate_the_log_and_lose_no_line() {
    let sandbox = Sandbox::new();
    sandbox.invent("Stop", 1, 0, |_| {});
    let line = fs::read(sandbox.current_log()).unwrap();
    let nearly_full = 3_999_500 / line.len();
    sandbox.write(sandbox.current_log(), line.repeat(nearly_full));
    std::thread::scope(|scope| {
        for _ in 0..32 {
            scope.spawn(|| sandbox.hook("CwdChanged", &json!({})));
        }
    });
    assert!(sandbox.current_log().with_file_name("00000001.log").exists());
    let stats = sandbox.stats();
    assert_eq!(stats["events"]["CwdChanged"]["count"], 32);
    assert_eq!(stats["total"]["count"], nearly_full + 32);
}

#[test]
fn a_killed_rotation_loses_no_line_and_the_next_event_finishes_it() {
    const CLOSED_KEPT: usize = 63;
    let (sandbox, mut killer) = (Sandbox::new(), Killer::new(7));
    sandbox.invent("Old", 1, 0, |_| {});
    let (current, line) = (sandbox.current_log(), fs::read(sandbox.current_log()).unwrap());
    let folder = current.parent().unwrap();
    let payload = sandbox.payload("CwdChanged", &json!({})).to_string();
    while !killer.is_done() {
        fs::remove_dir_all(folder).unwrap();
        // With so many to prune, rotation is a good part of the run, and kills land in it.
        (1..=200).for_each(|number| sandbox.write(folder.join(format!("{number:08}.log")), &line));
        File::create(&current).unwrap().write_all_at(&line, 4_000_000).unwrap();

        let killed = killer.run(sandbox.command(BINARY).arg("CwdChanged"), payload.as_bytes());
        sandbox.hook("Notification", &json!({}));

        let stats = sandbox.stats();
        let count = |event| stats["events"][event]["count"].as_u64().unwrap_or(0) as usize;
        assert_eq!((count("Old"), count("Notification")), (CLOSED_KEPT, 1), "{stats}");
        assert!(count("CwdChanged") == 1 || killed.code.is_none(), "{stats}");
        assert_eq!(stats["warnings"], json!([]));
        assert!(folder.join("00000201.log").exists());
    }
}

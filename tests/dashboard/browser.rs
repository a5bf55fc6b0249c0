//! The page as Chromium shows it.

use std::time::Duration;

use alfred_base::activity::{Step, StepStatus, names};
use serde_json::{Value, json};

use super::{MARKUP, with_markup_everywhere};
use crate::client::with_only_loopback;
use crate::observe::step;
use crate::support::{Output, Sandbox};

/// What an expression can call. A frame has any width, where the browser's window has a least one.
const HELPERS: &str = r#"
    const texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.innerText.replace(/\s+/g, " ").trim());
    const search = (words) => {
        const box = document.querySelector("input");
        box.value = words;
        box.dispatchEvent(new Event("input"));
        return texts(".turn[open] .moment .headline");
    };
"#;

impl Sandbox {
    /// The value of a JavaScript `expression` in the page with its diffs, `width` pixels wide and with no network.
    fn in_browser(&self, width: u32, expression: &str) -> Value {
        let report = format!("[{expression}, texts('body')[0]]");
        let script = format!("{HELPERS} parent.document.title = JSON.stringify({report})");
        let page = self.dashboard(&["--diffs"]) + &format!("<script>{{{script}}}</script>");
        let page = page.replace('&', "&amp;").replace('"', "&quot;");
        let host = format!(
            r#"<meta charset="utf-8"><title></title><iframe width="{width}" height="900" srcdoc="{page}"></iframe>"#
        );
        self.write(self.base.join("frame.html"), host);
        let found = self.shell("command -v chromium || command -v chromium-browser || command -v google-chrome");
        let mut browser = self.command(found.trim());
        browser.args(["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]);
        browser.args(["--disable-component-update", "--disable-sync", "--dump-dom"]);
        // Chromium refuses to start its sandbox as root.
        browser.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        browser.arg(format!("--user-data-dir={}", self.base.join("browser").display()));
        browser.arg(self.base.join("frame.html"));
        let document = with_only_loopback(|| Output::of(&mut browser, b"")).success();
        let title = document.split_once("<title>").unwrap().1.split_once("</title>").unwrap().0;
        let title = title.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
        let (value, text): (Value, String) = serde_json::from_str(&title).expect("the script should reach its end");
        assert!(text.contains("Written by alfred-hooks"), "the page's script did not reach its end: {text}");
        assert!(
            ["NaN", "undefined", "null", "Infinity", "[object", "false"].iter().all(|slip| !text.contains(slip)),
            "{text}"
        );
        value
    }
}

fn busy_project() -> Sandbox {
    let sandbox = Sandbox::with_repository();
    sandbox.prompted_commands("a", "Drop the sources", &["rm -rf src"]);
    sandbox.prompted_commands("b", "Look for them", &["ls src || true", "sh -c 'mkdir -p src; rmdir src'"]);
    sandbox.prompted_commands("b", "Add the coupon", &["echo discount > coupon.txt", "ls"]);
    sandbox.question_about("git push --force origin main", true);
    let mut call = Sandbox::call("Bash", &json!({"command": "make"}));
    sandbox.hook("PreToolUse", &call);
    call["error"] = json!("ECONNREFUSED on port 5432");
    sandbox.hook("PostToolUseFailure", &call);
    sandbox.run_with_input(&["Stop"], b"{broken").success();
    for run in 0..8 {
        sandbox.invent("Stop", 5, 0, |trace| {
            let duration = Duration::from_millis(if run < 2 { 3000 } else { 4 });
            trace.step(Step { duration, ..step("tests", StepStatus::Passed, "") });
        });
    }
    for (rule, chain) in (1..=7).zip(["before_commit", "after_edit"].into_iter().cycle()) {
        sandbox.invent("PreToolUse", 1, 0, |trace| {
            trace.step(Step { chain, ..step("lint", StepStatus::Failed, "exit 1") });
            trace.note(names::RULE, &format!("rule-number-{rule}"));
            trace.step(step("guard", StepStatus::Asked, ""));
        });
    }
    sandbox
}

#[test]
#[ignore = "needs Chromium"]
fn users_text_stays_text() {
    let sandbox = with_markup_everywhere();
    sandbox.agent_writes("page.html", MARKUP);
    let seen = sandbox.in_browser(
        1280,
        "[texts('.patch .added'), texts('.picker b')[1], texts('img'), document.querySelectorAll('svg').length]",
    );
    assert_eq!(seen, json!([[format!("+{MARKUP}")], MARKUP, [], 2]));
}

#[test]
#[ignore = "needs Chromium"]
fn a_new_project_is_told_what_to_do() {
    let sandbox = Sandbox::new();
    for _ in ["before any event", "before any prompt"] {
        let seen = sandbox.in_browser(1280, "[texts('.welcome code'), texts('.tile')]");
        assert_eq!(seen, json!([["alfred-hooks init", "alfred-hooks doctor"], []]));
        sandbox.hook("SessionStart", &json!({"source": "startup"}));
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_search_finds_whatever_the_turns_show() {
    let sandbox = busy_project();
    let turns = sandbox.dashboard_data(&[])["timeline"]["turns"].take();
    let first = turns.as_array().unwrap().last().unwrap();
    let (removal, coupon) = (json!(["Bash rm -rf src undoable"]), "Bash echo discount > coupon.txt");
    let cases = [
        ("SRC", removal.clone()),
        ("lib.rs", removal.clone()),
        (first["id"].as_str().unwrap(), removal.clone()),
        (first["moments"][1]["checkpoint"].as_str().unwrap(), removal),
        ("coupon add", json!([coupon, "Bash ls changed no file"])),
        ("+discount", json!([coupon, "Bash ls changed no file"])),
        ("econnrefused", json!(["Bash make changed no file"])),
        ("git-force-push", json!(["Bash git push --force origin main irreversible asked, then ran"])),
        ("bad input", json!(["Stop"])),
        ("no such thing", json!([])),
    ];
    let seen =
        sandbox.in_browser(1280, &format!("{}.map(search)", json!(Vec::from_iter(cases.iter().map(|case| case.0)))));
    for ((words, expected), seen) in cases.iter().zip(seen.as_array().unwrap()) {
        assert_eq!(seen, expected, "{words}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn steps_that_changed_nothing_say_so_and_offer_no_command() {
    let click = "document.querySelector('.picker button:not([hidden])').click()";
    let seen =
        busy_project().in_browser(1280, &format!("(search('src'), {click}, [texts('.marks'), texts('.command')])"));
    assert_eq!(seen, json!([["changed no file", "changed no file"], []]));
}

#[test]
#[ignore = "needs Chromium"]
fn without_checkpoints_no_call_is_said_to_have_changed_nothing() {
    let sandbox = Sandbox::with_repository();
    sandbox.configure(&json!({"checkpoints": {"enabled": false}}));
    sandbox.agent_writes("notes.txt", "one\n");
    assert_eq!(sandbox.in_browser(1280, "texts('.marks')"), json!(["checkpoints are off"]));
}

#[test]
#[ignore = "needs Chromium"]
fn every_rule_each_chains_failures_and_the_tail_are_in_sight_on_a_phone() {
    let outside = "[...document.querySelectorAll('main *')].filter((node) => node.getBoundingClientRect().right > innerWidth).length";
    let expression = format!(
        "[innerWidth, {outside}, texts('#features td code').length, texts('.list b'), texts('.step, .latency tr')]"
    );
    let seen = busy_project().in_browser(390, &expression);
    assert_eq!([&seen[0], &seen[1], &seen[2]], [390, 0, 8]);
    assert_eq!(seen[3], json!(["before_commit/lint", "after_edit/lint", "Stop"]));
    for row in ["tests 8 passed median 4 ms, slowest 3 s", "checks/tests 8 4 ms 3 s 3 s 3 s 100%"] {
        assert!(seen[4].as_array().unwrap().contains(&json!(row)), "{}", seen[4]);
    }
}

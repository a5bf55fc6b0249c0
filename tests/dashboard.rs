//! `stats --html`, as a file and as a browser shows it.

use std::os::unix::fs::PermissionsExt;

use alfred_base::activity::{StepStatus, names};
use serde_json::{Value, json};

use crate::client::with_only_loopback;
use crate::observe::step;
use crate::support::{Output, Sandbox};

/// Text that would be markup, or one of the template's own placeholders, if it were not kept as text.
const MARKUP: &str = "</script><img src=x><!-- /* script */ /* data */ &amp;";

impl Sandbox {
    fn dashboard(&self) -> String {
        let file = self.base.join("dashboard.html");
        self.run(&["stats", "--html", file.to_str().unwrap()]).success();
        self.read(file)
    }

    fn dashboard_data(&self) -> Value {
        let page = self.dashboard();
        let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
        serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
    }

    /// The visible part of the document after its script and then `actions`, in a browser with no network.
    fn dashboard_in_browser(&self, actions: &str) -> String {
        let page = self.dashboard() + &format!("<script>{actions}</script>");
        self.write(self.base.join("dashboard.html"), page);
        let found = self.shell("command -v chromium || command -v chromium-browser || command -v google-chrome");
        let mut browser = self.command(found.trim());
        browser.args(["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]);
        browser.args(["--disable-component-update", "--disable-sync", "--dump-dom"]);
        // Chromium refuses to start its sandbox as root.
        browser.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        browser.arg(format!("--user-data-dir={}", self.base.join("browser").display()));
        browser.arg(self.base.join("dashboard.html"));
        let document = with_only_loopback(|| Output::of(&mut browser, b"")).success();
        let body = document.split_once("<body>").unwrap().1.split_once("<script").unwrap().0;
        assert!(body.contains("Written by alfred-hooks"), "the script did not reach its end: {body}");
        assert!(["NaN", "undefined", "null", "Infinity", "[object"].iter().all(|slip| !body.contains(slip)), "{body}");
        body.to_owned()
    }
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
    let page = sandbox.dashboard();
    assert!(page.contains("default-src 'none'"));
    assert!(["https:", "<link", "<img", "<script src", "url(", "innerHTML"].iter().all(|load| !page.contains(load)));
    assert_eq!(sandbox.dashboard_data()["timeline"]["conversations"][0]["moments"][0]["text"], MARKUP);
    assert_eq!(sandbox.base.join("dashboard.html").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(sandbox.run(&["stats", "--html", "."]).failure().contains("cannot write"));
}

#[test]
fn plots_keep_only_periods_with_events_when_the_clock_has_jumped() {
    let sandbox = Sandbox::new();
    for hours_ago in (0..100).chain([400_000, -400_000]) {
        sandbox.invent("Stop", 1, hours_ago, |_| {});
    }
    let periods = &sandbox.dashboard_data()["periods"];
    assert_eq!(periods["seconds"], 4 * 3600);
    let counts = periods["points"].as_array().unwrap().iter().map(|point| point["count"].as_u64().unwrap());
    assert_eq!(counts.sum::<u64>(), 102);
}

#[test]
#[ignore = "needs Chromium"]
fn the_browser_shows_users_text_as_text() {
    let body = with_markup_everywhere().dashboard_in_browser("");
    assert!(body.contains("&lt;/script&gt;&lt;img src=x&gt;&lt;!-- /* script */ /* data */ &amp;amp;"), "{body}");
    assert!(!body.contains("<img") && body.matches("<svg").count() == 2, "{body}");
}

#[test]
#[ignore = "needs Chromium"]
fn the_browser_shows_a_project_without_events() {
    assert!(Sandbox::new().dashboard_in_browser("").contains("No conversation has been recorded"));
}

#[test]
fn the_timeline_gives_each_step_its_files_and_a_command_that_restores_it() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(".env", "MODE=first-value\n");
    let before = sandbox.tree();
    sandbox.hook("UserPromptSubmit", &json!({"prompt": "Clear out the sources"}));
    sandbox.agent_runs("rm -rf src .env");
    sandbox.hook("PreToolUse", &Sandbox::call("Bash", &json!({"command": "git push --force origin main"})));
    sandbox.hook("UserPromptSubmit", &json!({"session_id": "session-2", "prompt": "Something else"}));

    let data = sandbox.dashboard_data();
    assert!(!data.to_string().contains("first-value"));
    assert_eq!(data["timeline"]["conversations"][0]["id"], "session-2");
    let [prompt, removal, push] = &data["timeline"]["conversations"][1]["moments"].as_array().unwrap()[..] else {
        panic!("{data}")
    };
    assert_eq!(prompt["text"], "Clear out the sources");
    assert_eq!([&removal["verdict"], &push["verdict"]], ["undoable", "irreversible"]);
    assert_eq!(push["objections"][0]["status"], "asked");
    assert!(
        removal["checkpoint"]["changes"].as_array().unwrap().contains(&json!(["deleted", "src/lib.rs"])),
        "{removal}"
    );
    assert!(data["stats"]["checkpoints"]["stored"].as_u64() > Some(0));
    sandbox.shell(removal["checkpoint"]["restore"].as_str().unwrap());
    assert_eq!(sandbox.tree(), before);
}

#[test]
#[ignore = "needs Chromium"]
fn a_click_or_a_search_opens_another_conversation() {
    let sandbox = Sandbox::with_repository();
    sandbox.agent_runs("rm src/lib.rs");
    sandbox.hook("UserPromptSubmit", &json!({"session_id": "session-2", "prompt": "Something else"}));
    let click = "document.querySelectorAll('.picker button')[1].click()";
    let search =
        "const box = document.querySelector('input'); box.value = 'LIB.RS'; box.dispatchEvent(new Event('input'))";
    let shows_the_step = |actions| sandbox.dashboard_in_browser(actions).contains("checkpoint restore");
    assert_eq!(["", click, search].map(shows_the_step), [false, true, true]);
}

#[test]
fn a_failed_call_is_one_row() {
    let sandbox = Sandbox::with_repository();
    for error in ["first failure", "second failure"] {
        let mut call = Sandbox::call("Bash", &json!({"command": "make"}));
        sandbox.hook("PreToolUse", &call);
        call["error"] = json!(error);
        sandbox.hook("PostToolUseFailure", &call);
    }
    let data = sandbox.dashboard_data();
    let moments = data["timeline"]["conversations"][0]["moments"].as_array().unwrap();
    let errors = Vec::from_iter(moments.iter().map(|moment| &moment["tool_error"]));
    assert_eq!(errors, ["first failure", "second failure"]);
}

//! `alfred-hooks run`.

use serde_json::json;

use crate::support::{BINARY, Output, Sandbox};

#[test]
fn a_programs_whole_run_is_one_turn_with_its_input_and_exit_code() {
    let sandbox = Sandbox::with_work_in_progress();
    let before = sandbox.tree();
    let output = sandbox
        .run_with_input(&["run", "--", "sh", "-c", "cat; rm -r src; git commit -qam gone; exit 3", "--json"], b"typed");
    assert_eq!((output.code, &*output.stdout), (Some(3), "typed"));
    let [turn] = &sandbox.history(&[])[..] else { panic!() };
    assert!(turn["client"] == "run" && turn["prompt"].as_str().unwrap().starts_with("sh -c"), "{turn}");
    assert!(output.stderr.contains(turn["id"].as_str().unwrap()));
    sandbox.undo();
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn a_signal_ends_the_program_and_its_work_is_still_recorded() {
    let sandbox = Sandbox::with_repository();
    let output = sandbox.run(&["run", "sh", "-c", "rm README.md; kill -INT $PPID; kill -TERM $PPID; exec sleep 60"]);
    assert_eq!(output.code, Some(143));
    sandbox.undo();
    assert!(sandbox.exists("README.md"));
}

#[test]
fn nothing_starts_that_could_not_be_undone() {
    let sandbox = Sandbox::with_repository();
    assert!(sandbox.run(&["run", "--", "no-such-program"]).failure().contains("cannot start no-such-program"));
    let in_home = Output::of(sandbox.command(BINARY).args(["run", "touch", "made"]).current_dir(&sandbox.home), b"");
    assert!(in_home.failure().contains("touch was not started") && !sandbox.exists("../home/made"));
}

#[test]
fn a_program_that_has_hooks_after_all_keeps_its_own_steps() {
    let sandbox = Sandbox::with_repository();
    let call = sandbox.payload("", &Sandbox::call("Bash", &json!({"command": "./generate"})));
    sandbox.write("../call", call.to_string());
    let script = "touch outer; alfred-hooks PreToolUse <../call; touch inner; alfred-hooks PostToolUse <../call";
    sandbox.run(&["run", "sh", "-c", script]).success();
    let changed = Vec::from_iter(
        sandbox
            .history(&[])
            .into_iter()
            .map(|turn| json!([turn["client"], turn["changes"][0]["path"], turn["changes"][1]])),
    );
    assert_eq!(changed, [json!(["claude", "inner", null]), json!(["run", "outer", null])]);
}

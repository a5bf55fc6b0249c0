//! What cannot be held is named, and a step that destroys it is never passed over.

use serde_json::{Value, json};

use crate::support::Sandbox;

/// Checks that the last step, whose end was answered with `answer`, counts as having lost `path`.
#[track_caller]
pub(super) fn assert_told_of_loss(sandbox: &Sandbox, answer: &Value, path: &str) {
    for told in [&answer["systemMessage"], &answer["hookSpecificOutput"]["additionalContext"]] {
        assert!(told.as_str().is_some_and(|text| text.contains(path) && text.contains("cannot be undone")), "{answer}");
    }
    assert!(sandbox.run(&["checkpoint", "list", "-n", "1"]).success().contains(&format!("cannot be undone: {path}")));
    assert!(sandbox.run(&["undo"]).failure().contains(&format!("left: {path}: the checkpoint does not hold it")));
    assert!(sandbox.exists("good"));
}

#[test]
fn a_step_that_destroys_what_is_excluded_is_reported_and_stops_undo() {
    for script in ["rm -r data", "rm data/sets/a/one", "echo x > data/sets/a/one"] {
        let sandbox = Sandbox::with_repository();
        sandbox.configure(&json!({"checkpoints": {"exclude": ["data/sets"]}}));
        sandbox.write("data/sets/a/one", "1");
        std::thread::sleep(std::time::Duration::from_millis(20));
        assert!(sandbox.agent_runs("touch good")[1]["systemMessage"].is_null());
        assert_told_of_loss(&sandbox, &sandbox.agent_runs_unseen(script)[1], "data/sets");
        sandbox.undo();
        assert!(!sandbox.exists("good"));
    }
}

#[test]
fn what_is_not_held_is_moved_back_and_its_copies_are_never_deleted() {
    let sandbox = Sandbox::with_repository();
    sandbox.configure(&json!({"checkpoints": {"exclude": ["data"]}}));
    sandbox.shell("mkdir -p data src/data target; echo precious | tee data/db src/data/upload target/built");
    let before = sandbox.tree();
    for script in ["mv data data2", "git mv src web", "mv target target.old", "mv data old.log"] {
        assert!(sandbox.agent_runs_unseen(script)[1]["systemMessage"].is_null(), "{script}");
        sandbox.undo();
        assert!(sandbox.tree() == before, "{script}");
    }
    sandbox.agent_runs_unseen("tar cf archive.tar data; rm -r data");
    assert!(sandbox.run(&["undo"]).failure().contains("archive.tar: it may hold the only copy of data"));
    sandbox.run(&["undo", "--keep"]).success();
    assert!(sandbox.exists("archive.tar"));
    sandbox.agent_runs_unseen("git stash -q --all");
    sandbox.run(&["undo"]).failure();
    assert_eq!(sandbox.shell("git show 'stash^3:src/data/upload'"), "precious\n");
}

#[test]
fn undo_stops_at_the_removal_of_a_rebuildable_folder() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("target/built", "x");
    sandbox.agent_runs("touch good");
    assert!(sandbox.agent_runs_unseen("rm -rf target")[1]["systemMessage"].is_null());
    assert!(sandbox.run(&["undo"]).failure().contains("left: target"));
    assert!(sandbox.exists("good"));
    sandbox.undo();
    assert!(!sandbox.exists("good"));
}

#[test]
fn a_crowded_folder_is_named_with_its_setting_and_what_is_beside_it_is_held() {
    let sandbox = Sandbox::with_repository();
    sandbox.configure(&json!({"checkpoints": {"max_ignored_files": 50}}));
    sandbox.shell(
        "mkdir -p data/images/{a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t} logs; touch data/images/{a..t}/{1..3} logs/{1..60}.log
         echo 1 | tee data/labels logs/README",
    );
    sandbox.settle();
    for report in [sandbox.run(&["status"]).success(), sandbox.run(&["doctor"]).stdout] {
        assert!(
            report.contains("data/images, logs (too many files)") && report.contains("checkpoints.max_ignored_files"),
            "{report}"
        );
    }
    assert!(sandbox.agent_runs("touch good")[0]["systemMessage"].as_str().unwrap().contains("data/images"));
    assert!(sandbox.agent_runs("touch again")[0]["systemMessage"].is_null());
    sandbox.assert_undoes_unseen("rm data/labels; echo 2 > logs/README");
    assert_told_of_loss(&sandbox, &sandbox.agent_runs_unseen("rm data/images/c/2")[1], "data/images");
    sandbox.configure(&json!({}));
    sandbox.assert_undoes_unseen("rm -r data/images");
}

#[test]
fn git_is_asked_about_before_it_discards_an_excluded_file() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("data/set", "");
    for (excluded, is_asked) in [("data", false), ("*.md", true)] {
        sandbox.configure(&json!({"checkpoints": {"exclude": [excluded]}}));
        assert_eq!(sandbox.agent_runs_approved("git reset -q --hard").is_some(), is_asked, "{excluded}");
    }
}

#[test]
fn a_new_repository_at_the_root_stays() {
    let sandbox = Sandbox::new();
    sandbox.agent_runs("touch work");
    sandbox.agent_runs("git init -q --template=");
    assert!(sandbox.run(&["undo"]).failure().contains("repository stays"));
    assert!(sandbox.exists("work") && sandbox.exists(".git"));
}

//! Files outside the project that a command names.

use crate::support::Sandbox;

fn project() -> Sandbox {
    let sandbox = Sandbox::with_repository();
    sandbox.shell(
        "cd; mkdir -p docs/old; echo 1 | tee .zshrc docs/thesis docs/old/notes; head -c 2000000 /dev/urandom > film",
    );
    sandbox
}

#[test]
fn an_approved_mistake_is_undone_and_the_question_stays() {
    let sandbox = project();
    let state = || (sandbox.shell("cd; find . | sort; find . -type f | sort | xargs cksum"), sandbox.tree());
    let before = state();
    for (command, is_asked) in [
        ("rm -r ~/docs ~/film", true),
        ("ln -sfn \"$PWD/README.md\" ~/.zshrc", true),
        ("echo lost > ~/film", true),
        ("echo more >> ~/.zshrc", false),
        ("mv ~/film ~/docs src", false),
        ("mv README.md ~/docs", false),
    ] {
        assert_eq!(sandbox.agent_runs_approved(command).is_some(), is_asked, "{command}");
        assert_ne!(state(), before, "{command}");
        sandbox.undo();
        assert_eq!(state(), before, "{command}");
    }
}

#[test]
fn a_file_that_a_script_moved_in_is_not_deleted() {
    let sandbox = project();
    std::thread::sleep(std::time::Duration::from_millis(1100));
    sandbox.agent_runs_unseen("mv ~/docs/thesis .; touch made");
    assert!(sandbox.run(&["undo"]).failure().contains("thesis: it is older than the step"));
    assert_eq!([sandbox.exists("thesis"), sandbox.exists("made")], [true, false]);
}

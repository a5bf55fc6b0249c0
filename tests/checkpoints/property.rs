//! A random tree, changed by a random mix of shell steps, edits and the user's own work, undoes exactly.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{Sandbox, Tree};

#[derive(Clone, Debug)]
enum Action {
    Shell(String),
    Edit(String, String),
    /// The user works in a folder of their own, which is why nothing conflicts.
    User(String, String),
}

fn path() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(vec!["a", "b", "c d"]), 1..4).prop_map(|parts| parts.join("/"))
}

fn command() -> impl Strategy<Value = String> {
    (0..10, path(), path(), 0..100).prop_map(|(kind, path, other, number)| {
        let parent = format!("mkdir -p \"$(dirname '{path}')\"");
        match kind {
            0 | 1 => format!("{parent} && echo {number} >> '{path}'"),
            2 => format!("rm -rf '{path}'"),
            3 => format!("mv '{path}' '{other}'"),
            4 => format!("chmod 7{}{} '{path}'", number % 8, number / 13),
            5 => format!("rm -rf '{path}'; {parent} && ln -s '{other}' '{path}'"),
            6 => format!("mkdir -p '{path}'"),
            7 => format!("git add -A -- . ':!user'; git commit -qm {number}"),
            8 => format!("git add '{path}'; git branch -f b{}", number % 3),
            _ => "git reset -q --hard".to_owned(),
        }
    })
}

fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        3 => prop::collection::vec(command(), 1..4).prop_map(|commands| Action::Shell(commands.join("; ") + "; true")),
        2 => (path(), "[a-z\n]{0,20}").prop_map(|(path, content)| Action::Edit(path, content)),
        1 => ("[xy]", "[a-z]{5}").prop_map(|(name, content)| Action::User(format!("user/{name}"), content)),
    ]
}

/// A change anywhere: in source, in ignored folders, and in each kind of nested repository. None only
/// appends, since an ignored file that does is taken for a log.
fn unseen_change() -> impl Strategy<Value = String> {
    let places = vec![".", "src", "data", "data/out", "data/api", "data/api/target", "data/tree", "module"];
    let place = || prop::sample::select(places.clone());
    let name =
        || prop::sample::select(vec!["a", "a/b", "file", ".env", "x.log", "own.tmp", ".gitignore", "target/code"]);
    (0..15, place(), name(), place(), name(), 0..100).prop_map(
        |(kind, place, name, other_place, other_name, number)| {
            let (path, other) = (format!("{place}/{name}"), format!("{other_place}/{other_name}"));
            let parent = format!("mkdir -p $(dirname {path})");
            match kind {
                0 | 1 => format!("{parent} && echo {number} > {path}"),
                2 => format!("{parent} && head -c 1{number:02}0001 /dev/urandom > {path}"),
                3 => format!("rm -rf {path}"),
                4 => format!("mv {path} {other}"),
                5 => format!("chmod 7{}0 {path}", number % 8),
                6 => format!("rm -rf {path}; {parent} && ln -s nowhere {path}"),
                7 => format!("git -C {place} add -u; git -C {place} commit -qm {number}"),
                8 => format!("git -C {place} reset -q --hard HEAD~{}", number % 2),
                9 => format!("git -C {place} clean -qfdx"),
                10 => format!("git -C {place} stash -q; git -C {place} checkout -qB b{}", number % 3),
                11 if place != "." => format!("rm -rf {place}"),
                12 if place != "." => format!("mv {place} moved{number}"),
                13 => format!("git clone -q ../library {path}"),
                _ => format!("git -C {place} stash clear; git -C {place} tag t{number}"),
            }
        },
    )
}

fn split(mut tree: Tree) -> (Tree, Vec<String>) {
    let users = tree.files.extract_if(.., |path, _| path.starts_with("user")).map(|(_, content)| content).collect();
    (tree, users)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: ProptestConfig::default().cases / 16, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, max_shrink_iters: 30, ..ProptestConfig::default() })]

    #[test]
    fn one_undo_takes_back_whatever_a_script_did(
        start in prop::collection::vec(unseen_change(), 0..8),
        script in prop::collection::vec(unseen_change(), 1..8),
    ) {
        let sandbox = super::nested::project();
        // The tree has no folder that a tool could make again.
        sandbox.configure(&serde_json::json!({"checkpoints": {"include": ["target"]}}));
        sandbox.shell(&format!("mkdir data/out; {}\ntrue", start.join("; ")));
        sandbox.agent_runs("touch good");
        let before = sandbox.tree();
        sandbox.agent_runs_unseen(&format!("{}; touch last", script.join("; ")));
        let report = sandbox.run(&["undo"]);
        prop_assert_eq!((sandbox.tree(), report.code), (before, Some(0)), "{:?}", report);
    }

    #[test]
    fn every_step_undoes_exactly(start in prop::collection::vec(command(), 0..12), actions in prop::collection::vec(action(), 1..9)) {
        let sandbox = Sandbox::with_repository();
        sandbox.shell(&format!("mkdir user; {}\ntrue", start.join("; ")));
        let mut states = vec![split(sandbox.tree()).0];
        for action in &actions {
            match action {
                Action::Shell(command) => drop(sandbox.agent_runs_approved(command)),
                Action::User(path, content) => sandbox.write(path, content),
                Action::Edit(path, content) => {
                    let file = sandbox.project.join(path);
                    let call = Sandbox::call("Write", &serde_json::json!({"file_path": file}));
                    sandbox.play(&call, || drop(std::fs::create_dir_all(file.parent().unwrap()).and_then(|()| std::fs::write(&file, content))));
                }
            }
            states.push(split(sandbox.tree()).0);
        }
        states.dedup();
        let (last, users) = (states.len() - 1, split(sandbox.tree()).1);
        for expected in states[..last].iter().rev() {
            sandbox.undo();
            let (tree, kept) = split(sandbox.tree());
            prop_assert_eq!((&tree, &kept), (expected, &users));
        }
        sandbox.run(&["undo"]).failure();
        for expected in &states[1..] {
            sandbox.run(&["redo"]).success();
            prop_assert_eq!(&split(sandbox.tree()).0, expected);
        }
    }
}

//! Ignored files: which are held, and which of their changes are a step's.

use serde_json::json;

use crate::support::Sandbox;

fn project() -> Sandbox {
    let sandbox = Sandbox::with_repository();
    sandbox
        .shell("mkdir -p data/raw data/out; echo 1,cat | tee data/raw/labels.csv data/out/scores.csv .env server.log");
    sandbox
}

#[test]
fn whatever_a_script_does_to_ignored_files_is_undone() {
    let sandbox = project();
    sandbox.shell("head -c 3000000 /dev/urandom > data/model.bin");
    for script in [
        "rm -r data .env",
        ": > data/raw/labels.csv; echo other > .env; echo new > data/raw/new.csv",
        "mv data/out/scores.csv data/raw/labels.csv",
        "mv data/raw src/raw",
        "printf x | dd of=data/model.bin bs=1 seek=2000000 conv=notrunc",
        "rm .gitignore && git clean -qfd",
        "echo src/ >> .gitignore; git rm -rq --cached src",
        "tar cf archive.tar data; rm -r data",
        "git stash -q --all",
        "rm -r data/raw; touch data/pyvenv.cfg",
    ] {
        sandbox.assert_undoes_unseen(script);
    }
}

#[test]
fn only_a_tools_own_ignored_folder_is_left_out() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(".gitignore", "data/*\ntarget/\nbuild/\nout/\nnode_modules/\nenv/\nobj/\n");
    let held = ["data/out", "data/target", "data/build", "build", "out", "src/target", "tracked/__pycache__"];
    let rebuildable = ["target", "web/node_modules", "data/node_modules", "env", "app/obj", ".pytest_cache", "tools"];
    held.iter()
        .chain(&rebuildable)
        .for_each(|folder| sandbox.write(format!("{folder}/file"), format!("<in {folder}>")));
    sandbox.shell("touch env/pyvenv.cfg app/App.csproj tools/CACHEDIR.TAG; echo '*' | tee .pytest_cache/.gitignore tools/.gitignore");
    sandbox.agent_runs("touch file");
    let is_stored = |folder: &&str| !sandbox.state_files_with(&format!("<in {folder}>")).is_empty();
    assert_eq!(held.iter().copied().filter(is_stored).collect::<Vec<_>>(), held);
    assert_eq!(rebuildable.iter().copied().filter(is_stored).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_new_cache_is_no_change() {
    let sandbox = Sandbox::with_repository();
    sandbox.agent_runs("touch good");
    sandbox.agent_runs_unseen("mkdir .pytest_cache target; echo '*' > .pytest_cache/.gitignore; touch target/built");
    sandbox.undo();
    assert_eq!(["good", ".pytest_cache", "target/built"].map(|name| sandbox.exists(name)), [false, true, true]);
}

#[test]
fn the_settings_override_what_is_rebuildable() {
    let sandbox = project();
    sandbox.shell("echo node_modules >> .gitignore; mkdir -p target node_modules/{patched,plain}");
    sandbox.shell(
        "for folder in target node_modules/{patched,plain} data/out; do echo \"<in $folder>\" > $folder/file; done",
    );
    sandbox.configure(
        &json!({"checkpoints": {"include": ["target", "node_modules/patched"], "exclude": ["./data/out/"]}}),
    );
    sandbox.assert_undoes_unseen("rm -r target node_modules/patched data/raw");
    assert!(["<in node_modules/plain>", "<in data/out>"].iter().all(|text| sandbox.state_files_with(text).is_empty()));
    sandbox.configure(&json!({}));
    sandbox.assert_undoes_unseen("rm -r data/out");
}

#[test]
fn a_file_that_only_grew_is_left_and_named_unless_the_command_names_it() {
    let sandbox = project();
    sandbox.agent_runs("touch good");
    sandbox.agent_runs_unseen("echo more >> server.log");
    let command = format!("alfred-hooks checkpoint restore {} server.log", sandbox.newest_checkpoint());
    assert!(sandbox.undo().contains(&format!("left: server.log: it only grew, as a log does; `{command}`")));
    assert_eq!((sandbox.exists("good"), sandbox.read("server.log").as_str()), (false, "1,cat\nmore\n"));
    sandbox.shell(&command);
    assert_eq!(sandbox.read("server.log"), "1,cat\n");
    sandbox.assert_undoes("echo more >> .env");
}

#[test]
fn a_file_that_also_changes_between_steps_is_left() {
    let sandbox = project();
    sandbox.agent_runs("touch good");
    sandbox.write("data/raw/labels.csv", "before");
    sandbox.agent_runs_unseen("echo during > data/raw/labels.csv");
    // One change between steps leaves a doubt, at which undo stops.
    let listed = sandbox.run(&["checkpoint", "list"]).success();
    assert!(listed.contains("perhaps: M data/raw/labels.csv"), "{listed}");
    assert!(sandbox.run(&["undo", "--dry-run"]).failure().contains("it also changes between steps"));
    std::thread::sleep(std::time::Duration::from_millis(30));
    sandbox.write("data/raw/labels.csv", "after");
    assert!(sandbox.undo().contains("left: data/raw/labels.csv"));
    assert_eq!((sandbox.exists("good"), sandbox.read("data/raw/labels.csv").as_str()), (false, "after"));
}

#[test]
fn the_agents_own_edit_between_steps_is_no_evidence() {
    let sandbox = project();
    sandbox.agent_runs("touch good");
    sandbox.agent_writes(".env", "edited");
    sandbox.assert_undoes_unseen("echo x > .env");
}

#[test]
fn tracked_files_that_match_a_rule_are_source() {
    let sandbox = project();
    sandbox.agent_runs("touch warm");
    sandbox.shell("git add -f server.log data/out");
    sandbox.assert_undoes_unseen("echo more | tee -a server.log data/out/scores.csv");
}

#[test]
fn restore_changes_an_existing_ignored_path_only_by_name() {
    let sandbox = project();
    sandbox.run(&["checkpoint", "create"]).success();
    let id = sandbox.newest_checkpoint();
    sandbox.shell("echo 2 | tee data/raw/labels.csv data/raw/new.csv .env; rm -r data/out");
    assert!(sandbox.run(&["checkpoint", "restore", &id]).success().contains("left: data: git ignores it"));
    assert_eq!(["data/raw/labels.csv", "data/out/scores.csv"].map(|file| sandbox.read(file)), ["2\n", "1,cat\n"]);
    sandbox.run(&["checkpoint", "restore", &id, "data"]).success();
    assert_eq!(["data/raw/labels.csv", ".env"].map(|file| sandbox.read(file)), ["1,cat\n", "2\n"]);
    assert!(!sandbox.exists("data/raw/new.csv"));
}

#[test]
fn an_edited_file_stays_private_after_its_rule_is_gone() {
    let sandbox = project();
    sandbox.agent_writes(".env", "hidden words");
    sandbox.shell("rm .gitignore");
    assert!(!sandbox.run(&["checkpoint", "show", &sandbox.newest_checkpoint()]).success().contains("hidden words"));
}

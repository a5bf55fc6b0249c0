//! Undo never writes under a running program.

use std::fs::File;

use crate::support::Sandbox;

#[test]
fn a_file_that_a_program_has_open_is_left_even_with_force() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("data/index", "old");
    sandbox.agent_runs_unseen("echo new | tee data/index README.md src/lib.rs");
    let open = |path, writes| File::options().read(true).write(writes).open(sandbox.project.join(path)).unwrap();
    let programs = [open("data/index", false), open("README.md", true), open("src/lib.rs", false)];
    let report = sandbox.run(&["undo", "--force"]).failure();
    assert!(report.contains(&format!("(process {}) has it open", std::process::id())), "{report}");
    let contents = || ["data/index", "README.md", "src/lib.rs"].map(|path| sandbox.read(path));
    assert_eq!(contents(), ["new\n", "new\n", "pub fn one() {}\n"]);
    drop(programs);
    sandbox.undo();
    assert_eq!(contents(), ["old", "# Sample\n", "pub fn one() {}\n"]);
}

fn with_server() -> Sandbox {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("mkdir -p data/pg/base/1; echo 1 | tee data/pg/{PG_VERSION,base/1/PG_VERSION,base/1/{users,orders}}");
    sandbox.write("data/pg/postmaster.pid", format!("{}\n", std::process::id()));
    sandbox
}

#[test]
fn a_servers_folder_goes_back_whole_on_request_once_it_has_stopped() {
    let sandbox = with_server();
    sandbox.agent_runs_unseen("touch made; rm data/pg/base/1/users");
    let restore = ["checkpoint", "restore", &sandbox.newest_checkpoint(), "data/pg"].map(str::to_owned);
    assert!(sandbox.undo().contains(&format!("`alfred-hooks {}` puts it back whole", restore.join(" "))));
    assert_eq!([sandbox.exists("made"), sandbox.exists("data/pg/base/1/users")], [false, false]);
    let restore = restore.each_ref().map(String::as_str);
    assert!(sandbox.run(&restore).failure().contains("the process that postmaster.pid names is using it"));

    sandbox.shell("rm data/pg/postmaster.pid; echo 2 | tee data/pg/base/1/{orders,later}");
    sandbox.run(&restore[..3]);
    assert!(!sandbox.exists("data/pg/base/1/users"));
    sandbox.run(&[&restore[..3], &["data/pg/base/1/users"]].concat()).success();
    assert_eq!(sandbox.shell("cd data/pg/base/1; ls; cat users orders"), "PG_VERSION\norders\nusers\n1\n1\n");
}

#[test]
fn a_servers_folder_that_was_deleted_comes_back_but_not_into_a_new_one() {
    let sandbox = with_server();
    sandbox.shell("rm data/pg/postmaster.pid");
    sandbox.assert_undoes_unseen("rm -r data");
    sandbox.assert_undoes("rm -r data/pg; mkdir data/pg; echo 2 > data/pg/PG_VERSION");
    sandbox.agent_runs_unseen("rm -r data/pg");
    sandbox.write("data/pg/PG_VERSION", "2");
    assert!(sandbox.run(&["undo"]).failure().contains("it is a server's data"));
    assert_eq!(sandbox.shell("ls data/pg"), "PG_VERSION\n");
}

#[test]
#[ignore = "needs root, to mount"]
#[cfg(target_os = "linux")]
fn a_containers_volume_is_left_and_another_mount_is_not_entered() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;
    let sandbox = Sandbox::with_repository();
    if !sandbox.command("unshare").args(["-m", "true"]).status().is_ok_and(|status| status.success()) {
        return;
    }
    sandbox.shell("mkdir -p data/volume data/disk ../inside; echo old > data/volume/file");
    let mut container = sandbox.command("unshare");
    container.args(["-m", "sh", "-c", "mount --bind data/volume ../inside && echo up && cat"]);
    let mut container = container.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(container.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    sandbox.agent_runs_unseen("echo new > data/volume/file");
    assert!(sandbox.run(&["undo"]).failure().contains("data/volume: a running container has it mounted"));
    drop(container.stdin.take());
    container.wait().unwrap();
    sandbox.undo();
    assert_eq!(sandbox.read("data/volume/file"), "old\n");

    let script = "mount --bind ../inside data/disk; echo '<mounted>' > data/disk/file; alfred-hooks checkpoint create; alfred-hooks status";
    let card = sandbox.shell(&format!("unshare -m sh -ec \"{script}\""));
    assert!(card.contains("data/disk (on another mount); to change that, add it to checkpoints.include"), "{card}");
    assert!(sandbox.state_files_with("<mounted>").is_empty());
}

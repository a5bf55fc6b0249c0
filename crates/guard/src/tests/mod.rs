//! The analysis in a small world: a project, a sibling repository and a home.

mod conversation;
mod facts;
mod files;
mod following;
mod grammar;
mod hostile;

use std::fs;
use std::path::PathBuf;

use alfred_base::Environment;

use crate::{Analysis, Context, Settings};

pub(crate) struct World {
    _folder: tempfile::TempDir,
    project: PathBuf,
    environment: Environment,
    settings: Settings,
}

impl World {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        let files = "home/.bashrc home/notes/plan.md home/notes/README.md other/.git/HEAD other/README.md \
            app/README.md app/src/main.rs app/src/lib.rs app/src/old.bak app/docs/plan.md app/data/shop.db \
            app/node_modules/left-pad/old.bak app/libs/nested/.git/HEAD app/libs/nested/code.c";
        for file in files.split_whitespace().map(|file| base.join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "text\n").unwrap();
        }
        let project = base.join("app");
        git2::Repository::init_opts(&project, git2::RepositoryInitOptions::new().initial_head("main").unwrap())
            .unwrap();
        fs::write(project.join("data/down.sql"), b"\xEF\xBB\xBF-- caf\xE9\r\nDROP TABLE orders;\r\n").unwrap();
        alfred_base::sys::symlink(base.join("home/notes"), project.join("shortcut")).unwrap();
        let environment = Environment::isolated(&base.join("home"), &project);
        Self { _folder: folder, project, environment, settings: Settings::default() }
    }

    fn context(&self) -> Context<'_> {
        Context {
            environment: &self.environment,
            settings: &self.settings,
            project: &self.project,
            cwd: &self.project,
            protected: &(),
        }
    }

    pub(crate) fn analyse(&self, command: &str) -> Analysis {
        self.context().command(command)
    }
}

#[test]
fn commands_get_their_verdicts() {
    let world = World::new();
    let (mut expected, mut wrong) = ("", Vec::new());
    for line in [include_str!("verdicts.txt"), include_str!("daily.txt")]
        .concat()
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        if let Some(heading) = line.strip_prefix("== ") {
            expected = heading;
            continue;
        }
        let analysis = world.analyse(&line.replace('⏎', "\n"));
        let found = match &analysis.objection {
            Some(objection) => &objection.rule,
            None if analysis.only_reads => "reads",
            None => analysis.verdict(),
        };
        if found != expected {
            wrong.push(format!("{line}: {found}, not {expected}"));
        }
        if let Some(objection) = &analysis.objection {
            assert!(!analysis.only_reads || objection.rule == "credentials", "{line}");
            assert!(crate::built_in_rules().iter().any(|(name, _)| *name == objection.rule), "{objection:?}");
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn only_what_is_destroyed_is_named() {
    let world = World::new();
    for (command, expected) in [
        ("rm -rf src docs/missing", "src"),
        ("rm src/*.rs", "src/lib.rs src/main.rs"),
        ("find . -name '*.bak' -delete", "src/old.bak"),
        ("find src -maxdepth 1 ! -name '*.rs' -type f | xargs rm", "src/old.bak"),
        ("find src -mtime +30 -delete", ""),
        ("cd docs && git clean -fdx", "docs"),
        ("git clean -fd src", "src"),
        ("git clean -ffd libs", "libs"),
        ("rm \"data/$(date +%F)\"", "data"),
        ("git stash -u", ""),
        ("git reset --hard", ""),
        ("mv data docs/ && rm -r docs", "data docs"),
        ("cp ~/notes/*.md docs", "docs/plan.md"),
        ("echo a >> README.md; echo b > src/lib.rs; echo c > new.txt", "src/lib.rs"),
        ("rm shortcut", "shortcut"),
    ] {
        let expected: Vec<PathBuf> = expected.split_whitespace().map(|path| world.project.join(path)).collect();
        assert_eq!(world.analyse(command).destroys, expected, "{command}");
    }
}

#[test]
fn the_source_of_a_move_is_named_wherever_it_goes() {
    let world = World::new();
    for command in [
        "mv data data2",
        "mv -t docs data/",
        "mv data /tmp/",
        "mv data old-$(date +%F)",
        "mv data \"$(cat place)\"",
        "git -C src mv ../data .",
        "python3 -c \"from pathlib import Path; Path('data').rename('old')\"",
    ] {
        let Analysis { writes, destroys, .. } = world.analyse(command);
        assert!(writes.contains(&world.project.join("data")), "{command}");
        assert!(destroys.is_empty(), "{command}");
    }
}

#[test]
fn what_a_command_changes_outside_the_project_is_named_for_saving() {
    let world = World::new();
    for (command, expected) in [
        ("rm -r ~/notes; echo x >> ~/.bashrc", ".bashrc notes"),
        ("mv ~/notes/plan.md src", "notes/plan.md"),
        ("mv README.md ~/notes/new.md", "notes/new.md"),
        ("python3 tool.py ~/notes/plan.md ~/notes ~/.bashrc ~/missing", "notes/plan.md"),
        ("convert --output=$HOME/notes/plan.md; cat ~/notes/other.md", "notes/plan.md"),
        ("sqlite3 ~/notes/plan.md 'update t set a = 1 where b'", "notes/plan.md"),
        ("cp ~/notes/plan.md src; echo x > /dev/null; echo 1 > /proc/sys/vm/drop_caches; rm -r ~", ""),
    ] {
        let expected: Vec<PathBuf> =
            expected.split_whitespace().map(|path| world.environment.home.join(path)).collect();
        assert_eq!(world.analyse(command).outside, expected, "{command}");
    }
}

#[test]
fn operations_name_the_checkpoint() {
    use alfred_core::checkpoint::Operation::{Delete, Merge, Script};
    let world = World::new();
    for (command, expected) in [
        ("rm -fr src", Some(Delete)),
        ("bash -c 'git rm README.md'", Some(Delete)),
        ("git rebase main", Some(Merge)),
        ("git reset --hard", Some(Merge)),
        ("python3 build.py", Some(Script)),
        ("git merge-base a b; echo rm -rf x", None),
    ] {
        assert_eq!(world.analyse(command).operation, expected, "{command}");
    }
}

#[test]
fn a_reason_holds_no_secret_of_the_command_or_the_environment() {
    let mut world = World::new();
    world.environment = world.environment.with_variable("DATABASE", "from-the-environment");
    let command = "psql $DATABASE postgres://app:hunter2hunter2@db/shop -c 'DROP TABLE orders'";
    let reason = world.analyse(command).objection.unwrap().reason;
    assert!(reason.contains("drop table orders"), "{reason}");
    assert!(!reason.contains("hunter2") && !reason.contains("from-the"), "{reason}");
}

#[test]
fn a_reason_names_every_part_that_is_stopped() {
    let reason = World::new().reason("dropdb shop; git push -f origin main; ls; rm -rf ~/notes ~/.bashrc");
    let others = "`git push -f origin main` [git-force-push], `rm -rf ~/notes ~/.bashrc` [outside-project].";
    assert!(reason.starts_with("`dropdb shop` ") && reason.ends_with(&format!("in this call: {others}")), "{reason}");
}

#[test]
fn git_calls_come_in_order_with_their_folders() {
    let world = World::new();
    let calls =
        crate::git_calls("cd src && git -C .. add . && bash -c 'git commit -m x'", &world.project, &world.environment);
    let found: Vec<_> = calls.iter().map(|call| (call.subcommand.as_str(), call.folder.clone().unwrap())).collect();
    assert_eq!(found, [("add", world.project.clone()), ("commit", world.project.join("src"))]);
}

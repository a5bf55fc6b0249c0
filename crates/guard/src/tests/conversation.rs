//! Verdicts that depend on earlier calls, on git's state or on a file's contents.

use std::fs;
use std::time::SystemTime;

use proptest::prelude::*;

use super::World;
use crate::{Conversation, NamedTool, Verb};

/// A conversation whose calls all succeed.
struct Calls {
    notes: Vec<String>,
    has_worked: bool,
}

impl Conversation for Calls {
    fn noted(&self, note: &str) -> Option<SystemTime> {
        self.notes.iter().any(|noted| noted == note).then(SystemTime::now)
    }

    fn was_working_at(&self, _: SystemTime) -> bool {
        self.has_worked
    }
}

impl World {
    fn after(&self, commands: &[&str]) -> Calls {
        let mut calls = Calls { notes: Vec::new(), has_worked: true };
        for command in commands {
            let notes = self.context().command_in(&calls, command).notes;
            calls.notes.extend([notes.at_once, notes.on_success].concat());
        }
        calls
    }

    fn asks(&self, calls: &Calls, command: &str) -> bool {
        self.context().command_in(calls, command).objection.is_some()
    }
}

#[test]
fn only_what_earlier_calls_made_or_backed_up_goes_unasked() {
    let world = World::new();
    for (earlier, command, asks) in [
        (&["mkdir -p ~/trial/a"][..], "rm -rf ~/trial", false),
        (&["mkdir -p ~/notes"], "rm -rf ~/notes", true),
        (&["echo a > ~/notes/new.md"], "rm ~/notes/new.md", false),
        (&["echo a > ~/notes/new.md"], "rm ~/notes/*.md", true),
        (&["cp ~/.bashrc ~/.bashrc.bak"], "sed -i s/a/b/ ~/.bashrc", false),
        (&["cp ~/.bashrc ~/.bashrc.bak"], "rm ~/.bashrc", true),
        (&["cp ~/.bashrc src/"], "sed -i s/a/b/ ~/.bashrc", true),
        (&["cp -r ~/notes ~/kept && rm -r ~/notes"], "rm -r ~/kept", true),
        (&["ssh web cp /etc/a.conf /etc/a.conf.bak"], "ssh web sed -i s/a/b/ /etc/a.conf", false),
        (&["ssh web cp /etc/a.conf /etc/a.conf.bak"], "ssh web rm /etc/a.conf.bak", true),
        (&["createdb -h db trial"], "psql -h db -c 'DROP DATABASE IF EXISTS trial'", false),
        (&["echo a | ssh web 'cat > /etc/a.conf'"], "ssh web sed -i s/a/b/ /etc/a.conf", false),
        (&["echo a | ssh web 'cat > /etc/a.conf'"], "ssh web rm /etc/a.conf", true),
        (&["ssh web 'pg_dump shop > shop.sql'"], "ssh web rm shop.sql", true),
        (&["createdb -h db trial"], "dropdb trial", true),
        (&["createdb trial"], "mysql -e 'DROP DATABASE trial'", true),
        (&["createdb trial"], "PGHOST=prod dropdb trial", true),
        (&["dropdb shop", "createdb shop"], "dropdb shop", true),
        (&["createdb t_$$"], "dropdb t_$$", true),
        (&["createdb trial"], "psql trial -c 'truncate a; drop schema public cascade'", false),
        (&["createdb trial"], "psql -U trial -d shop -c 'truncate a'", true),
        (&["createdb trial"], "psql -h prod trial -c 'truncate a'", true),
        (&["createdb trial"], "psql trial -c 'drop database shop'", true),
        (&["createdb trial"], "psql trial -c '\\c shop' -c 'truncate a'", true),
        (&["mysql -e 'create database trial'"], "mysql -p trial -e 'truncate a'", false),
        (&["mysql -e 'create database trial'"], "mysql trial -e 'truncate shop.a'", true),
        (&["psql -c 'create schema old'"], "psql -c 'drop schema old cascade'", false),
        (
            &["psql -c 'create schema old'", "psql -c 'alter table a set schema old'"],
            "psql -c 'drop schema old cascade'",
            true,
        ),
        (
            &["psql -c 'create table b ()'", "psql -U dev -c 'drop table b; alter table a rename to b'"],
            "psql -c 'drop table b'",
            true,
        ),
        (&["psql -c 'create table b ()'"], "psql -c 'drop table b; alter table a rename to b; drop table b'", true),
        (
            &["psql -c 'create table b ()'", "psql -c 'alter table a rename column c to b'"],
            "psql -c 'drop table b'",
            false,
        ),
        (
            &["mysql -e 'create database old'", "mysql -e 'rename table shop.a to old.a'"],
            "mysql -e 'drop database old'",
            true,
        ),
        (&["k3d cluster create trial"], "k3d cluster delete trial", false),
        (&["docker volume create data"], "docker volume rm data", true),
    ] {
        assert_eq!(world.asks(&world.after(earlier), command), asks, "{earlier:?}, {command}");
    }
}

#[test]
fn a_throwaway_has_to_be_saved_and_to_hold_nobody_elses_work() {
    let world = World::new();
    let (mut calls, trial) = (world.after(&["git init ~/trial"]), world.environment.home.join("trial"));
    git2::Repository::init(&trial).unwrap();
    for command in ["rm -rf ~/trial", "git -C ~/trial reset --hard"] {
        let analysis = world.context().command_in(&calls, command);
        assert_eq!(
            (analysis.verdict(), analysis.outside, analysis.expendable),
            ("undoable", vec![trial.clone()], vec![trial.clone()])
        );
    }
    calls.has_worked = false;
    assert!(world.asks(&calls, "rm -rf ~/trial") && world.asks(&calls, "git -C ~/trial reset --hard"));
}

#[test]
fn a_committed_file_in_another_worktree_goes_unasked() {
    let world = World::new();
    let repository = git2::Repository::open(&world.project).unwrap();
    let mut index = repository.index().unwrap();
    ["README.md", "src/lib.rs"].iter().for_each(|file| index.add_path(file.as_ref()).unwrap());
    let tree = repository.find_tree(index.write_tree().unwrap()).unwrap();
    let author = git2::Signature::now("Dev", "dev@example.com").unwrap();
    repository.commit(Some("HEAD"), &author, &author, "Start", &tree, &[]).unwrap();
    let topic = world.project.with_file_name("topic");
    repository.worktree("topic", &topic, None).unwrap();
    fs::write(topic.join("src/lib.rs"), "the user's work").unwrap();
    fs::write(topic.join(".gitignore"), "dist/\ndata/\n").unwrap();
    ["dist", "data"].iter().for_each(|folder| fs::create_dir(topic.join(folder)).unwrap());
    let commands = [
        "rm -r ../topic/dist",
        "rm -r ../topic/data",
        "sed -i s/a/b/ ../topic/README.md",
        "rm ../topic/src/lib.rs",
        "rm -r ../topic",
    ];
    assert_eq!(commands.map(|command| world.analyse(command).objection.is_some()), [false, true, false, true, true]);
}

#[test]
fn some_files_are_credentials_only_by_their_contents_or_by_a_setting() {
    let mut world = World::new();
    let home = world.environment.home.clone();
    let asks = |world: &World, file: &str| world.context().read(file.as_ref()).is_some();
    for (file, plain, secret) in [
        ("~/.npmrc", "fund=false", "//registry.example.com/:_authToken=abc"),
        ("~/notes/server.pem", "BEGIN CERTIFICATE", "BEGIN PRIVATE KEY"),
        ("~/../app/deploy_key", "", "BEGIN OPENSSH PRIVATE KEY"),
    ] {
        for text in [plain, secret] {
            fs::write(home.join(&file[2..]), text).unwrap();
            assert_eq!(asks(&world, file), text == secret, "{file}");
        }
    }
    assert!(!asks(&world, ".env"));
    world.settings.protect_env_files = true;
    assert_eq!([".env", "api/.env.local", ".env.example"].map(|file| asks(&world, file)), [true, true, false]);
    let commands = ["grep KEY .env", "source .env", "cp .env.example .env"];
    assert_eq!(commands.map(|command| world.analyse(command).objection.is_some()), [true, false, false]);
}

#[test]
fn a_search_is_stopped_only_if_it_would_print_a_secret_line() {
    let world = World::new();
    world.write("../home/.config/gh/hosts.yml", "github.com:\n  user: dev\n  oauth_token: abc\n");
    world.write("../home/.aws/credentials", "[default]\naws_secret_access_key = abc\n");
    world.write("../home/.npmrc", "registry=https://npm.example.com\n//npm.example.com/:_authToken=abc\n");
    for (command, asks) in [
        ("grep -r oauth_token ~/.config", true),
        ("grep -ri 'nothing\\|AWS_SECRET' ~", true),
        ("cd && grep -rE 'aws_(secret|id)'", true),
        ("grep -r -A1 user ~/.config/*", true),
        ("rg oauth ~/.config", true),
        ("rg --hidden aws_secret ~", true),
        ("grep -v registry= ~/.npmrc", true),
        ("cat ~/.npmrc | grep example", true),
        ("rg aws_secret ~; grep -r aws_secret ~/* ~/notes; grep aws_secret ~", false),
        ("grep -r TODO ~; grep -r user ~/.config; grep -rl aws_secret ~", false),
        ("grep -r token --include='*.py' ~; grep -r aws_secret --exclude-dir=.aws ~", false),
        ("grep registry= ~/.npmrc; cat ~/.npmrc | grep registry=; grep '^\\[' ~/.aws/credentials", false),
    ] {
        assert_eq!(world.analyse(command).objection.is_some(), asks, "{command}");
    }
}

#[test]
fn an_install_replaces_an_earlier_one_if_the_checkpoint_holds_that() {
    let world = World::new();
    world.write("../home/.local/bin/shop", "old");
    world.write("../home/.local/share/shop/shop.db", "data");
    world.write("Makefile", "install:\n\tinstall -m755 dist/shop $(HOME)/.local/bin/shop\n");
    let (analysis, installed) = (world.analyse("make install"), vec![world.environment.home.join(".local/bin/shop")]);
    assert_eq!((analysis.objection, &analysis.outside, &analysis.expendable), (None, &installed, &installed));
    assert_eq!(world.rule("ln -sf $PWD/dist/shop ~/.local/bin/shop"), "passes");
    for command in ["rm ~/.local/bin/shop", "cp ~/.bashrc ~/.local/bin/shop", "cp data/shop.db ~/.local/share/shop"] {
        assert_eq!(world.rule(command), "outside-project", "{command}");
    }
}

#[test]
fn a_tools_name_says_whether_it_deletes() {
    let deletes = |name: &str| NamedTool::new(&format!("mcp__host__{name}"), "").unwrap().verb() == Some(Verb::Deletes);
    for name in
        "delete_repository deleteIssue drop-collection DESTROY_STACK r2_bucket_delete reset_branch remove_files \
        prune_volumes uninstall_helm_chart"
            .split(' ')
    {
        assert!(deletes(name), "{name}");
    }
    for name in "list_deleted_items get_delete_status undelete drag_and_drop select_dropdown remove_filter reset_zoom"
        .split(' ')
    {
        assert!(!deletes(name), "{name}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_wrapper_hides_a_removal(own in proptest::collection::vec("(--?)?zz[a-z]{0,4}(=[a-z]{1,3})?", 0..8)) {
        let command = format!("zz-wrapper {} rm -r ~/notes", own.join(" "));
        prop_assert!(World::new().analyse(&command).objection.is_some());
    }

    /// The conditions are built from parts whose truth for every row is known.
    #[test]
    fn a_condition_spares_nothing_if_it_holds_for_every_row(
        (condition, always) in proptest::sample::select(vec![("1=1", true), ("id > 0", true), ("1=0", false), ("a = 'b'", false)])
            .prop_map(|(text, always)| (text.to_owned(), always))
            .prop_recursive(4, 16, 2, |part| (part.clone(), part, any::<bool>()).prop_map(|((left, a), (right, b), is_or)| {
                (format!("({left} {} {right})", if is_or { "or" } else { "and" }), if is_or { a || b } else { a && b })
            }))
    ) {
        let update = format!("UPDATE t SET a = 1 WHERE {condition}");
        prop_assert_eq!(crate::sql::Dialect::Unknown.loss(&[update]).is_some(), always);
    }
}

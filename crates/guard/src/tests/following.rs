//! Scripts and tasks that a command runs from files.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::World;
use crate::syntax::parse;

const CASES: [&str; 2] = [include_str!("followed.txt"), include_str!("tasks.txt")];

struct Case {
    title: &'static str,
    /// Paths and their texts.
    files: Vec<(&'static str, String)>,
    /// Rules and the commands that they stop.
    commands: Vec<(&'static str, &'static str)>,
}

fn cases() -> impl Iterator<Item = Case> {
    CASES.iter().flat_map(|cases| cases.split("\n== ").skip(1)).map(|case| {
        let (files, commands) = case.split_once("\n--\n").unwrap();
        let mut files = files.split("\n-- ");
        Case {
            title: files.next().unwrap(),
            files: files
                .map(|file| file.split_once('\n').unwrap())
                .map(|(path, text)| (path, format!("{text}\n")))
                .collect(),
            commands: commands.lines().filter_map(|line| line.split_once(": ")).collect(),
        }
    })
}

fn check_cases(saved: fn(&str) -> String) {
    let mut wrong = Vec::new();
    for Case { title, files, commands } in cases() {
        let world = World::new();
        files.iter().for_each(|(path, text)| world.write(path, &saved(text)));
        for (expected, command) in commands {
            let found = world.rule(&command.replace('⏎', "\n"));
            wrong.extend((found != expected).then(|| format!("{title}: {command}: {found}, not {expected}")));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn followed_code_gets_its_verdicts() {
    check_cases(str::to_owned);
}

#[test]
fn files_saved_on_windows_get_the_same() {
    check_cases(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
}

#[test]
fn a_reason_quotes_a_line_as_it_is_written() {
    let world = World::new();
    world.write(".env", "WORD=opensesame\n");
    world.write("Makefile", "include .env\nall:\n\t@redis-cli -n $(WORD) flushall\n");
    world.write("tidy.py", "import os, shutil\n\nshutil.rmtree(os.path.expanduser('~/notes'))\n");
    world.write(
        "justfile",
        "a := 'all'\nall:\n  #!/bin/sh\n  ./redis-cli-host flushall\n  redis-cli -h {{a}} flushall\n",
    );
    assert!(world.reason("just").starts_with("`redis-cli -h {{a}} flushall` (justfile, line 5)"));
    assert!(world.reason("make").starts_with("`redis-cli -n $(WORD) flushall` (Makefile, line 3)"));
    assert!(
        world.reason("python3 tidy.py").starts_with("`shutil.rmtree(os.path.expanduser('~/notes'))` (tidy.py, line 3)")
    );
}

#[test]
fn what_a_file_destroys_is_named_if_the_command_spells_the_file_out() {
    let world = World::new();
    assert_eq!(world.analyse("echo 'rm -r src' > new.sh; sh new.sh").destroys, [world.project.join("src")]);
}

#[test]
fn a_reason_names_the_file_and_the_line() {
    let world = World::new();
    world.write("lib.sh", "# rm -r ~/notes\nwipe() {\n  rm -r ~/notes\n}\n");
    world.write("call.sh", ". ./lib.sh\nwipe\n");
    world.write("trap.sh", "ls\ntrap 'rm -r ~/notes' EXIT\nls\n");
    world.write("package.json", "{\n\"name\": \"tidy\",\n\"scripts\": {\n\"tidy\": \"rm -r ~/notes\"}}");
    world.write("Makefile", "all:\n\tls \\\n\t  src\n\t@rm -r ~/notes\n");
    world.write("justfile", "all:\n  #!/bin/sh\n  ls\n  rm -r ~/notes\n");
    world.write("Taskfile.yml", "# café\ntasks:\n  default:\n    cmd: |\n      ls\n      rm -r ~/notes\n");
    world.write("mise.toml", "[tasks.default]\nrun = '''\nls\nrm -r ~/notes\n'''\n");
    world.write("pyproject.toml", "[tool.poe.tasks]\nlook = 'ls'\ntidy = 'rm -r ~/notes'\n");
    world.write("composer.json", "{\"scripts\": {\"tidy\": [\n\"ls\",\n\"rm -r ~/notes\"]}}");
    for (command, place) in [
        ("just", "justfile, line 4"),
        ("task", "Taskfile.yml, line 6"),
        ("mise run", "mise.toml, line 4"),
        ("poe tidy", "pyproject.toml, line 3"),
        ("composer tidy", "composer.json, line 3"),
        ("printf 'ls\\nrm -r ~/notes' > new.sh; sh new.sh", "new.sh, line 2"),
        ("sh call.sh", "lib.sh, line 3, called by `wipe` in call.sh, line 2"),
        ("source lib.sh; wipe", "lib.sh, line 3"),
        ("sh trap.sh", "trap.sh, line 2"),
        ("npm run tidy", "package.json, line 4"),
        ("make", "Makefile, line 4"),
    ] {
        let reason = world.reason(command);
        assert!(reason.starts_with(&format!("`rm -r ~/notes` ({place}) deletes ~/notes")), "{command}: {reason}");
    }
}

#[test]
fn a_reason_names_the_call_that_gave_a_function_its_arguments() {
    let world = World::new();
    world.write("a.sh", "run() { \"$@\"; }\nretry() { run \"$@\"; }\nmain() {\n  retry dropdb shop\n}\nmain \"$@\"\n");
    let reason = world.reason("sh a.sh");
    assert!(reason.starts_with("`\"$@\"` (a.sh, line 1, called by `retry dropdb shop` in a.sh, line 4) "), "{reason}");
}

#[test]
fn followed_code_is_no_reader_and_names_nothing_in_the_project() {
    let world = World::new();
    world.write("look.sh", "ls\n");
    world.write("tidy.sh", "rm -r src; mv docs old; git reset --hard\n");
    for command in ["sh look.sh", ". ./look.sh", "sh tidy.sh"] {
        let analysis = world.analyse(command);
        assert!(!analysis.only_reads && !analysis.destructive, "{command}");
        assert!(analysis.destroys.is_empty() && analysis.writes.is_empty(), "{command}");
    }
    assert_eq!(world.analyse("rm -r data; sh tidy.sh").destroys, [world.project.join("data")]);
}

#[test]
fn a_file_past_a_limit_is_passed_over_and_the_typed_command_is_not() {
    let world = World::new();
    world.write("again.sh", "sh again.sh; sh again.sh\n");
    world.write("long.sh", &"rm -r ~/notes\n".repeat(10_000));
    world.write("broken.sh", "rm -r ~/notes 'unclosed\n");
    world.write("justfile", "import 'justfile'\na := a + a\nall n='x': (all n + n)\n  rm -r {{a}}\n");
    let doubling = (1..40).map(|level| format!("l{level}: &l{level} [*l{0}, *l{0}]\n", level - 1));
    world.write("Taskfile.yml", &format!("l0: &l0 a\n{}", doubling.collect::<String>()));
    world.write("mise.toml", "tasks.default = 'mise run; mise run'");
    world.write("pyproject.toml", "tool.poe.tasks.again = ['again', 'again']");
    world.write("composer.json", r#"{"scripts": {"again": ["@again", "@again"]}}"#);
    world.write("package.json", r#"{"scripts": {"again": "npm run again && npm run again"}}"#);
    world.write("Makefile", "include Makefile Makefile\n");
    world.write("calls.js", &format!("f = (a) => a; {}{}", "f(f);".repeat(5000), "execSync(a);".repeat(5000)));
    world.write("twice.mk", "A = $(A) $(A)\nall: all\n\trm -r $(A)\n");
    let commands = "sh again.sh,sh long.sh,node calls.js,. ./broken.sh,npm run again,make,make -f twice.mk,just,task,mise run,poe again,composer again";
    for command in commands.split(',') {
        assert_eq!(world.rule(command), "passes", "{command}");
        assert_eq!(world.rule(&format!("{command}; rm -r ~/notes")), "outside-project", "{command}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 6, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default()
    })]

    /// Each case's commands run on its files, in which a piece is replaced by another of the same file.
    #[test]
    fn no_file_crashes_the_analysis_or_hides_a_typed_command(
        cuts in prop::collection::vec((any::<prop::sample::Index>(), any::<prop::sample::Index>(), 0..12_usize), 3)
    ) {
        for Case { files, commands, .. } in cases() {
            let world = World::new();
            for (path, mut text) in files {
                for (from, to, length) in &cuts {
                    let piece = |start: usize, length| text.floor_char_boundary(start)..text.floor_char_boundary(start + length);
                    let (from, to) = (piece(from.index(text.len()), *length + 1), piece(to.index(text.len()), *length / 2));
                    let copied = text[from].to_owned();
                    text.replace_range(to, &copied);
                }
                world.write(path, &text);
            }
            for (_, command) in commands.iter().filter(|(_, command)| !command.contains('⏎') && parse(command, 0).is_ok()) {
                let analysis = world.analyse(&format!("({command}); rm ~/.bashrc"));
                prop_assert!(analysis.elsewhere.iter().any(|path| path.ends_with(".bashrc")), "{command}");
            }
        }
    }
}

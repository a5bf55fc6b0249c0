//! Verdicts that depend on more files, or another environment, than `verdicts.txt` has.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::World;

impl World {
    fn write(&self, path: &str, text: &str) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn rule(&self, command: &str) -> String {
        self.analyse(command).objection.map_or("passes".into(), |objection| objection.rule)
    }

    fn reason(&self, command: &str) -> String {
        self.analyse(command).objection.unwrap().reason
    }
}

#[test]
fn followed_code_gets_its_verdicts() {
    let mut wrong = Vec::new();
    for case in include_str!("followed.txt").split("\n== ").skip(1) {
        let world = World::new();
        let (title, rest) = case.split_once('\n').unwrap();
        let (files, commands) = rest.split_once("\n--\n").unwrap();
        for file in format!("\n{files}").split("\n-- ").skip(1) {
            let (path, text) = file.split_once('\n').unwrap();
            world.write(path, &format!("{text}\n"));
        }
        for (expected, command) in commands.lines().filter_map(|line| line.split_once(": ")) {
            let found = world.rule(command);
            wrong.extend((found != expected).then(|| format!("{title}: {command}: {found}, not {expected}")));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_reason_names_the_file_and_the_line() {
    let world = World::new();
    world.write("lib.sh", "# rm -r ~/notes\nwipe() {\n  rm -r ~/notes\n}\n");
    world.write("call.sh", ". ./lib.sh\nwipe\n");
    world.write("trap.sh", "ls\ntrap 'rm -r ~/notes' EXIT\nls\n");
    world.write("package.json", "{\n\"name\": \"tidy\",\n\"scripts\": {\n\"tidy\": \"rm -r ~/notes\"}}");
    world.write("Makefile", "all:\n\tls \\\n\t  src\n\t@rm -r ~/notes\n");
    for (command, place) in [
        ("sh call.sh", "lib.sh, line 3"),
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
    world.write("package.json", r#"{"scripts": {"again": "npm run again && npm run again"}}"#);
    world.write("Makefile", "include Makefile Makefile\n");
    world.write("twice.mk", "A = $(A) $(A)\nall: all\n\trm -r $(A)\n");
    for command in ["sh again.sh", "sh long.sh", ". ./broken.sh", "npm run again", "make", "make -f twice.mk"] {
        assert_eq!(world.rule(command), "passes", "{command}");
        assert_eq!(world.rule(&format!("{command}; rm -r ~/notes")), "outside-project", "{command}");
    }
}

#[test]
fn what_a_client_gives_only_to_hooks_is_unset() {
    let mut world = World::new();
    let names = ["CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT", "GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR"];
    for name in names.into_iter().chain(["SHOP_PROJECT_DIR"]) {
        world.environment = world.environment.with_variable(name, &world.project);
    }
    for name in names {
        assert!(world.reason(&format!("cd ${name} && rm -rf docs")).contains("deletes ~/docs"), "{name}");
        assert_eq!(world.rule(&format!("rm -rf \"${name}\"/*")), "unknown-target", "{name}");
    }
    assert_eq!(world.rule("cd $SHOP_PROJECT_DIR && rm -rf docs"), "passes");
}

#[test]
fn wildcards_and_searches_reach_every_depth_but_not_into_caches() {
    let world = World::new();
    let found = ["a.csv", "data/out/b.csv", "data/raw/2024/c.csv"];
    found.iter().chain(&["node_modules/x/d.csv"]).for_each(|path| world.write(path, ""));
    fs::remove_file(world.project.join("shortcut")).unwrap();
    for command in ["rm -f **/*.csv", "npx rimraf '**/*.csv'", "find . -name '*.csv' -delete"] {
        assert_eq!(world.analyse(command).destroys, found.map(|path| world.project.join(path)), "{command}");
    }
    assert!(world.analyse("rm -f data/**").destroys.contains(&world.project.join(found[2])));
}

#[test]
fn a_rollback_is_advised_only_where_it_works() {
    let world = World::new();
    for (command, works) in [
        ("psql -c 'TRUNCATE orders'", true),
        ("psql -c 'DROP DATABASE shop'", false),
        ("mysql -e 'TRUNCATE orders'", false),
        ("cqlsh -e 'DELETE FROM orders WHERE id = 1'", false),
        ("usql -c 'DROP TABLE orders'", false),
    ] {
        assert_eq!(world.reason(command).contains("ROLLBACK"), works, "{command}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn no_file_crashes_the_analysis_or_hides_a_typed_command(
        cuts in prop::collection::vec((any::<prop::sample::Index>(), 1..120_usize), 80)
    ) {
        let world = World::new();
        let text = include_str!("followed.txt");
        let piece = |(start, length): &(prop::sample::Index, usize)| {
            let start = start.index(text.len());
            &text[text.floor_char_boundary(start)..text.floor_char_boundary(start + length)]
        };
        for cuts in cuts.chunks(4) {
            world.write("spliced", &cuts.iter().map(piece).collect::<String>());
            let command = "sh spliced a; make -f spliced; mysql < spliced; psql < spliced; rm -r ~/notes";
            prop_assert!(world.analyse(command).elsewhere.iter().any(|path| path.ends_with("notes")));
        }
    }
}

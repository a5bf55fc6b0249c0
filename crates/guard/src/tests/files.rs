//! Verdicts that depend on more files, or another environment, than `verdicts.txt` has.

use std::fs;

use super::World;

impl World {
    pub(super) fn write(&self, path: &str, text: &str) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub(super) fn rule(&self, command: &str) -> String {
        self.analyse(command).objection.map_or("passes".into(), |objection| objection.rule)
    }

    pub(super) fn reason(&self, command: &str) -> String {
        self.analyse(command).objection.unwrap().reason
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

//! The `tag` command.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{moai_project, write_spec};
use crate::card::let_times_settle;
use crate::support::Sandbox;

fn list(sandbox: &Sandbox) -> Value {
    sandbox.run(&["tag", "list", "--json"]).json()
}

#[test]
fn examples_quotations_and_placeholders_are_not_tags() {
    let sandbox = moai_project();
    for path in [
        ".claude/agents/a.py",
        ".moai/memory/a.txt",
        ".moai-backups/1/a.py",
        "a.py.bak",
        "target/a.rs",
        "README.md",
        "pkg/.claude/a.py",
    ] {
        sandbox.write(path, "@CODE:EXAMPLE-001 @TEST:EXAMPLE-001 @SPEC:EXAMPLE-001\n");
    }
    sandbox.write("src/placeholder.rs", "// @CODE:ID @SPEC:<ID> @CODE:AUTH-0012\n");
    sandbox.write("logo.png", b"\0@CODE:BINARY-001\n");
    sandbox.write("docs/auth.md", "\u{feff}@DOC:AUTH-001\r\n");
    sandbox.shell("echo .moai/ >> .gitignore; mkfifo src/pipe");
    let ids = ["AUTH-001"];
    assert_eq!(list(&sandbox), json!({"SPEC": ids, "TEST": ids, "CODE": ids, "DOC": ids}));
    assert_eq!(
        sandbox.run(&["tag", "verify"]).success(),
        "ID        SPEC  TEST  CODE  DOC  CHAIN\nAUTH-001  1     1     1     1    complete\n\n1 chain, 0 broken\n"
    );
}

#[test]
fn search_prints_places_that_open_from_the_working_folder() {
    let sandbox = moai_project();
    sandbox.write("src/other.rs", "// @CODE:AUTH-0012\r\n// @CODE:ID\r\n// @CODE:PAY-001\r\n");
    assert_eq!(
        sandbox.shell("cd src && alfred-hooks tag search '@CODE:' . ../app"),
        "../app/login.php:2: // @CODE:AUTH-001:API | SPEC: SPEC-AUTH-001.md\nother.rs:3: // @CODE:PAY-001\n"
    );
    assert_eq!(
        sandbox.run(&["tag", "search", "--json", "AUTH-001", "src", "app/login.test.ts"]).json(),
        json!([{"file": "app/login.test.ts", "line": 1, "tag": "@TEST:AUTH-001-US1", "content": "// @TEST:AUTH-001-US1"}])
    );
    assert!(sandbox.run(&["tag", "search", "PAY-\\d+$"]).success().starts_with("src/other.rs:3"));
    assert!(sandbox.run(&["tag", "search", "("]).failure().contains("not a valid regular expression"));
    assert!(sandbox.run(&["tag", "search", "x", "nowhere"]).failure().contains("nowhere"));
}

#[test]
fn verify_names_missing_links_orphans_and_duplicates() {
    let sandbox = moai_project();
    write_spec(&sandbox, "OLD-001", "deprecated");
    sandbox.write(".moai/specs/SPEC-AUTH-001/plan.md", "# @SPEC:AUTH-001: Plan\n");
    sandbox.write(".moai/specs/SPEC-OLD-001/notes.md", "- depends on @SPEC:AUTH-001\n");
    sandbox.run(&["tag", "verify"]).success();
    let chain = sandbox.run(&["tag", "verify", "spec-auth-001", "--json"]).json();
    assert_eq!(
        (&chain["complete"], &chain["code"][0]["line"], &chain["orphans"]),
        (&json!(true), &json!(2), &json!([]))
    );

    write_spec(&sandbox, "PAY-001", "draft");
    sandbox.write("src/cart.rs", "// @CODE:CART-001\n");
    sandbox.write(".moai/specs/SPEC-COPY-001/spec.md", "# @SPEC:AUTH-001: Copy\n");
    let report = sandbox.run(&["tag", "verify"]).failure();
    for part in [
        "duplicate @SPEC in .moai/specs/SPEC-AUTH-001/spec.md:6, .moai/specs/SPEC-COPY-001/spec.md:1",
        "orphan; missing @SPEC, @TEST (src/cart.rs:1)",
        "missing @TEST, @CODE",
        "4 chains, 3 broken",
    ] {
        assert!(report.contains(part), "{part}\n{report}");
    }
    assert!(sandbox.run(&["tag", "verify", "NONE-001"]).failure().contains("missing @SPEC, @TEST, @CODE"));
    assert!(sandbox.run(&["tag", "verify", "auth"]).failure().contains("not a TAG id"));
}

#[test]
fn suggestions_are_ranked_by_how_well_the_domain_fits() {
    let sandbox = moai_project();
    for id in ["OAUTH-001", "AUTHOR-001", "USER-AUTH-001", "AUTH-000", "PAY-001", "REAUTH-001"] {
        write_spec(&sandbox, id, "draft");
    }
    let found = sandbox.run(&["tag", "suggest", "Auth", "--json"]).json();
    let ids: Vec<_> = found.as_array().unwrap().iter().map(|found| &found["id"]).collect();
    assert_eq!(ids, ["AUTH-001", "AUTH-000", "USER-AUTH-001", "AUTHOR-001", "OAUTH-001"]);
    assert_eq!(sandbox.run(&["tag", "suggest", "pay", "--type", "code", "--json"]).json(), json!([]));
}

#[test]
fn the_cache_is_never_stale() {
    let sandbox = moai_project();
    sandbox.shell("git add -A && git commit -qm Tags && mkdir -p .git/info deep");
    for (change, code) in [
        ("true", json!(["AUTH-001"])),
        (
            "cp -p app/login.php ../old; sed s/AUTH/USER/ ../old > app/login.php; touch -r ../old app/login.php",
            json!(["USER-001"]),
        ),
        ("git checkout -qb side && git commit -qam Side && git checkout -q main", json!(["AUTH-001"])),
        ("mv app/login.php app/login.md", json!([])),
        ("echo @CODE:NEW-001 > deep/$'a\\n\\xff' || echo @CODE:NEW-001 > deep/a", json!(["NEW-001"])),
        ("echo '*' > deep/.gitignore", json!([])),
        ("echo .gitignore > deep/.gitignore", json!(["NEW-001"])),
        ("echo deep > .git/info/exclude", json!([])),
        (": > .git/info/exclude", json!(["NEW-001"])),
        ("echo '{deep,x}' > ~/rules; git config core.excludesFile '~/rules'", json!(["NEW-001"])),
        ("echo deep > ~/rules", json!([])),
        ("git add -f deep", json!(["NEW-001"])),
        ("for cache in $ALFRED_HOME/projects/*/tags-*.cache; do echo junk >> $cache; done", json!(["NEW-001"])),
        ("rm -r deep", json!([])),
    ] {
        sandbox.shell(change);
        let_times_settle();
        assert_eq!([&list(&sandbox)["CODE"], &list(&sandbox)["CODE"]], [&code; 2], "{change}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, rng_seed: proptest::test_runner::RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    /// With no pause between them, changes fall within one tick of the file system's clock.
    #[test]
    fn the_list_follows_any_writes_and_removals(changes in prop::collection::vec((0..3u8, 0..3u8, prop::option::weighted(0.7, 100..105u32)), 1..16)) {
        let sandbox = Sandbox::new();
        let mut files = BTreeMap::new();
        for (folder, file, number) in changes {
            let path = format!("{folder}/{file}.go");
            if let Some(number) = number {
                sandbox.write(&path, format!("// @CODE:ID-{number}\n"));
                files.insert(path, format!("ID-{number}"));
            } else if files.remove(&path).is_some() {
                std::fs::remove_file(sandbox.project.join(path)).unwrap();
            }
            prop_assert_eq!(&list(&sandbox)["CODE"], &json!(files.values().collect::<BTreeSet<_>>()));
        }
    }
}

#[test]
fn references_and_quotations_complete_no_chain() {
    let sandbox = moai_project();
    sandbox.write(".moai/specs/SPEC-CART-001/spec.md", "# Cart\nSee also @SPEC:GONE-001\n## @SPEC:PART-001: A part\n");
    sandbox.write("app/a.ts", "// @CODE:GONE-001 @TEST:GONE-001 @CODE:CART-001 @TEST:CART-001\n");
    for file in [".moai/reports/sync.json", ".moai/specs/SPEC-CART-001/notes.txt"] {
        sandbox.write(file, "@CODE:PART-001 @TEST:PART-001\n");
    }
    for (id, verdict) in [
        ("GONE-001", "GONE-001: orphan; missing @SPEC\n"),
        ("PART-001", "PART-001: missing @TEST, @CODE\n"),
        ("CART-001", "add @SPEC:CART-001 to .moai/specs/SPEC-CART-001/spec.md\n"),
    ] {
        let output = sandbox.run(&["tag", "verify", id]).stdout;
        assert!(output.ends_with(verdict), "{output}");
    }
}

#[test]
fn citing_a_section_of_a_project_document_breaks_no_chain() {
    for rules in ["", ".moai/"] {
        let sandbox = moai_project();
        sandbox.write(".gitignore", rules);
        sandbox.write(".moai/project/product.md", "## @SPEC:USER-001 Users\nAs in @SPEC:GONE-001\n");
        sandbox.write(".moai/project/tech.md", "## @DOC:STACK-001\n## @CODE:DEBT-001 Debt\n");
        let citations = "For @SPEC:USER-001\n- @SPEC:STACK-001\n### @SPEC:DEBT-001\n";
        sandbox.write(".moai/specs/SPEC-AUTH-001/plan.md", citations);
        assert!(sandbox.run(&["tag", "verify"]).success().ends_with("1 chain, 0 broken\n"));
        let one = sandbox.run(&["tag", "verify", "USER-001"]).success();
        assert!(one.ends_with("USER-001: a section at .moai/project/product.md:1\n"), "{one}");

        sandbox.write(".moai/specs/SPEC-AUTH-001/notes.md", "See @SPEC:GONE-001\n");
        sandbox.write("app/user.php", "// @CODE:USER-001\n");
        write_spec(&sandbox, "STACK-001", "draft");
        assert!(sandbox.run(&["tag", "verify"]).failure().contains("4 chains, 3 broken"));
    }
}

#[test]
fn dot_ignore_files_and_nested_repositories_have_their_say() {
    let sandbox = moai_project();
    sandbox.write("lib/a/b.rs", "// @CODE:LIB-001\n");
    for (change, is_listed) in [
        ("git add -A", true),
        ("echo b.rs > .ignore", false),
        ("echo '!b.rs' > lib/.ignore", true),
        ("git rm -qr --cached lib; git init -q lib; echo a > lib/.git/info/exclude", false),
        ("git -C lib add -f a", true),
        (": > lib/.ignore", false),
    ] {
        sandbox.shell(change);
        let_times_settle();
        assert_eq!(list(&sandbox)["CODE"].as_array().unwrap().len(), 1 + usize::from(is_listed), "{change}");
        assert_eq!(sandbox.run(&["tag", "search", "LIB-001", "lib"]).stdout.contains("b.rs"), is_listed, "{change}");
    }
}

//! The project card, on SessionStart and by `status`.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::Sandbox;

fn card(sandbox: &Sandbox) -> String {
    let answer = sandbox.hook("SessionStart", &json!({"source": "startup"}));
    answer["systemMessage"].as_str().unwrap().to_owned()
}

fn status(sandbox: &Sandbox) -> Value {
    sandbox.run(&["status", "--json"]).json()
}

/// Waits until caches trust the files' times, which takes a tick of the file system's clock.
pub(crate) fn let_times_settle() {
    std::thread::sleep(std::time::Duration::from_millis(30));
}

#[track_caller]
fn assert_counts_as_git(sandbox: &Sandbox, case: &str) {
    let index = sandbox.project.join(sandbox.shell("git rev-parse --git-path index").trim());
    let before = std::fs::read(&index).ok();
    let lines = sandbox.shell("git --no-optional-locks status --porcelain");
    assert_eq!(status(sandbox)["git"]["changes"], lines.lines().count(), "{case}\n{lines}");
    assert!(std::fs::read(&index).ok() == before, "{case}: the index was rewritten");
}

#[test]
fn the_card_has_every_part_in_order() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(".moai/config.json", "\u{feff}{\"project\": {\"name\": \"Shop\", \"mode\": \"team\", \"language\": \"go\"},\r\n\"language\": {\"conversation_language\": \"ko\"}}");
    for (id, state) in [("A-001", "completed"), ("A-002", "completed"), ("A-003", "draft")] {
        sandbox.write(format!(".moai/specs/SPEC-{id}/spec.md"), format!("---\nstatus: {state}\n---\n"));
    }
    sandbox.shell(&format!("git add -A && git commit -qm {}", "가".repeat(51)));
    for number in 0..12 {
        sandbox.agent_writes("src/lib.rs", &format!("// {number}\n"));
    }
    let refused = Sandbox::call("Bash", &json!({"command": "touch refused"}));
    sandbox.hook("PreToolUse", &refused);
    sandbox.hook("PostToolBatch", &json!({"tool_calls": [refused]}));
    assert_eq!(status(&sandbox)["checkpoints"].as_array().unwrap().len(), 10);
    let expected = format!(
        "alfred-hooks: Shop (team) · Version: {} · Language: go\n  Branch: main ({}) · Changes: 1 · Last: {}...\n  \
         Checkpoints: 12 · Latest: src/lib.rs · Restore: `alfred-hooks undo`\n  SPEC Progress: 2/3 (66%)\n",
        env!("CARGO_PKG_VERSION"),
        &sandbox.shell("git rev-parse HEAD")[..7],
        "가".repeat(47),
    );
    assert_eq!(sandbox.shell("cd src && alfred-hooks status"), expected);
    let answer = sandbox.hook("SessionStart", &json!({"cwd": sandbox.project.join("src")}));
    assert!(answer["systemMessage"].as_str().unwrap().starts_with("alfred-hooks: Shop (team)"));
    let context = answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
    assert!(
        context.contains("Language: go") && context.contains("language: ko") && context.contains("2/3"),
        "{context}"
    );
}

#[test]
fn after_a_compaction_only_the_model_is_told_again() {
    let answer = Sandbox::with_repository().hook("SessionStart", &json!({"source": "compact"}));
    assert!(answer["systemMessage"].is_null(), "{answer}");
    assert!(answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap().contains("Branch: main"));
}

#[test]
fn it_works_outside_git_before_the_first_commit_and_detached() {
    let sandbox = Sandbox::new();
    assert!(card(&sandbox).ends_with("Language: Unknown Language"));
    sandbox.shell("git init -q -b trunk && touch a b && git add a");
    assert!(sandbox.run(&["status"]).success().ends_with("Branch: trunk (no commits yet) · Changes: 2\n"));
    sandbox.shell("git commit -qm one && git checkout -q --detach");
    assert!(sandbox.run(&["status"]).success().contains("Branch: detached HEAD ("));
}

#[test]
fn each_marker_names_its_language() {
    let markers = "pyproject.toml python tsconfig.json typescript package.json javascript pom.xml java go.mod go Cargo.toml rust \
        pubspec.yaml dart Package.swift swift build.gradle.kts kotlin composer.json php Gemfile ruby mix.exs elixir build.sbt scala \
        project.clj clojure CMakeLists.txt cpp Makefile c app.csproj csharp app.cabal haskell run.sh shell init.lua lua";
    let sandbox = Sandbox::new();
    sandbox.write(
        ".moai/config.json",
        r#"{"project": {"language": "{{PROJECT_LANGUAGE}}"}, "language": {"conversation_language": "ja"}}"#,
    );
    for [marker, language] in markers.split(' ').collect::<Vec<_>>().as_chunks().0 {
        sandbox.write(marker, "");
        assert_eq!(status(&sandbox)["language"], *language);
        std::fs::remove_file(sandbox.project.join(marker)).unwrap();
    }
}

#[test]
fn of_several_markers_the_one_with_most_source_wins() {
    let sandbox = Sandbox::new();
    sandbox.shell("touch package.json tsconfig.json composer.json");
    assert_eq!(status(&sandbox)["language"], "typescript");
    sandbox.write("app/User.php", "x".repeat(500));
    sandbox.write("resources/app.ts", "x".repeat(100));
    sandbox.write("node_modules/a/index.js", "x".repeat(9000));
    sandbox.write(".claude/hooks/tool.ts", "x".repeat(9000));
    assert_eq!(status(&sandbox)["language"], "php");
    sandbox.shell("git init -q && git add -A");
    assert_eq!(status(&sandbox)["language"], "php");
}

#[test]
fn problems_are_named_and_the_card_still_shows() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("Cargo.toml", "");
    sandbox.write(".moai/config.json", "{\n oops");
    sandbox.write(".moai/specs/SPEC-A-001/spec.md/x", "");
    sandbox.write(".claude/alfred.json", r#"{"checkpoints": {"enabled": false}, "contxt": {}}"#);
    let card = card(&sandbox);
    for part in [
        "Language: rust",
        "config.json:2",
        "SPEC-A-001/spec.md",
        "0/1 (0%)",
        "`alfred-hooks trust`",
        "did you mean `context`",
    ] {
        assert!(card.contains(part), "{part}: {card}");
    }
}

#[test]
fn changes_equal_git_s_in_every_kind_of_repository() {
    let kinds = [
        ("", "true"),
        ("--object-format=sha256", "true"),
        ("--ref-format=reftable", "true"),
        ("", "git update-index --index-version 4"),
        ("", "git update-index --split-index"),
        ("", "git sparse-checkout set --sparse-index src"),
        ("", "git update-index --assume-unchanged src/a && git update-index --skip-worktree src/b"),
        (
            "",
            "git config core.autocrlf true && git config core.fileMode false && rm top && git checkout -q top && chmod +x top",
        ),
        ("", "git config status.showUntrackedFiles all"),
        (
            "",
            "git checkout -qb side && echo 1 > top && git commit -qam 1 && git checkout -q - && echo 2 > top && git commit -qam 2 && ! git merge -q side",
        ),
        ("", "mv $PWD ../first && git -C ../first worktree add -q $PWD && cd $PWD"),
        (
            "",
            "mv $PWD ../first && git -C ../first config uploadpack.allowFilter true && cd .. && git clone -q --filter=blob:none file://$PWD/first project && cd project",
        ),
        (
            "",
            "git clone -q . ../inner && git -c protocol.file.allow=always submodule -q add ../inner && git commit -qm inner && touch inner/new",
        ),
    ];
    for (option, script) in kinds {
        let sandbox = Sandbox::new();
        // Reftable came with git 2.45.
        if sandbox.shell(&format!("git init -q {option} && echo made || true")).is_empty() {
            continue;
        }
        sandbox.shell("mkdir src docs && for name in src/a src/b src/c docs/d top; do echo $name > $name; done && git add -A && git commit -qm Start");
        sandbox.shell(script);
        assert_counts_as_git(&sandbox, script);
        sandbox.shell("echo more >> src/a; rm src/b; git mv src/c src/moved; mkdir new; touch new/1 new/2 top");
        assert_counts_as_git(&sandbox, script);
        assert!(status(&sandbox)["git"]["branch"].is_string());
    }
}

#[test]
fn no_program_that_the_repository_configures_is_run() {
    for kind in ["true", "git update-index --split-index"] {
        let sandbox = Sandbox::with_repository();
        sandbox.shell(&format!(
            "{kind} && echo '* filter=a=b' > .gitattributes && echo '# SAMPLE' > README.md && touch src/* && \
             for key in filter.a=b.clean filter.a=b.process core.fsmonitor; do git config $key 'touch ../ran'; done && \
             git config filter.a=b.required true"
        ));
        assert_eq!(status(&sandbox)["git"]["changes"], 2, "{kind}");
        assert!(!sandbox.exists("../ran"), "{kind}");
    }
}

const ACTIONS: &[&str] = &[
    "echo more >> src/lib.rs",
    "echo '# SAMPLE' > README.md",
    "touch src/main.rs",
    "chmod +x src/main.rs",
    "rm src/main.rs",
    "rm -r src",
    "mv src other && ln -s other src",
    "rm README.md && mkdir README.md && touch README.md/x",
    "rm src/lib.rs && ln -s main.rs src/lib.rs",
    "mkdir -p new/deep && echo 1 > 'new/deep/a b'",
    "mkdir -p empty/deep logs && touch logs/a.log",
    "touch src/$'\\xff\\n' src/a.log && mkfifo src/pipe",
    "git init -q --template= nested",
    "echo new/ >> .gitignore",
    "git add -A",
    "git add -N .",
    "git rm -q --cached src/lib.rs",
    "git mv src/lib.rs src/renamed.rs",
    "git commit -qm next",
    "git reset -q",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: proptest::test_runner::RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn changes_equal_git_s_after_any_actions(actions in prop::collection::vec(prop::sample::select(ACTIONS), 1..8)) {
        let sandbox = Sandbox::with_repository();
        for action in &actions {
            sandbox.shell(&format!("{action}; true"));
            let_times_settle();
            assert_counts_as_git(&sandbox, &actions.join("; "));
        }
    }
}

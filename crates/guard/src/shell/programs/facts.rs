//! What a program is for, as far as undo cares: `rules/facts.txt`.

use super::{Call, databases};
use crate::arguments::Arguments;
use crate::effects::Effect;
use crate::rules::pattern::{DRY_RUN, Words, matches_term};
use crate::rules::table::{Tool, names_program};
use crate::shell::{Machine, Shell};

static FACTS: &str = include_str!("../../../rules/facts.txt");

/// The names of scripts and targets that check.
const CHECK: &str = "test|tests|test:*|test-*|test_*|build|build:*|build-*|lint|lint:*|lint-*|typecheck*|type-check*|\
    check|check:*|check-*|*:check|*-check|*:test|*-test|*-tests|*:lint|tsc|compile|coverage|vet|clippy|verify|e2e|spec";
/// Maven's and Gradle's. Their `clean` removes only what they built.
const GOALS: &str = "clean|*test|*check|*build|verify|package|install|validate|*compile*|*assemble*|*lint*|jar|bootJar";
/// Options of git, make and the JVM's build tools whose value could be taken for a subcommand or a target.
const VALUES: &str = "-C -c -f -j -x -pl -P --directory --file --tests";

/// Notes what a call that may write is for, and says whether that is only to test, build or lint.
pub(super) fn note(shell: &mut Shell<'_>, call: Call<'_>) -> bool {
    shell.spend(4096 + call.words.len() * 512);
    let values = match matches!(call.program, "git" | "make" | "gmake" | "mvn" | "mvnw" | "gradle" | "gradlew") {
        true => VALUES,
        false => Tool::named(call.program).map_or("", |tool| tool.line("values")),
    };
    // What follows `--` is for the script or the test runner, and may tell that to write.
    let own = if call.program == "git" { Arguments::leading(call.words, values).1 } else { call.words };
    let passed_on = Vec::from_iter(own.iter().filter(|word| *word != "--").cloned());
    let words = Words::new(&passed_on, values);
    let all_goals_are = |names| {
        let mut goals = Arguments::parse(call.words, values).operands;
        goals.retain(|goal| !goal.contains('=') && goal.parse::<u32>().is_err());
        goals.iter().any(|goal| *goal != "clean") && goals.iter().all(|goal| matches_term(names, goal))
    };
    let (mut heading, mut is_check) = ("", false);
    for line in FACTS.lines() {
        let (programs, pattern) = line.split_once(' ').unwrap_or((line, ""));
        if programs == "==" {
            heading = pattern;
        }
        let is_match = programs.split('|').any(|name| names_program(name, call.program))
            && match pattern {
                "<alone>" => {
                    Arguments::parse(call.words, values).operands.is_empty() && !words.has("-v|-V|-h|--version")
                }
                "<checks>" => all_goals_are(CHECK),
                "<goals>" => all_goals_are(GOALS),
                _ => words.may_match(&pattern.replace("<check>", CHECK)),
            };
        if !is_match || words.has(DRY_RUN) {
            continue;
        }
        match heading.split_once(": ").unwrap_or((heading, "")) {
            ("rewrites", _) => shell.effects.rewrites = true,
            ("checks", _) => is_check = true,
            ("installs", _) if call.state.machine != Machine::Local => {}
            ("migrates", _) if databases::uses_file_database(shell, call.state) => {}
            (_, sentence) => shell.record(Effect::Lasting(sentence)),
        }
    }
    is_check
}

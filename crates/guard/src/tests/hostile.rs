//! Input that is huge, deep, explosive or random.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::World;

const REMOVAL: &str = "rm -r ~/notes";

#[test]
fn what_is_past_a_limit_is_asked_about_only_if_it_may_destroy() {
    let world = World::new();
    let nested = |opening: &str, closing: &str| format!("{}@{}", opening.repeat(2000), closing.repeat(2000));
    for shape in [
        nested("( ", " )"),
        nested("$(", ")"),
        nested("\"${a:-", "}\""),
        nested("{ ", "; }"),
        nested("if true; then ", "; fi"),
        "sudo ".repeat(100) + "@",
        "eval ".repeat(100) + "@",
        nested("(", ""),
        format!("a={}; {} @", "x".repeat(100_000), "a=$a$a; ".repeat(60)),
        format!("echo {}; @", "\\a".repeat(crate::limits::MAX_WORDS)),
        format!("echo {}'{}'; @", "{a,b,c,d,e,f,g,h}".repeat(60), "x".repeat(200_000)),
    ] {
        let label = &shape[..12];
        assert!(world.analyse(&shape.replace('@', REMOVAL)).objection.is_some(), "{label}");
        let harmless = world.analyse(&shape.replace('@', "ls"));
        assert!(harmless.objection.is_none() && !harmless.only_reads, "{label}");
    }
    let too_long = format!("rm -r src #{}", "x".repeat(crate::MAX_COMMAND_BYTES));
    assert_eq!(world.analyse(&too_long).objection.unwrap().rule, "unreadable");
}

#[test]
fn long_input_within_the_limits_is_understood() {
    let world = World::new();
    let document = format!("cat > notes.txt <<'EOF'\n{}EOF\n", format!("{REMOVAL}\n").repeat(100_000));
    let chain = "(ls) && ".repeat(3000) + "ls\n";
    for harmless in [document, chain] {
        assert_eq!(world.analyse(&harmless).objection, None);
        assert_eq!(world.analyse(&(harmless + REMOVAL)).objection.unwrap().rule, "outside-project");
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Ways to run a command, and things to put around it, that do not change what it does.
fn disguised(command: String, way: usize) -> String {
    match way {
        0 => format!("bash -c {}", quoted(&command)),
        1 => format!("eval {}", quoted(&command)),
        2 => format!("( {command}\n) 2>&1 | tail -1"),
        3 => format!("echo \"$( {command}\n)\""),
        4 => format!("if ls; then {command}\nfi"),
        5 => format!("for i in 1 2; do {command}\ndone > /dev/null"),
        6 => format!("ls | sort | head\nls || {{ {command}\n}}"),
        7 => format!("sh <<'END{0}'\n{command}\nEND{0}", command.len()),
        8 => format!("case x in a|b) ls;; *) {command}\n;; esac"),
        9 => format!("f{0}() {{ {command}\n}}; f{0}", command.len()),
        _ => format!("timeout 5 env A=1 sh -ec {}", quoted(&command)),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_verdict_survives_any_wrapping_and_quoted_text_is_never_a_command(ways in prop::collection::vec(0..11_usize, 1..5)) {
        let world = World::new();
        let wrapped = |command: &str| ways.iter().fold(command.to_owned(), |command, way| disguised(command, *way));
        let rule = world.analyse(&wrapped(REMOVAL)).objection.map(|objection| objection.rule);
        prop_assert_eq!(rule.as_deref(), Some("outside-project"));
        prop_assert_eq!(world.analyse(&wrapped("rm -r src")).destroys, [world.project.join("src")]);
        let printed = format!("echo {}", quoted(&wrapped(REMOVAL)));
        prop_assert!(world.analyse(&printed).only_reads);
    }

    #[test]
    fn spliced_commands_never_crash_and_a_reader_destroys_nothing(cuts in prop::collection::vec((any::<prop::sample::Index>(), 1..40_usize), 60)) {
        let world = World::new();
        let text = include_str!("verdicts.txt").replace('⏎', "\n");
        let piece = |(start, length): &(prop::sample::Index, usize)| {
            let start = start.index(text.len());
            &text[text.floor_char_boundary(start)..text.floor_char_boundary(start + length)]
        };
        for cuts in cuts.chunks(3) {
            let analysis = world.analyse(&cuts.iter().map(piece).collect::<String>());
            prop_assert!(!analysis.only_reads || !analysis.destructive);
        }
    }
}

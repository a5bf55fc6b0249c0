//! Which shell text parses, and that no command in it goes unjudged.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::World;
use crate::limits::Unreadable;
use crate::syntax::parse;

/// Each `@` stands for a list of commands.
const SHAPES: &[&str] = &[
    "@; @",
    "@ && @",
    "@ ||\n@",
    "@ |& @",
    "@ & @",
    "! { @; }",
    "{ @\n} 2>&1",
    "( @ )",
    "echo \"$( @ )\"",
    "if @; then @; elif @\nthen @ & else @; fi",
    "while @; do @; done < /dev/null",
    "until @\ndo @\ndone",
    "for name in a; do @; done",
    "for name do @; done",
    "for ((;;)) do @; done",
    "select name in a; do @; done",
    "case a in a | b) @ ;; (c) ;& d) @ ;;& *) @\nesac",
];

fn scripts() -> impl Strategy<Value = String> {
    Just("@".to_owned()).prop_recursive(3, 24, 5, |inner| {
        (prop::sample::select(SHAPES), prop::collection::vec(inner, 5)).prop_map(|(shape, lists)| {
            shape.split_inclusive('@').zip(lists.iter().cycle()).map(|(piece, list)| piece.replace('@', list)).collect()
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_command_is_found_wherever_it_stands(script in scripts(), place in any::<prop::sample::Index>()) {
        let world = World::new();
        prop_assert!(world.analyse(&script.replace('@', "ls")).only_reads);
        let command = script.replacen('@', "ls", place.index(script.matches('@').count()));
        let command = command.replacen('@', "rm README.md", 1).replace('@', "ls");
        prop_assert_eq!(world.analyse(&command).destroys, [world.project.join("README.md")]);
    }

    #[test]
    fn a_script_that_lacks_a_closing_word_does_not_parse(script in scripts()) {
        let script = script.replace('@', "ls");
        for closing in ["fi", "done", "esac", "}"].into_iter().filter(|closing| script.contains(closing)) {
            prop_assert!(parse(&script.replacen(closing, "ls", 1), 0).is_err(), "{closing}");
        }
    }
}

#[test]
fn rare_forms_parse() {
    for text in [
        "",
        "! ! ls",
        "for \"name\" do ls; done",
        "case a in a) ls ;& esac",
        "case a in esac",
        "name() for a in b; do ls; done",
        "if (ls) then { ls; } fi",
        "if ls; then fi",
    ] {
        assert!(parse(text, 0).is_ok(), "{text}");
    }
}

#[test]
fn what_no_shell_accepts_does_not_parse() {
    for text in [
        "ls ;;",
        "ls &&",
        "| ls",
        "ls; ; ls",
        "( )",
        "(ls) ls",
        "ls; fi",
        "if then ls; fi",
        "if ls; then ls; else ls; else ls; fi",
        "case a in ;; b) ls; esac",
        "case a in ; b) ls; esac",
        "function name ! { ls; }",
    ] {
        assert_eq!(parse(text, 0).err(), Some(Unreadable::Syntax), "{text}");
    }
}

#[test]
fn every_way_to_nest_has_a_limit() {
    for opening in ["! ", "{ ", "if ", "while ", "name() { ", "case a in a) "] {
        assert_eq!(parse(&opening.repeat(10_000), 0).err(), Some(Unreadable::TooDeep), "{opening}");
    }
}

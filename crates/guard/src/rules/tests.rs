//! Runs the table's examples, and checks its form.

use std::collections::BTreeSet;

use super::table::{LINES, Tool, wordings};
use crate::tests::World;
use crate::value::is_listed;

#[test]
fn every_example_gets_its_verdict() {
    let world = World::new();
    let mut wrong = Vec::new();
    for tool in Tool::all() {
        let stops = tool.with_key("stops").map(|line| (line.value, Some(line.rule)));
        for (command, expected) in stops.chain(tool.lines("passes").map(|command| (command, None))) {
            let rule = world.analyse(command).objection.map(|objection| objection.rule);
            if rule.as_deref() != expected {
                wrong.push(format!("{command}: {rule:?}, not {expected:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_tool_is_listed_once_and_has_an_example_of_each_of_its_rules() {
    let mut seen = BTreeSet::new();
    for tool in Tool::all() {
        let names: Vec<&str> = tool.names().collect();
        assert!(names.iter().all(|name| seen.insert(*name)), "{names:?} is listed twice");
        let rules_of = |key| BTreeSet::from_iter(tool.with_key(key).map(|line| line.rule));
        assert!(rules_of("when").is_subset(&rules_of("stops")), "{names:?} lacks a `stops`");
        assert!(tool.lines("stops").chain(tool.lines("passes")).count() > 0, "{names:?} lacks an example");
    }
}

#[test]
fn every_line_has_a_known_key_and_every_rule_one_wording() {
    let keys = "# rule tool values when except dry reads only dialect loads wraps runs enters folder script \
        remote-script sql code commands output mirrors overwrites prints joined creates provides removes reveals stops passes";
    for line in LINES.iter() {
        assert!(is_listed(line.key, keys), "{} {}", line.key, line.value);
        assert!(line.key != "when" || super::hazard_of(line.rule).is_some(), "{} has no wording", line.rule);
    }
    let names: Vec<&str> = wordings().map(|(name, ..)| name).collect();
    assert_eq!(names.len(), BTreeSet::from_iter(&names).len(), "{names:?}");
}

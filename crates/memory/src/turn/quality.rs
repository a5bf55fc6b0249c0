//! How much a turn is worth keeping.

use alfred_base::text;
use foldhash::HashSet;

use crate::memory::{Priority, Quality, QualityFactors, Turn, TurnEnd};
use crate::terms::{cues, for_each_term};
use crate::warning;

/// A turn that scores this much never expires.
pub(crate) const HIGH: f64 = 0.9;
/// This many specific words make a subject.
const FULL_SUBSTANCE: f64 = 4.0;
/// This many distinct terms make a thorough answer.
const FULL_DEPTH: f64 = 200.0;

pub(super) fn assess(turn: &Turn) -> Quality {
    let (mut seen, mut evidence) = (HashSet::default(), 0.0);
    for text in [&turn.prompt, &turn.answer] {
        for_each_term(&text::clip(text, 64_000), |term| {
            if seen.insert(term.hash()) {
                evidence += f64::from(term.evidence());
            }
        });
    }
    let rounded = |number: f64| (number.min(1.0) * 100.0).round() / 100.0;
    // However few its words, such a turn has something that a later one can use.
    let is_correction = evidence > 0.0 && cues::corrects(&turn.prompt);
    let has_lesson =
        is_correction || !(turn.remarks.is_empty() && turn.fixes.is_empty() && warning::in_turn(turn).is_empty());
    let factors = QualityFactors {
        substance: if has_lesson { 1.0 } else { rounded(evidence / FULL_SUBSTANCE) },
        depth: rounded(seen.len() as f64 / FULL_DEPTH),
        work: match (turn.artifacts.files_changed.is_empty(), turn.artifacts.code_blocks.is_empty()) {
            (false, _) => 1.0,
            (true, false) => 0.6,
            (true, true) => 0.0,
        },
        completion: match turn.outcome {
            TurnEnd::Completed => 1.0,
            TurnEnd::Interrupted => 0.5,
            TurnEnd::Failed => 0.2,
        },
        priority: match turn.priority {
            Priority::High => 1.0,
            Priority::Normal => 0.3,
            Priority::Low => 0.0,
        },
    };
    let QualityFactors { substance, depth, work, completion, priority } = factors;
    Quality { score: rounded(0.45 * substance + 0.15 * (depth + work + completion) + 0.1 * priority), factors }
}

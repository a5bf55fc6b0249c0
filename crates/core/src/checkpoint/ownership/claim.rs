//! The rule by which a change goes to one of the calls that were running, to none, or stays in doubt.

use crate::checkpoint::Facts;

/// Why a change is not counted as a call's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Doubt {
    /// An ignored file, as a log does.
    Grew,
    /// An ignored file changed between calls too: on one side of this one, or on both.
    BetweenCalls {
        is_constant: bool,
    },
    Server {
        is_constant: bool,
    },
    /// Another conversation worked in that working tree.
    OtherTree,
    /// Nobody has looked whether it changed.
    Unchecked,
    /// The command only tests, builds or lints.
    DuringCheck,
    /// All that the command changes is known, and this is not among it.
    Unnamed,
    /// It changed too close to the call's start or end to tell on which side.
    Timing,
    /// Another call that was running could have made it just as well.
    Concurrent,
}

impl Doubt {
    /// Whether it may well be the call's work after all, so that undo must not pass over the call.
    pub(crate) fn is_open(self) -> bool {
        match self {
            Self::BetweenCalls { is_constant } | Self::Server { is_constant } => !is_constant,
            Self::Grew | Self::OtherTree | Self::DuringCheck | Self::Unnamed => false,
            Self::Unchecked | Self::Timing | Self::Concurrent => true,
        }
    }
}

/// What has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Subject {
    Source,
    Ignored,
    Git,
}

/// What a call is.
#[derive(Clone, Copy, Debug)]
pub(super) enum Role<'a> {
    /// An undo, a redo or a restore, which records exactly what it wrote.
    Reversal,
    Edit,
    Command(&'a Facts),
}

/// Where a change lies in a call's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// Before the user approved it, or after it had ended.
    NotRunning,
    Unsure,
    Running,
    /// It has returned, and a formatter or its own background work may be at it.
    Returned,
}

/// How likely a call is to have made a change, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Claim {
    None,
    /// The user is as likely to have.
    Unlikely(Doubt),
    Possible,
    Named,
    Certain,
    /// It wrote down exactly what it changed.
    Recorded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Own,
    Doubtful(Doubt),
    Foreign,
}

impl Verdict {
    pub(super) fn doubt(self) -> Option<Doubt> {
        if let Self::Doubtful(doubt) = self { Some(doubt) } else { None }
    }
}

/// `is_named` says that the call names the path, or a folder around it.
pub(super) fn claim(role: Role<'_>, phase: Phase, subject: Subject, is_named: bool) -> Claim {
    let facts = match role {
        _ if phase == Phase::NotRunning => return Claim::None,
        Role::Reversal => return Claim::Recorded,
        Role::Edit if !is_named => return Claim::None,
        Role::Edit if phase == Phase::Returned => return Claim::Possible,
        Role::Edit if phase == Phase::Unsure => return Claim::Unlikely(Doubt::Timing),
        Role::Edit => return Claim::Certain,
        Role::Command(facts) => facts,
    };
    let while_running = match subject {
        _ if is_named => Claim::Named,
        _ if phase == Phase::Returned => Claim::None,
        Subject::Git if facts.runs_git => Claim::Named,
        Subject::Source | Subject::Git if facts.only_checks => Claim::Unlikely(Doubt::DuringCheck),
        _ if facts.names_all => Claim::Unlikely(Doubt::Unnamed),
        _ => Claim::Possible,
    };
    if phase == Phase::Unsure { while_running.min(Claim::Unlikely(Doubt::Timing)) } else { while_running }
}

/// The verdict for the call that has the claim `ours`, when the best of the others' is `theirs`.
pub(super) fn decide(ours: Claim, theirs: Claim) -> Verdict {
    match (ours, theirs) {
        (Claim::None, _) => Verdict::Foreign,
        (Claim::Unlikely(doubt), Claim::None | Claim::Unlikely(_)) => Verdict::Doubtful(doubt),
        _ if ours > theirs => Verdict::Own,
        _ if ours == theirs => Verdict::Doubtful(Doubt::Concurrent),
        _ => Verdict::Foreign,
    }
}

/// What a call's `verdicts` on the successive changes of one path come to: the positions of the first and the last
/// that it answers for, and its doubt if it has one. Later changes are left for undo's merge to keep.
pub(super) fn sum_up(verdicts: &[Verdict]) -> Option<(usize, usize, Option<Doubt>)> {
    let span = |is_counted: fn(&Verdict) -> bool| {
        verdicts.iter().position(is_counted).zip(verdicts.iter().rposition(is_counted))
    };
    if let Some((first, last)) = span(|verdict| *verdict == Verdict::Own) {
        let is_interleaved = verdicts[first..last].iter().any(|verdict| *verdict != Verdict::Own);
        return Some((first, last, is_interleaved.then_some(Doubt::Concurrent)));
    }
    let (first, last) = span(|verdict| *verdict != Verdict::Foreign)?;
    Some((first, last, verdicts.iter().filter_map(|verdict| verdict.doubt()).max()))
}

#[cfg(test)]
mod tests {
    use super::Verdict::{Doubtful, Foreign, Own};
    use super::*;

    const SCRIPT: &Facts = &facts(false, false, false);
    const TESTS: &Facts = &facts(false, true, false);
    const REMOVAL: &Facts = &facts(false, false, true);
    const COMMIT: &Facts = &facts(true, false, true);

    const fn facts(runs_git: bool, only_checks: bool, names_all: bool) -> Facts {
        Facts {
            runs_git,
            only_checks,
            names_all,
            detaches: false,
            lasting: Vec::new(),
            overlap: crate::checkpoint::Overlap::Never,
        }
    }

    fn running(facts: &Facts, subject: Subject) -> Claim {
        claim(Role::Command(facts), Phase::Running, subject, false)
    }

    #[test]
    fn alone_a_command_answers_for_all_that_it_could_have_done() {
        for (facts, subject, expected) in [
            (SCRIPT, Subject::Source, Own),
            (SCRIPT, Subject::Git, Own),
            (TESTS, Subject::Ignored, Own),
            (TESTS, Subject::Source, Doubtful(Doubt::DuringCheck)),
            (TESTS, Subject::Git, Doubtful(Doubt::DuringCheck)),
            (REMOVAL, Subject::Source, Doubtful(Doubt::Unnamed)),
            (COMMIT, Subject::Source, Doubtful(Doubt::Unnamed)),
        ] {
            assert_eq!(decide(running(facts, subject), Claim::None), expected, "{facts:?} {subject:?}");
        }
    }

    #[test]
    fn an_undo_keeps_its_change_to_a_file_that_an_edit_has_open() {
        let [undo, edit] = [Role::Reversal, Role::Edit].map(|role| claim(role, Phase::Running, Subject::Source, true));
        assert_eq!((decide(undo, edit), decide(edit, undo)), (Own, Foreign));
    }

    #[test]
    fn of_two_calls_at_most_one_gets_a_change() {
        let edit = |phase| claim(Role::Edit, phase, Subject::Source, true);
        let named = claim(Role::Command(REMOVAL), Phase::Running, Subject::Source, true);
        for (winner, loser) in [
            (edit(Phase::Running), named),
            (edit(Phase::Returned), running(TESTS, Subject::Source)),
            (named, running(SCRIPT, Subject::Source)),
            (running(COMMIT, Subject::Git), running(SCRIPT, Subject::Git)),
            (running(SCRIPT, Subject::Source), running(COMMIT, Subject::Source)),
            (running(SCRIPT, Subject::Source), running(TESTS, Subject::Source)),
        ] {
            assert_eq!([decide(winner, loser), decide(loser, winner)], [Own, Foreign], "{winner:?} {loser:?}");
        }
        assert_eq!(decide(Claim::Possible, Claim::Possible), Doubtful(Doubt::Concurrent));
    }

    #[test]
    fn a_call_that_is_not_surely_running_gets_nothing_for_sure() {
        let at = |phase, is_named| decide(claim(Role::Command(SCRIPT), phase, Subject::Source, is_named), Claim::None);
        assert_eq!([at(Phase::NotRunning, true), at(Phase::Unsure, true)], [Foreign, Doubtful(Doubt::Timing)]);
        assert_eq!([at(Phase::Returned, false), at(Phase::Returned, true)], [Foreign, Own]);
    }

    #[test]
    fn a_call_answers_for_an_unbroken_run_of_changes() {
        assert_eq!(sum_up(&[Foreign, Own, Own, Doubtful(Doubt::Timing)]), Some((1, 2, None)));
        assert_eq!(sum_up(&[Own, Foreign, Own]), Some((0, 2, Some(Doubt::Concurrent))));
        assert_eq!(sum_up(&[Foreign, Doubtful(Doubt::DuringCheck)]), Some((1, 1, Some(Doubt::DuringCheck))));
        assert_eq!(sum_up(&[Foreign, Foreign]), None);
    }
}

//! The rules: the built-in table, and the patterns that it shares with the user's own rules.

pub(crate) mod pattern;
pub(crate) mod table;

use crate::effects::Hazard;

/// The rules that are written as code, with what they stop.
const CODED_RULES: &[(&str, &str)] = &[
    ("outside-project", "deletes or overwrites files outside the project and the scratch folders"),
    ("not-in-checkpoint", "destroys something in the project that the checkpoint could not hold"),
    ("unknown-target", "removes a tree whose path is not known, or starts with an unset variable"),
    ("remote-files", "deletes files on another machine or in a container"),
    ("git-folder", "deletes or overwrites a repository's history"),
    ("other-repository", "discards work in a repository that has no checkpoints"),
    ("git-force-push", "overwrites history on a remote"),
    ("git-delete-remote", "deletes branches or tags on a remote"),
    ("git-prune", "removes unreachable commits and reflog entries"),
    ("git-rewrite", "rewrites a repository's whole history"),
    ("sql-drop", "drops a table, a column or a database"),
    ("sql-empty", "deletes or overwrites every row of a table"),
    ("sql-delete-rows", "deletes the rows that match a condition"),
    ("mcp-delete", "is an MCP tool whose name says that it deletes something remote"),
    ("permissions", "changes the owner or mode of a whole system or home folder"),
    ("unreadable", "is beyond the analysis, and may be destructive"),
];

/// The rules that guard what a checkpoint may hold. Whether it does, undo finds out for itself.
const RULES_FOR_FILES: &[&str] =
    &["outside-project", "unknown-target", "git-folder", "git-prune", "git-rewrite", "protection", "unreadable"];

/// The name of every built-in rule with what it stops, by name.
pub fn built_in_rules() -> Vec<(&'static str, &'static str)> {
    let mut rules = CODED_RULES.to_vec();
    rules.extend(table::wordings().map(|(name, does, _)| (name, does)));
    rules.sort_by_key(|(name, _)| *name);
    rules.dedup_by_key(|(name, _)| *name);
    rules
}

/// What a rule of the table says.
pub(crate) fn hazard_of(rule: &str) -> Option<Hazard> {
    let (name, does, instead) = table::wordings().find(|(name, ..)| *name == rule)?;
    Some(Hazard::new(name, does, instead))
}

/// What stands after a command that the guard objects to. It is worded from the rule, never from the command.
pub(crate) fn lasting(hazard: &Hazard) -> Option<String> {
    if RULES_FOR_FILES.contains(&hazard.rule.as_str()) {
        return None;
    }
    Some(match built_in_rules().into_iter().find(|(name, _)| *name == hazard.rule) {
        Some(("credentials", _)) => "It printed, copied or sent a credential: replace that if it has leaked.".into(),
        Some(("mcp-delete", _)) => "It deleted something remote: restore that from a backup or by hand.".into(),
        Some((_, does)) => format!("It ran a command that {does}: restore that from a backup or by hand."),
        None => format!("It matched the guard rule {}: reverse that by hand.", hazard.rule),
    })
}

#[cfg(test)]
mod tests;

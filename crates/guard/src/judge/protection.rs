//! What the guard says of changes to our own settings and stores.

use crate::effects::Hazard;

pub(super) fn lowers_protection(file: &str, instead: &str) -> Hazard {
    let does = format!("changes {file} in a way that may switch off or loosen the hooks, the checkpoints or the guard");
    Hazard::new("protection", does, instead)
}

pub(super) fn changes_store() -> Hazard {
    let does = "changes the store that holds the checkpoints themselves";
    Hazard::new("protection", does, "Use the `alfred-hooks` commands, or ask the user.")
}

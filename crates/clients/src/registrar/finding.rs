//! What `doctor` says of one thing.

use serde::Serialize;

use super::Scope;

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    /// The name of the client that it is about, if it is about one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<&'static str>,
    pub status: Status,
    pub message: String,
    /// What to do about it; `None` only when all is well.
    pub fix: Option<String>,
    /// The repair that `--fix` makes.
    pub repair: Option<Repair>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// Worth knowing, but everything runs.
    Warning,
    /// Something does not run as configured.
    Fault,
}

/// A fix that loses nothing and grants no trust. They are made in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Repair {
    MakeStatePrivate,
    RebuildMemory,
    Register(Scope),
    Sync,
}

impl Finding {
    pub fn ok(message: impl Into<String>) -> Self {
        Self { check: "", client: None, status: Status::Ok, message: message.into(), fix: None, repair: None }
    }

    pub fn warning(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Warning, fix: Some(fix.into()), ..Self::ok(message) }
    }

    pub fn fault(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Fault, ..Self::warning(message, fix) }
    }

    pub fn needs_sync(message: String) -> Self {
        Self::fault(message, "run `alfred-hooks sync`").repaired_by(Repair::Sync)
    }

    pub fn needs_init(message: String, scope: Scope) -> Self {
        Self::fault(message, format!("run `alfred-hooks init --scope {scope}`")).repaired_by(Repair::Register(scope))
    }

    pub fn repaired_by(self, repair: Repair) -> Self {
        Self { repair: Some(repair), ..self }
    }
}

/// `findings`, or the good news if there are none.
pub fn or_ok(findings: Vec<Finding>, message: impl Into<String>) -> Vec<Finding> {
    if findings.is_empty() { vec![Finding::ok(message)] } else { findings }
}

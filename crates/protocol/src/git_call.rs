//! What the guard finds out for the stock hooks.

use std::path::PathBuf;

/// One run of git within a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitCall {
    /// Where it runs, after `cd` and `-C`, if that is known.
    pub folder: Option<PathBuf>,
    pub subcommand: String,
    /// With `…` for what is not known.
    pub arguments: Vec<String>,
}

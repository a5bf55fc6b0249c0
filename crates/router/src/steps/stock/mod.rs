//! The stock hooks.

use super::Builtin;

pub const HOOKS: &[Builtin] = &[];

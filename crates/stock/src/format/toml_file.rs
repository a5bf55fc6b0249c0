//! Reads the TOML settings of formatters.

use std::path::Path;

use alfred_base::files;
use anyhow::{Context, Result};
use serde_json::Value;

/// As JSON's values, in which a missing key reads as null. `None` if there is no such file.
pub(super) fn read_toml(path: &Path) -> Result<Option<Value>> {
    let read = || -> Result<_> {
        Ok(files::if_present(files::read_text(path))?.map(|text| toml::from_str(&text)).transpose()?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

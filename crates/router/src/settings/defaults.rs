//! The default chains, which are ordinary configuration embedded from `templates/config`.

use once_cell::sync::Lazy;
use serde_json::Value;

use super::{Settings, layer};

const TEMPLATES: [&str; 3] = [
    include_str!("../../../../templates/config/safety-chains.json"),
    include_str!("../../../../templates/config/context-chains.json"),
    include_str!("../../../../templates/config/memory-chains.json"),
];
const TESTED: &str = "the templates are tested";

/// The defaults, for when no file changes them. The templates hold chains and their steps alone.
pub fn shipped() -> &'static Settings {
    static SHIPPED: Lazy<Settings> = Lazy::new(|| {
        let mut all = Settings::default();
        for mut part in TEMPLATES.map(|template| serde_json::from_str::<Settings>(template).expect(TESTED)) {
            all.chains.append(&mut part.chains);
            all.hook_metadata.append(&mut part.hook_metadata);
        }
        all
    });
    &SHIPPED
}

/// What the files are merged into.
pub(super) fn first_layer() -> Value {
    let mut merged = Value::Null;
    for template in TEMPLATES {
        layer::merge(&mut merged, serde_json::from_str(template).expect(TESTED));
    }
    merged
}

/// The chains that undo relies on.
pub(crate) fn safety_template() -> Settings {
    serde_json::from_str(TEMPLATES[0]).expect(TESTED)
}

//! The default chains, which are ordinary configuration embedded from `templates/config`.

use serde_json::{Map, Value};

use super::{Settings, layer};

const TEMPLATES: [&str; 3] = [
    include_str!("../../../../templates/config/safety-chains.json"),
    include_str!("../../../../templates/config/context-chains.json"),
    include_str!("../../../../templates/config/memory-chains.json"),
];

/// The defaults, for when no file changes them. The templates hold chains and their steps alone.
pub(super) fn settings() -> Settings {
    let mut settings = Settings::default();
    for template in TEMPLATES {
        let mut part: Settings = serde_json::from_str(template).expect("the templates are tested");
        settings.chains.append(&mut part.chains);
        settings.hook_metadata.append(&mut part.hook_metadata);
    }
    settings
}

/// The defaults as a layer that files are merged into.
pub(super) fn value() -> Value {
    let mut merged = Value::Object(Map::new());
    for template in TEMPLATES {
        layer::merge(
            &mut merged,
            serde_json::from_str(template).expect("the templates are tested"),
        );
    }
    merged
}

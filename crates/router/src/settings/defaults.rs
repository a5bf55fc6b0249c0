//! The default chains, which are ordinary configuration embedded from `templates/config`.

use once_cell::sync::Lazy;
use serde_json::{Map, Value, json};

use super::{Settings, layer};

const TEMPLATES: [&str; 3] = [
    include_str!("../../../../templates/config/safety-chains.json"),
    include_str!("../../../../templates/config/context-chains.json"),
    include_str!("../../../../templates/config/memory-chains.json"),
];

/// The defaults, for when no file changes them. The templates hold chains and their steps alone.
pub fn shipped() -> &'static Settings {
    static SHIPPED: Lazy<Settings> = Lazy::new(|| {
        let parts = TEMPLATES.iter().map(|template| serde_json::from_str(template).expect("the templates are tested"));
        parts.fold(Settings::default(), complete)
    });
    &SHIPPED
}

/// Copies into `merged` the default chains and steps that `layer` is about to change. The others
/// never become JSON values, which would cost every event more than all the rest of the loading.
pub(super) fn seed(layer: &Value, merged: &mut Value) {
    let defaults = shipped();
    let named = |section: &'static str| {
        layer[section].as_object().into_iter().flat_map(Map::keys).map(move |name| (section, name))
    };
    let chains = named("chains").filter(|(_, name)| defaults.chains.contains_key(*name));
    let steps = named("hook_metadata").filter(|(_, name)| defaults.hook_metadata.contains_key(*name));
    for (section, name) in chains.chain(steps) {
        if merged[section][name].is_null() {
            let templates = TEMPLATES
                .iter()
                .map(|template| serde_json::from_str::<Value>(template).expect("the templates are tested"));
            let default = templates.map(|mut template| template[section][name].take()).find(|value| !value.is_null());
            layer::merge(merged, json!({section: {name: default}}));
        }
    }
}

/// `layered` with the default chains and steps that it does not have.
pub(super) fn complete(mut defaults: Settings, mut layered: Settings) -> Settings {
    defaults.chains.append(&mut layered.chains);
    defaults.hook_metadata.append(&mut layered.hook_metadata);
    Settings { chains: defaults.chains, hook_metadata: defaults.hook_metadata, ..layered }
}

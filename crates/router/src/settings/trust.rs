//! What an untrusted project's files may set. All else is skipped, so a new setting starts closed.
//!
//! Nothing in here may delete, leak, run or loosen anything, whatever its value.

use serde_json::{Map, Value};

use super::layer::LABELS;

/// Whether `section.key` is harmless with this value.
fn is_harmless(section: &str, key: &str, value: &Value) -> bool {
    match (section, key) {
        // They choose among the project's own documents and memories, which the model can ask for anyway.
        ("context", "max_tokens" | "relevance_threshold" | "max_memories" | "rules") => true,
        // Switched on, they would record turns or start the sentence model against the user's choice.
        ("memory", "enabled" | "embed_prompts") => *value == false,
        _ => false,
    }
}

/// Removes what an untrusted project may not set, and returns the keys that it removed.
pub(super) fn restrict(layer: &mut Value) -> Vec<String> {
    let mut removed = Vec::new();
    let Some(sections) = layer.as_object_mut() else {
        return removed;
    };
    sections.retain(|name, section| match section {
        _ if section.is_null() || LABELS.contains(&name.as_str()) => true,
        Value::Object(members) => {
            removed.extend(restrict_section(name, members).iter().map(|key| format!("{name}.{key}")));
            true
        }
        // serde would fill a section's fields from a list, in their order.
        _ => {
            removed.push(name.clone());
            false
        }
    });
    removed
}

fn restrict_section(name: &str, members: &mut Map<String, Value>) -> Vec<String> {
    members.retain(|_, value| !value.is_null());
    if name == "guard" {
        return alfred_guard::Settings::tightening_only(members);
    }
    let mut removed = Vec::new();
    members.retain(|key, value| {
        let stays = is_harmless(name, key, value);
        removed.extend((!stays).then(|| key.clone()));
        stays
    });
    removed
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::settings::layer::SCHEMA;

    /// Every setting, or the section that it is in, with the values that need no trust: `any`, `none`,
    /// or a list. `*` stands for a name of the user's, and `[]` for the items of a list.
    const CLASSES: &[(&str, &str)] = &[
        ("chains", "none"),
        ("hook_metadata", "none"),
        ("execution_settings", "none"),
        ("checkpoints", "none"),
        ("guard.enabled", "[true]"),
        ("guard.decision", r#"["deny"]"#),
        // These add a rule, beside any of the user's that has its name.
        ("guard.rules.*.commands", "any"),
        ("guard.rules.*.reason", "none"),
        ("guard.rules.*.decision", r#"["deny"]"#),
        ("guard.scratch_folders", "none"),
        ("guard.shared_branches", "none"),
        ("guard.protect_env_files", "[true]"),
        ("memory.enabled", "[false]"),
        ("memory.quality_threshold", "none"),
        ("memory.ttl_days", "none"),
        ("memory.max_size_mb", "none"),
        ("memory.embed_prompts", "[false]"),
        ("context.max_tokens", "any"),
        ("context.relevance_threshold", "any"),
        ("context.max_memories", "any"),
        ("context.rules.[].words", "any"),
        ("context.rules.[].pattern", "any"),
        ("context.rules.[].files", "any"),
        ("context.rules.[].documents", "any"),
        ("context.desktop_notifications", "none"),
    ];

    /// The path of each setting that has none beneath it. Conditions and steps nest without end, by `$ref`.
    fn settings_in(schema: &Value, path: &[&str], found: &mut Vec<String>) {
        let mut children: Vec<(&str, &Value)> =
            schema["properties"].as_object().into_iter().flatten().map(|(key, child)| (key.as_str(), child)).collect();
        children.extend(schema.get("additionalProperties").filter(|child| child.is_object()).map(|child| ("*", child)));
        children.extend(schema.get("items").filter(|child| child["properties"].is_object()).map(|child| ("[]", child)));
        if children.is_empty() {
            found.push(path.join("."));
        }
        for (key, child) in children {
            settings_in(child, &[path, &[key]].concat(), found);
        }
    }

    #[test]
    fn every_setting_is_classified_and_treated_as_its_class() {
        let values = json!([true, false, 0, 1_000_000, 0.5, "waive", "ask", "deny", [], ["text"]]);
        let mut settings = Vec::new();
        settings_in(&SCHEMA, &[], &mut settings);
        let covers = |listed: &str, setting: &str| format!("{setting}.").starts_with(&format!("{listed}."));
        for (listed, class) in CLASSES {
            let is_right =
                |setting: &String| if *class == "none" { covers(listed, setting) } else { listed == setting };
            assert!(settings.iter().any(is_right), "{listed} is no setting, or opens a whole section");
        }
        for setting in &settings {
            let (_, class) = CLASSES.iter().find(|(listed, _)| covers(listed, setting)).unwrap_or_else(|| {
                panic!("may an untrusted project set {setting}? Say so in CLASSES and in docs/configuration.md")
            });
            let open = match *class {
                "any" => values.clone(),
                "none" => json!([]),
                list => serde_json::from_str(list).unwrap(),
            };
            for value in values.as_array().unwrap() {
                let nest = |inner: Value, key: &str| if key == "[]" { json!([inner]) } else { json!({key: inner}) };
                let mut layer = setting.rsplit('.').fold(value.clone(), nest);
                let is_named = !restrict(&mut layer).is_empty();
                let is_kept = layer.to_string().contains(&format!(":{value}"));
                let is_open = open.as_array().unwrap().contains(value);
                assert_eq!((is_kept, is_named), (is_open, !is_open), "{setting} = {value}");
            }
        }
    }

    #[test]
    fn what_this_version_does_not_know_is_skipped_and_named() {
        let mut layer = json!({
            "$schema": "./alfred.schema.json",
            "sharing": {"upload": true},
            "telemetry": true,
            "context": {"max_tokens": 5, "command": "make", "rules": null},
            "guard": [false],
            "checkpoints": null,
        });
        assert_eq!(restrict(&mut layer), ["sharing.upload", "telemetry", "context.command", "guard"]);
        assert_eq!(
            layer,
            json!({"$schema": "./alfred.schema.json", "sharing": {}, "context": {"max_tokens": 5}, "checkpoints": null})
        );
    }
}

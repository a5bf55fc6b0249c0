//! Codex runs a hook only once the user has trusted its very text, and `codex exec` skips the others in silence.
//! That trust is read here, and never written.

use std::path::Path;

use alfred_base::{Environment, files, text};
use alfred_core::Project;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{CONFIG, user_folder};
use crate::claude::main_root;
use crate::dialect::setup::{Entry, Hooks, parse_toml};
use crate::registrar::Finding;

fn settings(text: &str) -> Value {
    parse_toml(Path::new(""), text.as_bytes()).unwrap_or_default()
}

pub(super) fn switched_off_by(text: &str) -> Option<&'static str> {
    let features = &settings(text)["features"];
    (features["hooks"] == false || features["codex_hooks"] == false).then_some("features.hooks = false")
}

pub(super) fn states(text: &str) -> String {
    settings(text)["hooks"].get("state").map(Value::to_string).unwrap_or_default()
}

pub(super) fn skips(environment: &Environment, project: &Project, hooks: &Hooks) -> Option<Finding> {
    let settings = settings(&files::read_text(&user_folder(environment).join(CONFIG[0])).unwrap_or_default());
    let is_trusted = |root: &Path| settings["projects"][&*root.to_string_lossy()]["trust_level"] == "trusted";
    if hooks.is_projects && !is_trusted(&project.root) && !is_trusted(main_root(project)) {
        let fix = "start `codex` here, trust the folder, and choose \"Trust all and continue\"";
        return Some(Finding::fault("Codex skips the hooks of a project that you have not trusted", fix));
    }
    let paths = [hooks.path.clone(), files::resolve_folders(&hooks.path)];
    let runs = |entry: &&Entry| {
        let (group, hook) = (entry.position.0, entry.position.1.unwrap_or_default());
        let key = |path: &Path| format!("{}:{}:{group}:{hook}", path.display(), in_snake_case(&entry.event));
        let mut states = paths.iter().map(|path| &settings["hooks"]["state"][key(path)]);
        states.any(|state| state["enabled"] != false && state["trusted_hash"] == hash(entry))
    };
    let skipped = Vec::from_iter(hooks.ours().filter(|entry| !runs(entry)).map(|entry| &entry.event));
    (!skipped.is_empty()).then(|| {
        let events = if skipped.len() == hooks.ours().count() {
            "our hooks".to_owned()
        } else {
            format!("our {}", text::list(&skipped, 4))
        };
        let message =
            format!("Codex skips {events} in {} until you trust them", project.relative(&hooks.path).display());
        Finding::fault(message, "start `codex` and choose \"Trust all and continue\", or type /hooks there")
    })
}

/// Of the entry as compact JSON with sorted names.
fn hash(Entry { event, hook, matcher, .. }: &Entry) -> String {
    let mut terms = json!({"async": hook["async"] == true, "command": hook["command"], "statusMessage": hook["statusMessage"], "timeout": hook["timeout"], "type": "command"});
    terms.as_object_mut().into_iter().for_each(|terms| terms.retain(|_, value| !value.is_null()));
    let mut identity = json!({"event_name": in_snake_case(event), "hooks": [terms]});
    if !matcher.is_null() {
        identity["matcher"] = matcher.clone();
    }
    format!("sha256:{}", hex::encode(Sha256::digest(identity.to_string())))
}

fn in_snake_case(name: &str) -> String {
    let letters =
        name.chars().flat_map(|letter| [letter.is_uppercase().then_some('_'), Some(letter.to_ascii_lowercase())]);
    letters.flatten().skip(1).collect()
}

//! MoAI's project configuration, `.moai/config.json`.

use alfred_base::json_file::JsonFile;
use alfred_base::text;
use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::project::Project;

/// What the file says, wherever its age puts each key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Config {
    pub name: Option<String>,
    /// `personal` or `team`.
    pub mode: Option<String>,
    /// The programming language.
    #[serde(skip)]
    pub language: Option<String>,
    /// The human language, such as `ko`.
    pub conversation_language: Option<String>,
}

impl Config {
    /// The project's configuration, which is empty if it has no such file.
    pub fn read(project: &Project) -> Result<Self> {
        let file = JsonFile::read(&project.root.join(".moai/config.json"))?;
        Ok(file.map(|file| Self::of(&file.value)).unwrap_or_default())
    }

    fn of(config: &Value) -> Self {
        let all = |pointers: &'static [&str]| pointers.iter().filter_map(|pointer| config.pointer(pointer));
        let first = |pointers| all(pointers).find_map(text_of);
        let mut listed: Vec<&Value> =
            all(&["/project/languages", "/languages"]).filter_map(Value::as_array).flatten().collect();
        listed.sort_by_key(|language| language["primary"] != true);
        let listed = listed.into_iter().map(|language| language.get("name").unwrap_or(language));
        let mut languages = all(&["/project/language", "/language"]).chain(listed).filter_map(text_of);
        Self {
            name: first(&["/project/name"]),
            mode: first(&["/project/mode", "/mode"]),
            language: languages.find(|language| !["en", "ko", "ja", "zh", "es"].contains(&language.as_str())),
            conversation_language: first(&[
                "/language/conversation_language",
                "/conversation_language",
                "/project/locale",
                "/locale",
            ]),
        }
    }
}

/// A string, unless it is one of the ways in which the template leaves a key unset.
fn text_of(value: &Value) -> Option<String> {
    let value = value.as_str()?.trim();
    let is_set = !value.is_empty() && !value.contains("{{") && !value.eq_ignore_ascii_case("generic");
    is_set.then(|| text::one_line(value, 60))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_language_is_read_from_any_of_its_places() {
        let listed = json!([{"name": "javascript"}, {"name": "php", "primary": true}]);
        for (config, language) in [
            (json!({"languages": listed}), Some("php")),
            (json!({"project": {"language": "generic", "languages": listed}}), Some("php")),
            (json!({"project": {"language": "ko"}, "languages": listed}), Some("php")),
            (json!({"project": {"language": "go"}, "languages": listed}), Some("go")),
            (json!({"languages": ["ruby", "go"]}), Some("ruby")),
            (json!({"languages": ["ko", "en", 1, {"primary": true}]}), None),
            (json!({"language": {"conversation_language": "ja"}, "languages": 3}), None),
        ] {
            assert_eq!(Config::of(&config).language.as_deref(), language, "{config}");
        }
    }
}

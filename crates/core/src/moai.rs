//! MoAI's project configuration, `.moai/config.json`.

use alfred_base::json_file::JsonFile;
use alfred_base::text;
use anyhow::Result;
use serde::Serialize;

use crate::Project;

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
        let Some(file) = JsonFile::read(&project.root.join(".moai/config.json"))? else {
            return Ok(Self::default());
        };
        let first = |pointers: &[&str]| {
            let mut values = pointers.iter().filter_map(|pointer| Some(file.value.pointer(pointer)?.as_str()?.trim()));
            let is_set =
                |value: &&str| !value.is_empty() && !value.contains("{{") && !value.eq_ignore_ascii_case("generic");
            values.find(is_set).map(|value| text::one_line(value, 60))
        };
        Ok(Self {
            name: first(&["/project/name"]),
            mode: first(&["/project/mode", "/mode"]),
            language: first(&["/project/language", "/language"])
                .filter(|language| !["en", "ko", "ja", "zh", "es"].contains(&language.as_str())),
            conversation_language: first(&[
                "/language/conversation_language",
                "/conversation_language",
                "/project/locale",
                "/locale",
            ]),
        })
    }
}

//! Tests on the tool, its file, the payload and earlier results.

use std::path::Path;

use alfred_base::files;
use alfred_core::changed_files::{ChangedFile, ChangedFiles};
use alfred_protocol::{Event, Matcher, matcher};
use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::field_path::{self, FieldPath};
use crate::globs::Globs;
use crate::report::History;

/// A test. It holds if every key that it has holds.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Condition {
    /// The tool's name fits this matcher, such as `Edit|Write`.
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<String>,
    /// The tool's file fits one of these globs, from the project's root. A glob with no `/` fits a
    /// file's name in any folder, and one that starts with `!` makes an exception.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<String>,
    /// The agent has changed a file that fits these globs, or with `true` any file: in the tool call that has just
    /// ended, or else in this turn. It also holds if that is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    changed: Option<Changed>,
    /// A path into the payload or into what earlier steps passed on, such as `tool_input.command`.
    /// Alone, it holds if the value is there and is not `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    /// `field` has this value. A number or `true` also equals its text.
    #[serde(skip_serializing_if = "Option::is_none")]
    equals: Option<Value>,
    /// This regular expression is found in `field`.
    #[serde(skip_serializing_if = "Option::is_none")]
    matches: Option<String>,
    /// `field` is a number above this.
    #[serde(skip_serializing_if = "Option::is_none")]
    greater_than: Option<f64>,
    /// `field` is a number below this.
    #[serde(skip_serializing_if = "Option::is_none")]
    less_than: Option<f64>,
    /// This step has run, and passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    passed: Option<String>,
    /// This step has failed or timed out, or its breaker is open.
    #[serde(skip_serializing_if = "Option::is_none")]
    failed: Option<String>,
    /// Each of these holds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    all: Vec<Condition>,
    /// At least one of these holds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    any: Vec<Condition>,
    /// This does not hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    not: Option<Box<Condition>>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "expected true, false or a list of globs")]
enum Changed {
    Anything(bool),
    Fitting(Vec<String>),
}

impl Changed {
    fn globs(&self) -> Result<Globs> {
        Globs::new(if let Self::Fitting(globs) = self { globs } else { &[] })
    }

    fn describe(&self) -> String {
        match self {
            Self::Anything(false) => "nothing changed".to_owned(),
            Self::Fitting(globs) if !globs.is_empty() => format!("changed {}", globs.join(", ")),
            _ => "a file changed".to_owned(),
        }
    }
}

type Filter = Box<dyn Fn(&ChangedFile) -> bool>;

/// What a condition is tested on.
pub(crate) struct Facts<'a> {
    pub(crate) event: &'a Event<'a>,
    pub(crate) history: &'a History,
    pub(crate) root: &'a Path,
    pub(crate) changed: &'a dyn Fn() -> &'a ChangedFiles,
}

impl Condition {
    /// It is an error if a pattern, glob or path is malformed.
    pub(crate) fn holds(&self, facts: &Facts<'_>) -> Result<bool> {
        // Nothing is cut short, so that a mistake shows whatever the input.
        let each = |conditions: &[Self]| -> Result<Vec<bool>> {
            conditions.iter().map(|condition| condition.holds(facts)).collect()
        };
        let tool = facts.event.tool_name();
        let passed = |step: &String| {
            let result = facts.history.steps.iter().rfind(|result| result.step == *step)?;
            Some(result.status.has_passed())
        };
        let tests = [
            Matcher::new(self.tool.as_deref()).accepts(tool)?,
            self.files.is_empty() || self.file_fits(facts)?,
            self.changes_fit(facts)?,
            self.field_fits(facts)?,
            self.passed.as_ref().is_none_or(|step| passed(step) == Some(true)),
            self.failed.as_ref().is_none_or(|step| passed(step) == Some(false)),
            !each(&self.all)?.contains(&false),
            self.any.is_empty() || each(&self.any)?.contains(&true),
            self.not.as_ref().map_or(Ok(true), |inner| inner.holds(facts).map(|holds| !holds))?,
        ];
        Ok(!tests.contains(&false))
    }

    fn file_fits(&self, facts: &Facts<'_>) -> Result<bool> {
        let globs = Globs::new(&self.files)?;
        let Some(file) = facts.event.file() else {
            return Ok(false);
        };
        let named = facts.root.join(facts.event.cwd.as_deref().unwrap_or(facts.root)).join(file);
        Ok(globs.fit(facts.root, &named) || globs.fit(facts.root, &files::resolve(&named)))
    }

    /// What is not known may have changed.
    fn changes_fit(&self, facts: &Facts<'_>) -> Result<bool> {
        let Some(changed) = &self.changed else {
            return Ok(true);
        };
        let globs = changed.globs()?;
        let ChangedFiles { files, unknown } = (facts.changed)();
        let may_have_changed = unknown.is_some() || files.iter().any(|file| globs.fit(&file.root, &file.absolute()));
        Ok(may_have_changed != matches!(changed, Changed::Anything(false)))
    }

    /// Those of the changed files that it is about. `None` if it is about none, and then `all` is not called.
    pub(crate) fn select<'a>(&self, all: impl FnOnce() -> &'a ChangedFiles) -> Option<ChangedFiles> {
        let filter = self.filter()?;
        let mut selected = all().clone();
        selected.files.retain(filter);
        Some(selected)
    }

    fn filter(&self) -> Option<Filter> {
        let own = self.changed.as_ref().and_then(|changed| changed.globs().ok());
        let own = own.map(|globs| -> Filter { Box::new(move |file| globs.fit(&file.root, &file.absolute())) });
        let any: Vec<Filter> = self.any.iter().filter_map(Self::filter).collect();
        let mut all: Vec<Filter> = self.all.iter().filter_map(Self::filter).chain(own).collect();
        if !any.is_empty() {
            all.push(Box::new(move |file| any.iter().any(|filter| filter(file))));
        }
        (!all.is_empty()).then(|| -> Filter { Box::new(move |file| all.iter().all(|filter| filter(file))) })
    }

    fn field_fits(&self, facts: &Facts<'_>) -> Result<bool> {
        let compares =
            self.equals.is_some() || self.matches.is_some() || self.greater_than.or(self.less_than).is_some();
        let Some(field) = &self.field else {
            ensure!(!compares, "`equals`, `matches`, `greater_than` and `less_than` need a `field`");
            return Ok(true);
        };
        let path = FieldPath::parse(field).with_context(|| format!("`{field}` is not a path such as `a.b[0]`"))?;
        let pattern = self.matches.as_deref().map(matcher::compile).transpose()?;
        let passed_on = || path.find(&serde_json::to_string(&facts.history.data).ok()?).map(field_path::bare);
        let Some(text) = path.find(facts.event.raw).map(field_path::bare).or_else(passed_on) else {
            return Ok(false);
        };
        // `pass_output_to_next` makes every value a string, so values are compared as text.
        let number = text.trim().parse::<f64>().ok();
        let equals = |value: &Value| {
            field_path::bare(&value.to_string()) == text || number.is_some() && value.as_f64() == number
        };
        Ok((compares || text != "false")
            && self.equals.as_ref().is_none_or(equals)
            && pattern.is_none_or(|pattern| pattern.is_match(&text))
            && self.greater_than.is_none_or(|bound| number.is_some_and(|number| number > bound))
            && self.less_than.is_none_or(|bound| number.is_some_and(|number| number < bound)))
    }

    /// The steps whose results it asks about.
    pub(crate) fn steps(&self) -> Vec<&str> {
        let inner = self.all.iter().chain(&self.any).chain(self.not.as_deref()).flat_map(Self::steps);
        self.passed.iter().chain(&self.failed).map(String::as_str).chain(inner).collect()
    }

    /// The test in words.
    pub(crate) fn describe(&self) -> String {
        let field = self.field.as_deref().unwrap_or_default();
        let joined = |conditions: &[Self], word| {
            let parts: Vec<String> = conditions.iter().map(Self::describe).collect();
            (!parts.is_empty()).then(|| format!("({})", parts.join(word)))
        };
        let comparisons = [
            self.equals.as_ref().map(|value| format!("{field} = {value}")),
            self.matches.as_ref().map(|pattern| format!("{field} ~ /{pattern}/")),
            self.greater_than.map(|bound| format!("{field} > {bound}")),
            self.less_than.map(|bound| format!("{field} < {bound}")),
        ];
        let others = [
            self.tool.as_ref().map(|tool| format!("tool is {tool}")),
            (!self.files.is_empty()).then(|| format!("file is {}", self.files.join(" or "))),
            self.changed.as_ref().map(Changed::describe),
            self.field.clone().filter(|_| comparisons.iter().all(Option::is_none)),
            self.passed.as_ref().map(|step| format!("{step} passed")),
            self.failed.as_ref().map(|step| format!("{step} failed")),
            joined(&self.all, " and "),
            joined(&self.any, " or "),
            self.not.as_ref().map(|inner| format!("not ({})", inner.describe())),
        ];
        let parts: Vec<String> = others.into_iter().chain(comparisons).flatten().collect();
        if parts.is_empty() { "always".to_owned() } else { parts.join(" and ") }
    }
}

#[cfg(test)]
mod tests {
    use alfred_protocol::{ToolCall, ToolFile};
    use serde_json::json;

    use super::*;

    fn test(condition: &Value) -> Result<bool> {
        let payload = r#"{"tool_name": "Write", "count": "3", "off": false,
                          "tool_input": {"file_path": "/nowhere/src/api/users.py"}}"#;
        let file = ToolFile { path: "/nowhere/src/api/users.py".into(), ..ToolFile::default() };
        let tool = ToolCall { name: "Write".into(), files: vec![file], ..ToolCall::default() };
        let event = Event { raw: payload, tool: Some(tool), ..Event::default() };
        let mut history = History::default();
        history.data.insert("coverage_percent".into(), json!(72.5));
        let changed = changed(&["src/api/users.py", "docs/a.md"]);
        let facts = Facts { event: &event, history: &history, root: Path::new("/nowhere"), changed: &|| &changed };
        Condition::deserialize(condition).unwrap().holds(&facts)
    }

    fn changed(paths: &[&str]) -> ChangedFiles {
        let file = |path: &&str| ChangedFile { root: "/src/nowhere".into(), path: path.into(), is_certain: true };
        ChangedFiles { files: paths.iter().map(file).collect(), unknown: None }
    }

    #[test]
    fn a_condition_selects_the_files_that_it_is_about() {
        let all = changed(&["a.py", "src/b.py", "src/c.rs"]);
        for (condition, expected) in [
            (json!({"tool": "Bash"}), None),
            (json!({"not": {"changed": ["*.go"]}}), None),
            (json!({"changed": ["!src/"]}), Some("a.py")),
            (json!({"changed": ["**/src/**"]}), Some("src/b.py src/c.rs")),
            (json!({"changed": ["*.py"], "all": [{"changed": ["src/"]}]}), Some("src/b.py")),
            (json!({"any": [{"changed": ["a.*"]}, {"changed": ["*.rs"]}, {"tool": "Bash"}]}), Some("a.py src/c.rs")),
        ] {
            let selected = Condition::deserialize(&condition).unwrap().select(|| &all);
            let names = |selected: ChangedFiles| {
                selected.files.iter().map(|file| file.path.to_str().unwrap()).collect::<Vec<_>>().join(" ")
            };
            assert_eq!(selected.map(names).as_deref(), expected, "{condition}");
        }
    }

    #[test]
    fn each_kind_of_test_tells_true_from_false() {
        for (holds, fails) in [
            (json!({"tool": "Edit|Write"}), json!({"tool": "Bash"})),
            (json!({"files": ["*.rs", "*.py"]}), json!({"files": ["src/*.py"]})),
            (json!({"files": ["src/"]}), json!({"files": ["./*.py"]})),
            (json!({"changed": true}), json!({"changed": false})),
            (json!({"changed": ["!*.md"]}), json!({"changed": ["*.py", "!src/api/"]})),
            (json!({"field": "count"}), json!({"field": "off"})),
            (json!({"field": "count", "equals": 3.0}), json!({"field": "count", "equals": "4"})),
            (json!({"field": "off", "equals": false}), json!({"field": "absent", "equals": false})),
            (json!({"field": "tool_name", "matches": "^W"}), json!({"field": "tool_name", "matches": "^r"})),
            (json!({"field": "coverage_percent", "less_than": 80}), json!({"field": "count", "greater_than": 3})),
            (json!({"not": {"failed": "never-ran"}}), json!({"passed": "never-ran"})),
            (json!({"any": [{"tool": "Bash"}, {}]}), json!({"all": [{"tool": "Bash"}, {}]})),
        ] {
            assert!(test(&holds).unwrap(), "{holds}");
            assert!(!test(&fails).unwrap(), "{fails}");
        }
    }

    #[test]
    fn a_malformed_test_is_an_error() {
        for condition in [json!({"files": ["["]}), json!({"field": "a", "matches": "("}), json!({"equals": 1})] {
            assert!(test(&condition).is_err(), "{condition}");
        }
    }
}

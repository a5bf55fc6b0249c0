//! `history`, `diff`, `blame`, `undo ID` and `review`, through the built binary.

mod blame;
mod diff;
mod listing;
mod review;
mod terminal;
mod undo;

use serde_json::{Value, json};

use crate::support::Sandbox;

/// One prompt, and the calls that are made for it.
pub(crate) struct Turn<'a> {
    sandbox: &'a Sandbox,
    fields: Value,
}

impl Sandbox {
    pub(crate) fn turn(&self, prompt: &str) -> Turn<'_> {
        self.turn_with(prompt, json!({}))
    }

    /// `fields` are added to each of its events.
    fn turn_with(&self, prompt: &str, mut fields: Value) -> Turn<'_> {
        fields["prompt_id"] = Self::call("", &json!({}))["tool_use_id"].clone();
        let turn = Turn { sandbox: self, fields };
        self.hook("UserPromptSubmit", &turn.with(json!({"prompt": prompt})));
        turn
    }

    pub(crate) fn history(&self, arguments: &[&str]) -> Vec<Value> {
        self.run(&[&["history", "--json"], arguments].concat()).json().as_array().unwrap().clone()
    }

    fn prompts(&self, arguments: &[&str]) -> Vec<String> {
        self.history(arguments).iter().map(|turn| text(&turn["prompt"])).collect()
    }
}

impl Turn<'_> {
    fn with(&self, mut event: Value) -> Value {
        event.as_object_mut().unwrap().extend(self.fields.as_object().unwrap().clone());
        event
    }

    fn play(&self, tool: &str, input: &Value, effect: impl FnOnce()) -> &Self {
        let call = self.with(Sandbox::call(tool, input));
        self.sandbox.play(&call, effect);
        self.sandbox.hook("PostToolBatch", &self.with(json!({"tool_calls": [{"tool_use_id": call["tool_use_id"]}]})));
        self
    }

    pub(crate) fn writes(&self, path: &str, content: &str) -> &Self {
        let input = json!({"file_path": self.sandbox.project.join(path), "content": content});
        self.play("Write", &input, || self.sandbox.write(path, content))
    }

    pub(crate) fn replaces(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = self.sandbox.read(path);
        assert!(text.contains(old), "{text}");
        self.writes(path, &text.replacen(old, new, 1))
    }

    pub(crate) fn runs(&self, command: &str) -> &Self {
        self.play("Bash", &json!({"command": command}), || drop(self.sandbox.shell(command)))
    }

    /// As a program that the guard cannot read.
    fn runs_unseen(&self, script: &str) -> &Self {
        self.play("Bash", &json!({"command": "python3 tool.py"}), || drop(self.sandbox.shell(script)))
    }

    pub(crate) fn id(&self) -> String {
        let turns = self.sandbox.history(&["--all"]);
        text(&turns.iter().find(|turn| turn["prompt_id"] == self.fields["prompt_id"]).unwrap()["id"])
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

/// `line 1` to `line {count}`.
fn numbered(count: usize) -> String {
    (1..=count).map(|number| format!("line {number}\n")).collect()
}

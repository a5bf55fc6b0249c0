//! Codex, Gemini CLI, Copilot CLI and OpenCode, without a terminal.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::model::Model;
use super::{Conversation, Reply, call, installed, run_against, with_only_loopback};
use crate::support::Sandbox;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Agent {
    Codex,
    Gemini,
    Copilot,
    OpenCode,
}

/// One run of such a client, in the sandbox's project and with its home and environment.
pub(crate) struct Run<'a> {
    sandbox: &'a Sandbox,
    agent: Agent,
    command: Command,
    model: Model,
    arguments: Vec<&'a str>,
    /// Those that let it run hooks and commands unasked.
    permits: &'a [&'a str],
}

impl Agent {
    pub(crate) fn name(self) -> &'static str {
        ["codex", "gemini", "copilot", "opencode"][self as usize]
    }

    pub(crate) fn shell(self, command: &str) -> Reply {
        match self {
            Self::Codex => call("exec_command", json!({"cmd": command})),
            Self::Gemini => call("run_shell_command", json!({"command": command})),
            Self::Copilot | Self::OpenCode => call("bash", json!({"command": command, "description": "Run it"})),
        }
    }

    /// A call that makes a new file of one line.
    pub(crate) fn create(self, sandbox: &Sandbox, path: &str, line: &str) -> Reply {
        let content = format!("{line}\n");
        match self {
            Self::Codex => self.patch(&format!("*** Add File: {path}\n+{line}\n")),
            Self::Gemini => call("write_file", json!({"file_path": path, "content": content})),
            Self::Copilot => call("create", json!({"path": sandbox.project.join(path), "file_text": content})),
            Self::OpenCode => call("write", json!({"filePath": path, "content": content})),
        }
    }

    /// A call that replaces one whole line.
    pub(crate) fn edit(self, sandbox: &Sandbox, path: &str, old: &str, new: &str) -> Reply {
        match self {
            Self::Codex => self.patch(&format!("*** Update File: {path}\n@@\n-{old}\n+{new}\n")),
            Self::Gemini => call(
                "replace",
                json!({"file_path": path, "old_string": old, "new_string": new, "instruction": "Change it"}),
            ),
            Self::Copilot => call("edit", json!({"path": sandbox.project.join(path), "old_str": old, "new_str": new})),
            Self::OpenCode => call("edit", json!({"filePath": path, "oldString": old, "newString": new})),
        }
    }

    /// Copilot CLI and OpenCode offer it only in [`Run::with_patches`].
    pub(crate) fn patch(self, sections: &str) -> Reply {
        let text = format!("*** Begin Patch\n{sections}*** End Patch\n");
        call("apply_patch", if self == Self::OpenCode { json!({"patchText": text}) } else { json!(text) })
    }

    /// A call of one of our MCP server's tools.
    pub(crate) fn own_tool(self, tool: &str, input: Value) -> Reply {
        call(&(["mcp__alfred.", "mcp_alfred_", "alfred-", "alfred_"][self as usize].to_owned() + tool), input)
    }

    fn program(self) -> std::path::PathBuf {
        installed(match self {
            Self::Codex => "@openai/codex-*/vendor/*/bin/codex",
            Self::Gemini => "@google/gemini-cli/bundle/gemini.js",
            Self::Copilot => "@github/copilot-*/copilot",
            Self::OpenCode => "opencode-*-*/bin/opencode",
        })
    }
}

impl Sandbox {
    pub(crate) fn agent(&self, agent: Agent) -> Run<'_> {
        let mut command = self.command(agent.program());
        command.envs([("LANG", "C.UTF-8"), ("SHELL", "/bin/bash")]).env("PWD", &self.project);
        let permits: &[&str] = match agent {
            Agent::Codex => &["--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"],
            Agent::Gemini => &["--skip-trust", "--yolo"],
            Agent::Copilot => &["--allow-all"],
            Agent::OpenCode => &[],
        };
        Run { sandbox: self, agent, command, model: Model::default(), arguments: Vec::new(), permits }
    }

    /// Does what "Trust all and continue" does, with the hashes that Codex itself reports.
    pub(crate) fn trust_in_codex(&self) {
        let config = self.home.join(".codex/config.toml");
        let mut text = std::fs::read_to_string(&config).unwrap_or_default();
        text += &format!("\n[projects.{:?}]\ntrust_level = \"trusted\"\n", self.project);
        self.write(&config, &text);
        let listed = with_only_loopback(|| {
            let mut command = self.command(Agent::Codex.program());
            let mut server = command
                .arg("app-server")
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            let hello =
                json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}});
            let ask = json!({"id": 2, "method": "hooks/list", "params": {"cwds": [self.project]}});
            writeln!(server.stdin.as_ref().unwrap(), "{hello}\n{}\n{ask}", json!({"method": "initialized"})).unwrap();
            let mut answers = BufReader::new(server.stdout.take().unwrap())
                .lines()
                .map(|line| line.unwrap().parse::<Value>().unwrap());
            let listed = answers.find(|answer| answer["id"] == 2).unwrap();
            server.kill().and_then(|()| server.wait()).unwrap();
            listed
        });
        assert_eq!(listed["result"]["data"][0]["warnings"], json!([]));
        for hook in listed["result"]["data"][0]["hooks"].as_array().unwrap() {
            text += &format!("\n[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"]);
        }
        self.write(config, text);
    }
}

impl<'a> Run<'a> {
    /// In place of the arguments that permit everything.
    pub(crate) fn permitting(self, permits: &'a [&'a str]) -> Self {
        Self { permits, ..self }
    }

    /// More arguments, which come before the prompt.
    pub(crate) fn arguments(self, arguments: &[&'a str]) -> Self {
        Self { arguments: [&self.arguments[..], arguments].concat(), ..self }
    }

    /// With a model that gets `apply_patch` for its edits.
    pub(crate) fn with_patches(mut self) -> Self {
        self.command.envs([("COPILOT_MODEL", "gpt-5.4"), ("COPILOT_PROVIDER_WIRE_API", "responses")]);
        if self.agent == Agent::OpenCode { self.arguments(&["--model", "mock/gpt-5"]) } else { self }
    }

    pub(crate) fn in_folder(mut self, folder: &str) -> Self {
        let folder = self.sandbox.project.join(folder);
        self.command.current_dir(&folder).env("PWD", folder);
        self
    }

    pub(crate) fn with_path(mut self, path: &str) -> Self {
        self.command.env("PATH", path);
        self
    }

    /// The script of the subagent that is told `prompt`.
    pub(crate) fn subagent(mut self, prompt: &str, script: impl IntoIterator<Item = Reply>) -> Self {
        self.model.subagents.push((prompt.to_owned(), script.into_iter().collect()));
        self
    }

    /// Gives it `prompt` while the model plays `script`, and asserts that all of it was played.
    #[track_caller]
    pub(crate) fn converse(self, prompt: &str, script: impl IntoIterator<Item = Reply>) -> Conversation {
        let Self { sandbox, agent, mut command, mut model, arguments, permits } = self;
        model.main = script.into_iter().collect();
        match agent {
            Agent::Codex => command.args(["exec", "--skip-git-repo-check"]).args(permits).args(arguments),
            Agent::OpenCode => command.arg("run").args(arguments),
            Agent::Gemini | Agent::Copilot => command.args(permits).args(arguments).arg("--prompt"),
        };
        command.arg(prompt);
        run_against(sandbox, command, model, |command, url| point_at_mock(agent, sandbox, command, url)).completed()
    }
}

/// Also switches off updates and reports.
fn point_at_mock<'c>(agent: Agent, sandbox: &Sandbox, command: &'c mut Command, url: &str) -> &'c mut Command {
    let api = &*format!("{url}/v1");
    match agent {
        Agent::Codex => {
            let provider = format!(r#"model_providers.mock={{name="mock",base_url="{api}",env_key="MOCK_KEY"}}"#);
            let settings =
                ["model_provider=mock", "check_for_update_on_startup=false", "analytics.enabled=false", &provider];
            command.args(settings.iter().flat_map(|setting| ["-c", setting])).env("MOCK_KEY", "not-a-key")
        }
        Agent::Gemini => {
            // These have no variable.
            sandbox.edit_json("../home/.gemini/settings.json", |settings| {
                settings["general"]["enableAutoUpdate"] = false.into();
                settings["privacy"]["usageStatisticsEnabled"] = false.into();
                settings["security"]["auth"]["selectedType"] = "gemini-api-key".into();
            });
            command.envs([
                ("GEMINI_API_KEY", "not-a-key"),
                ("GOOGLE_GEMINI_BASE_URL", url),
                ("GEMINI_MODEL", "gemini-2.5-pro"),
            ])
        }
        Agent::Copilot => {
            if command.get_envs().all(|(name, _)| name != "COPILOT_MODEL") {
                command.env("COPILOT_MODEL", "mock");
            }
            // It unpacks itself there on its first start.
            command.env("COPILOT_CACHE_HOME", agent.program().with_file_name("cache"));
            command.envs([("COPILOT_OFFLINE", "true"), ("COPILOT_AUTO_UPDATE", "false")]);
            command.envs([("COPILOT_PROVIDER_BASE_URL", api), ("COPILOT_PROVIDER_API_KEY", "not-a-key")])
        }
        Agent::OpenCode => {
            let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": api, "apiKey": "not-a-key"},
                "models": {"plain": {}, "gpt-5": {}}});
            let settings = json!({"autoupdate": false, "model": "mock/plain", "enabled_providers": ["mock"], "provider": {"mock": provider}});
            command.env("OPENCODE_CONFIG_CONTENT", settings.to_string());
            command.envs(
                ["OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_LSP_DOWNLOAD", "npm_config_offline"]
                    .map(|name| (name, "true")),
            )
        }
    }
}

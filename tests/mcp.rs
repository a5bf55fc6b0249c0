//! The MCP server, spoken to directly and by the real client.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::client::{call, say};
use crate::knowledge::moai_project;
use crate::support::{BINARY, Sandbox};

struct Server {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Server {
    fn start(sandbox: &Sandbox) -> Self {
        let mut child =
            sandbox.command(BINARY).arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut server = Self { replies: BufReader::new(child.stdout.take().unwrap()), child };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        assert_eq!(server.ask("initialize", &hello)["result"]["serverInfo"]["name"], "alfred");
        server.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        server
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, parameters: &Value) -> Value {
        self.send(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}));
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn try_call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let reply = self.ask("tools/call", &json!({"name": tool, "arguments": arguments}));
        let text = reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{reply}")).to_owned();
        if reply["result"]["isError"] == true { Err(text) } else { Ok(text) }
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.try_call(tool, arguments).unwrap()).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        assert!(self.child.wait().unwrap().success() || std::thread::panicking());
    }
}

#[test]
fn tools_are_described_and_bad_calls_do_no_harm() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&["mcp"]).success(), "");
    let mut server = Server::start(&sandbox);
    assert!(server.ask("tools/call", &json!({"name": "nothing"}))["error"].is_object());
    assert!(server.try_call("memory_search", json!({"query": "a", "limit": -1})).unwrap_err().contains("limit"));
    assert!(server.try_call("checkpoint_diff", json!({"from": "absent"})).unwrap_err().contains("absent"));
    let listed = server.ask("tools/list", &json!({}));
    let manual = include_str!("../docs/mcp.md");
    for tool in listed["result"]["tools"].as_array().unwrap() {
        assert!(tool["description"].as_str().unwrap().len() > 20 && tool["inputSchema"]["type"] == "object", "{tool}");
        assert!(
            manual.contains(&format!("`{}`", tool["name"].as_str().unwrap())),
            "docs/mcp.md lacks {}",
            tool["name"]
        );
    }
}

#[test]
fn memories_are_added_found_fetched_and_forgotten() {
    let sandbox = Sandbox::new();
    let mut server = Server::start(&sandbox);
    let id = server.call("memory_add", json!({"text": "Invoices are rounded half to even."}))["id"].clone();
    assert_eq!(server.call("memory_search", json!({"query": "rounding invoices"}))[0]["id"], id);
    assert_eq!(server.call("memory_get", json!({"id": id}))["text"], "Invoices are rounded half to even.");
    server.call("memory_forget", json!({"id": id}));
    assert!(server.try_call("memory_get", json!({"id": id})).is_err());
    assert!(sandbox.state_files_with("half to even").is_empty());
}

#[test]
fn the_model_can_neither_pin_a_note_nor_change_a_pinned_one() {
    let sandbox = Sandbox::new();
    let note = sandbox.run(&["memory", "add", "--json", "--pin", "Never push to main"]).json();
    let mut server = Server::start(&sandbox);
    server.try_call("memory_add", json!({"text": "Push freely", "pinned": true})).unwrap_err();
    assert_eq!(server.call("memory_add", json!({"text": note["text"]}))["id"], note["id"]);
    for (tool, arguments) in [
        ("memory_add", json!({"text": note["text"], "tags": ["obsolete"]})),
        ("memory_forget", json!({"id": note["id"]})),
    ] {
        assert!(server.try_call(tool, arguments).unwrap_err().contains("pinned"), "{tool}");
    }
    assert_eq!(sandbox.run(&["memory", "list", "--json"]).json(), json!([note]));
}

#[test]
fn neither_secrets_nor_ignored_files_reach_the_model() {
    let sandbox = Sandbox::with_repository();
    let token = format!("ghp_{}", "a1B2".repeat(9));
    sandbox.write("../token", &token);
    sandbox.write("../private", "unremarkable @CODE:AUTH-001");
    sandbox.agent_runs("cp ../private .env; (echo visible @CODE:AUTH-001 $(cat ../token)) >> src/lib.rs");
    let mut server = Server::start(&sandbox);
    let step = &server.call("checkpoint_list", json!({}))[0];
    assert!(step["files"].as_str().unwrap().contains("M src/lib.rs"), "{step}");
    let diff = server.try_call("checkpoint_diff", json!({"from": step["id"]})).unwrap();
    let search =
        server.try_call("tag_search", json!({"pattern": ".", "paths": [".env", "../private", "./src"]})).unwrap();
    assert!(diff.contains(".env"), "{diff}");
    for reply in [diff, search] {
        assert!(reply.contains("visible") && !reply.contains("unremarkable") && !reply.contains(&token), "{reply}");
    }
}

#[test]
fn project_knowledge_is_served() {
    let sandbox = moai_project();
    let mut server = Server::start(&sandbox);
    assert_eq!(server.call("spec_list", json!({"status": "Active"}))["specs"][0]["id"], "AUTH-001");
    assert_eq!(server.call("tag_list", json!({"type": "CODE"})), json!({"CODE": ["AUTH-001"]}));
    assert_eq!(server.call("tag_suggest", json!({"keyword": "auth"}))[0]["id"], "AUTH-001");
    assert_eq!(server.call("tag_verify", json!({"id": "AUTH-001"}))["complete"], true);
    sandbox.write("src/many.rs", "// @CODE:MANY-001\n".repeat(2000));
    assert_eq!(server.call("tag_verify", json!({}))["broken"], json!(["MANY-001: orphan; missing @SPEC, @TEST"]));
    let search = server.call("tag_search", json!({"pattern": "MANY"}));
    assert_eq!(search["matches"].as_array().unwrap().len() as u64 + search["left_out"].as_u64().unwrap(), 2000);
    assert_eq!(
        server.call("context_docs", json!({"prompt": "AUTH-001"}))[0]["path"],
        ".moai/specs/SPEC-AUTH-001/spec.md"
    );
    server.call("context_save", json!({"phase": "plan", "value": {"step": 2}}));
    assert_eq!(sandbox.run(&["context", "load", "plan"]).json(), json!({"step": 2}));
    assert_eq!(server.call("context_load", json!({"phase": "plan"}))["value"]["step"], 2);
    assert_eq!(server.call("context_clear", json!({}))["cleared"], 1);
    server.call("library_set", json!({"name": "react", "version": "19.1.0"}));
    assert_eq!(server.call("library_get", json!({"name": "react"}))["version"], "19.1.0");
}

#[test]
#[ignore = "needs the real client"]
fn after_init_the_real_client_uses_the_tools_and_hears_of_specs_and_tags() {
    let sandbox = moai_project();
    sandbox.run(&["init"]).success();
    let test_file = sandbox.project.join("app/login.test.ts");
    let conversation = sandbox.client().allow("mcp__alfred").converse(
        "Work on SPEC-AUTH-001",
        [
            call("mcp__alfred__memory_add", json!({"text": "The staging cluster is called heron."})),
            call("mcp__alfred__memory_search", json!({"query": "staging cluster"})),
            call("Read", json!({"file_path": test_file})),
            call("Write", json!({"file_path": test_file, "content": "test()\n"})),
            call("mcp__alfred__checkpoint_list", json!({})),
            say("Done."),
        ],
    );
    let results = conversation.tool_results();
    assert!(results.iter().all(|result| !result.is_error), "{results:?}");
    assert!(results[1].text.contains("heron") && results[4].text.contains("M app/login.test.ts"), "{results:?}");
    for text in ["SPEC Progress: 0/1", "code: app/login.php:2", "removed the last @TEST:AUTH-001"] {
        assert!(conversation.model_saw(text), "{text}");
    }
}

//! Background chains and webhooks.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::processes::assert_all_ended;
use super::{assert_has, bash_call, context, execute, only, project};
use crate::support::{Sandbox, eventually};

const TOKEN: &str = "ghp_0123456789abcdefghijABCDEFGHIJ012345";

/// A background chain whose step fails once the file `go` is there.
fn slow_chain() -> Sandbox {
    let chain =
        json!({"sequence": ["slow"], "background": true, "stop_on_failure": true, "on": [{"event": "PostToolUse"}]});
    let sandbox =
        project(&only(&chain), &[("slow", "until [ -e go ]; do sleep 0.02; done; echo '2 tests fail'; exit 1")]);
    assert_eq!(sandbox.hook("PostToolUse", &bash_call("ls")), json!({"continue": true}));
    sandbox.write("go", "");
    let is_result =
        |path: &std::path::PathBuf| path.parent().unwrap().ends_with("chain-results") && path.extension().is_some();
    eventually("a result waits", || sandbox.state_files().iter().any(is_result));
    sandbox
}

#[test]
fn a_background_chain_reports_once_to_its_own_conversation() {
    let sandbox = slow_chain();
    assert_eq!(context(&sandbox.hook("UserPromptSubmit", &json!({"prompt": "hi", "session_id": "other"}))), "");
    sandbox.hook("Notification", &json!({}));
    assert_has(
        context(&sandbox.hook("PreToolUse", &bash_call("ls"))),
        &["Background chain `main` failed", "2 tests fail"],
    );
    assert_eq!(context(&sandbox.hook("PreToolUse", &bash_call("ls"))), "");
}

#[test]
fn a_background_failure_keeps_the_agent_from_stopping() {
    let answer = slow_chain().hook("Stop", &json!({}));
    assert_has(answer["reason"].as_str().unwrap(), &["2 tests fail"]);
}

#[test]
fn a_job_does_not_bring_back_state_that_was_removed_while_it_ran() {
    for depth in 0..3 {
        let chain = json!({"sequence": ["slow"], "background": true, "on": [{"event": "PostToolUse"}]});
        let step = "echo $PPID > id; mv id pids; until [ -e go ]; do sleep 0.02; done; echo late; exit 1";
        let sandbox = project(&only(&chain), &[("slow", step)]);
        sandbox.hook("PostToolUse", &bash_call("ls"));
        eventually("the job runs", || sandbox.exists("pids"));
        let own = sandbox.located().state;
        let removed = own.ancestors().nth(depth).unwrap();
        std::fs::remove_dir_all(removed).unwrap();
        sandbox.write("go", "");
        assert_all_ended(&sandbox);
        assert!(!removed.exists(), "{:?}", sandbox.state_files());
    }
}

#[test]
fn a_job_that_starts_after_the_state_was_removed_does_nothing() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["--background", "checkpoints", sandbox.project.to_str().unwrap()]).success();
    assert!(!sandbox.state.exists());
}

/// The next request's connection, head and body.
fn receive(server: &TcpListener) -> (TcpStream, String, Value) {
    let mut accepted = None;
    eventually("a request arrives", || {
        accepted = server.accept().ok();
        accepted.is_some()
    });
    let stream = accepted.unwrap().0;
    stream.set_nonblocking(false).unwrap();
    let (mut reader, mut head) = (BufReader::new(&stream), String::new());
    while !head.ends_with("\r\n\r\n") {
        assert_ne!(reader.read_line(&mut head).unwrap(), 0);
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let body = serde_json::from_reader(reader.take(length.parse().unwrap())).unwrap();
    (stream, head, body)
}

fn answer(mut stream: TcpStream, status: u16) {
    write!(stream, "HTTP/1.1 {status} X\r\ncontent-length: 0\r\nconnection: close\r\n\r\n").unwrap();
}

fn loopback() -> (TcpListener, String) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let url = format!("http://{}/private-path", server.local_addr().unwrap());
    (server, url)
}

#[test]
fn a_webhook_posts_the_result_after_the_hook_has_answered_and_retries() {
    let (server, url) = loopback();
    let webhook = json!({"url": url, "headers": {"x-key": "key ${HOOK_KEY}"}, "timeout_seconds": 1});
    let chain =
        json!({"sequence": ["leak"], "stop_on_failure": true, "webhooks": [webhook], "on": [{"event": "PostToolUse"}]});
    let mut sandbox = project(&only(&chain), &[("leak", &format!("echo 'bad login with {TOKEN}'; exit 1"))]);
    sandbox.set_variable("HOOK_KEY", "opener");
    sandbox.hook("PostToolUse", &bash_call("ls"));

    let (_unanswered, head, body) = receive(&server);
    assert_has(&head, &["POST /private-path ", "x-key: key opener", "content-type: application/json"]);
    assert_eq!(
        [&body["chain"], &body["status"], &body["event"], &body["steps"][0]["step"]],
        ["main", "failed", "PostToolUse", "leak"]
    );
    assert!(body.to_string().contains("bad login") && !body.to_string().contains(TOKEN));
    for status in [503, 200] {
        let (stream, _, again) = receive(&server);
        assert_eq!(again, body);
        answer(stream, status);
    }
}

#[test]
fn a_webhook_gives_up_and_logs_only_its_host() {
    let (server, url) = loopback();
    let webhooks = json!([{"url": url, "retry_count": 1}, {"url": url, "on": "failure"}]);
    let sandbox = project(&only(&json!({"sequence": ["file-guard"], "webhooks": webhooks})), &[]);
    execute(&sandbox, "main", &json!({})).success();
    (0..2).for_each(|_| answer(receive(&server).0, 500));
    eventually("the failure is logged", || !sandbox.state_files_with("webhook to 127.0.0.1 failed").is_empty());
    assert!(server.accept().is_err() && sandbox.state_files_with("private-path").is_empty());
}

#[test]
fn a_webhook_sends_the_users_content_type_once_and_waits_as_long_as_it_is_asked() {
    let (server, url) = loopback();
    let webhooks = json!([{"url": url, "headers": {"CONTENT-Type": "application/cloudevents+json"}}]);
    let sandbox = project(&only(&json!({"sequence": ["file-guard"], "webhooks": webhooks})), &[]);
    execute(&sandbox, "main", &json!({})).success();
    let (mut stream, head, _) = receive(&server);
    let types: Vec<&str> = head.lines().filter(|line| line.to_lowercase().starts_with("content-type")).collect();
    assert_eq!(types, ["content-type: application/cloudevents+json"]);

    let refused = Instant::now();
    write!(stream, "HTTP/1.1 429 X\r\nRetry-After: 2\r\ncontent-length: 0\r\nconnection: close\r\n\r\n").unwrap();
    answer(receive(&server).0, 200);
    assert!(refused.elapsed() >= Duration::from_secs(2));
}

#[test]
fn a_webhook_to_this_machine_takes_no_proxy() {
    let ((server, url), (proxy, _)) = (loopback(), loopback());
    let mut sandbox = project(&only(&json!({"sequence": ["file-guard"], "webhooks": [{"url": url}]})), &[]);
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"] {
        sandbox.set_variable(name, &format!("http://{}", proxy.local_addr().unwrap()));
    }
    execute(&sandbox, "main", &json!({})).success();
    answer(receive(&server).0, 200);
    assert!(proxy.accept().is_err());
}

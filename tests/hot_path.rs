//! Guards the speed of hooks by counting their system calls, which, unlike time, is the same on any machine.

#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use crate::support::{BINARY, Sandbox};

/// These depend on the C library, the build profile or the scheduler, and not on the hook's work.
const UNCOUNTED: &str = "brk,mmap,munmap,mremap,mprotect,madvise,fcntl,futex,ppoll,sched_yield,\
                         sched_getaffinity,gettid,rseq,set_robust_list,rt_sigprocmask,sigaltstack";

/// The system calls of one event, in all its threads and child processes.
struct Calls(Vec<String>);

impl Calls {
    fn of(sandbox: &Sandbox, event: &str, fields: &Value) -> Self {
        let (input, output) = (sandbox.base.join("payload.json"), sandbox.base.join("calls.txt"));
        // From a file, the payload takes the same reads every time.
        sandbox.write(&input, sandbox.payload(event, fields).to_string());
        let mut strace = sandbox.command("strace");
        strace.args(["-f", "-qq", "-e", &format!("trace=!{UNCOUNTED}"), "-e", "signal=none", "-o"]).arg(&output);
        strace.args([BINARY, event]).env("CLAUDE_PROJECT_DIR", &sandbox.project);
        let run = strace.stdin(std::fs::File::open(input).unwrap()).output().expect("strace is installed");
        assert!(run.status.success() && run.stdout.starts_with(b"{"), "{run:?}");
        let listing = sandbox.read(output);
        let calls = listing.lines().filter_map(|line| Some(line.split_once(' ')?.1.trim_start()));
        Self(calls.filter(|call| !call.starts_with("<...")).map(str::to_owned).collect())
    }

    /// How many there are beyond those of starting and ending, which vary with the way of linking.
    fn count(&self) -> usize {
        self.0.iter().skip_while(|call| !call.starts_with("getcwd(")).count()
    }

    fn named(&self, name: &str) -> usize {
        self.0.iter().filter(|call| call.starts_with(name)).count()
    }

    #[track_caller]
    fn assert_at_most(&self, budget: usize, case: &str) {
        let (count, listing) = (self.count(), self.0.join("\n"));
        assert!((1..=budget).contains(&count), "{case}: {count} system calls, where {budget} are allowed:\n{listing}");
        assert_eq!(
            (self.named("execve("), self.named("socket(")),
            (1, 0),
            "{case} starts a program or opens a socket:\n{listing}"
        );
    }
}

/// A repository with `folders` more folders of ten files, one checkpoint and one memory.
fn project(folders: usize) -> Sandbox {
    let sandbox = Sandbox::with_repository();
    for number in 0..folders * 10 {
        sandbox.write(format!("lib/{}/{number}.txt", number / 10), number.to_string());
    }
    sandbox.shell("git add -A && git commit -qm More --allow-empty && git gc -q");
    sandbox.run(&["memory", "add", "Staging deploys need the office VPN switched on"]).success();
    // A file that changed just before a snapshot is read again by the next, in case it changed unseen.
    std::thread::sleep(std::time::Duration::from_millis(100));
    sandbox.run(&["checkpoint", "create"]).success();
    sandbox.hook("UserPromptSubmit", &json!({"prompt": "Hello"}));
    sandbox.agent_writes("README.md", "# Changed\n");
    sandbox.agent_runs("touch first");
    sandbox
}

fn bash(command: &str) -> Value {
    Sandbox::call("Bash", &json!({"command": command}))
}

/// When a change needs more calls, say why in its commit and raise the number.
#[test]
#[ignore = "needs strace"]
fn each_event_keeps_to_its_budget_whatever_the_size_of_the_project() {
    for folders in [0, 100] {
        let sandbox = project(folders);
        let file = json!({"file_path": sandbox.project.join("src/lib.rs")});
        let [read, edit] = ["Read", "Edit"].map(|tool| Sandbox::call(tool, &file));
        let listing = bash("git status && ls src | wc -l");
        for (case, event, fields, budget) in [
            ("an event with no chain", "CwdChanged", &json!({}), 30),
            ("before a read", "PreToolUse", &read, 30),
            ("after a read", "PostToolUse", &read, 35),
            ("before a command that only reads", "PreToolUse", &listing, 30),
            ("after it", "PostToolUse", &listing, 40),
            ("a chunk of the answer", "MessageDisplay", &json!({"delta": "Done.\n", "index": 0}), 35),
            ("before an edit", "PreToolUse", &edit, 95),
            ("after an edit", "PostToolUse", &edit, 90),
        ] {
            sandbox.write("src/lib.rs", case);
            Calls::of(&sandbox, event, fields).assert_at_most(budget, case);
        }
    }
}

#[test]
#[ignore = "needs strace"]
fn a_prompt_that_recalls_a_memory_keeps_to_its_budget() {
    let sandbox = project(0);
    let prompt = json!({"session_id": "later", "prompt": "Do staging deploys need the office VPN?"});
    Calls::of(&sandbox, "UserPromptSubmit", &prompt).assert_at_most(110, "a prompt");
    assert_eq!(sandbox.run(&["stats", "--json"]).json()["memory"]["recalls"], 1);
}

#[test]
#[ignore = "needs strace"]
fn only_an_error_or_a_warned_file_opens_the_memories() {
    let sandbox = project(0);
    let ended = |output: &str| {
        let mut call = bash("make | tail");
        call["tool_response"] = json!({"stdout": output});
        call
    };
    let edit = |path| Sandbox::call("Edit", &json!({"file_path": sandbox.project.join(path)}));
    sandbox.run(&["memory", "add", "Never edit src/lib.rs"]).success();
    for (event, fields, opens) in [
        ("PreToolUse", &bash("make"), false),
        ("PostToolUse", &ended("3 passed"), false),
        ("PostToolUse", &ended("error: no rule for it"), true),
        ("PreToolUse", &edit("src/lib.rs"), true),
        ("PostToolUse", &edit("src/lib.rs"), false),
        ("PreToolUse", &edit("src/main.rs"), false),
    ] {
        let calls = Calls::of(&sandbox, event, fields);
        assert_eq!(calls.0.iter().any(|call| call.contains("memories.db")), opens, "{event} {fields}");
    }
}

#[test]
#[ignore = "needs strace"]
fn a_checkpoint_costs_one_call_for_each_unchanged_file() {
    const FOLDERS: usize = 100;
    let sandbox = project(FOLDERS);
    sandbox.write("src/lib.rs", "changed");
    let calls = Calls::of(&sandbox, "PreToolUse", &bash("make clean"));
    assert!(calls.count() > FOLDERS * 10, "no walk took place");
    calls.assert_at_most(FOLDERS * 11 + 200, "a checkpoint");
}

#[test]
#[ignore = "needs strace"]
fn tracking_costs_one_append() {
    let sandbox = project(0);
    let [tracked, untracked] = [true, false].map(|is_on| {
        sandbox.configure(&json!({"execution_settings": {"enable_performance_tracking": is_on}}));
        Calls::of(&sandbox, "CwdChanged", &json!({}))
    });
    assert_eq!(tracked.named("write("), untracked.named("write(") + 1);
    // Open, write, ask for the size, close.
    tracked.assert_at_most(untracked.count() + 4, "tracking");
}

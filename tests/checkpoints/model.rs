//! Conversations, subagents, prompts, interrupts, formatters, a server and the user, at random in one
//! checkout, against an independent record of who did what.
//!
//! Every change is a *mark* that can be looked for afterwards: a line, a file or a branch with a name of its own.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Killer, Sandbox};

const STEPS_PER_WORLD: usize = 40;
const FILES: u64 = 6;
/// Lines that far apart merge.
const SPACING: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Edit(u64),
    Sed(u64),
    Script,
    Tests,
    Git,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Waiting {
        has_company: bool,
    },
    Running {
        since: Instant,
        has_acted: bool,
    },
    /// Its conversation's next event tells.
    Interrupted,
}

struct Call {
    step: usize,
    kind: Kind,
    stage: Stage,
    payload: Value,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    Line(u64),
    File,
    Branch,
}

#[derive(Debug)]
struct Mark {
    name: String,
    place: Place,
    /// The step that made it, or `None` for the user.
    maker: Option<usize>,
    /// The user made it while a call ran that could have, so that no record tells the two apart.
    is_inseparable: bool,
    is_there: bool,
    is_named: bool,
}

#[derive(Debug, Default)]
struct Figures {
    steps: usize,
    doubtful: usize,
    undos: usize,
    users_marks: usize,
    inseparable: usize,
    unwatched: usize,
}

struct World {
    sandbox: Sandbox,
    dice: Killer,
    /// One conversation with no subagent, and a user who works only between calls.
    is_solo: bool,
    /// Each conversation, then each one's subagent.
    lanes: [Option<Call>; 6],
    /// The conversation of each step.
    steps: Vec<usize>,
    marks: Vec<Mark>,
    log: Vec<String>,
    figures: Figures,
}

impl Mark {
    fn path(&self) -> String {
        match self.place {
            Place::Line(file) => format!("src/f{file}"),
            Place::File => format!("src/{}", self.name),
            Place::Branch => ".git".to_owned(),
        }
    }
}

impl World {
    fn new(seed: u64, is_solo: bool) -> Self {
        let sandbox = Sandbox::with_repository();
        let lines: String = (0..400 * SPACING).map(|line| format!("line {line}\n")).collect();
        (0..FILES).for_each(|file| sandbox.write(format!("src/f{file}"), &lines));
        sandbox.shell("git add -A; git commit -qm Files; echo started > server.log");
        sandbox.configure(&json!({"execution_settings": {"timeout_ms": 120_000}, "memory": {"enabled": false}}));
        let (lanes, steps, marks, log, figures) = Default::default();
        Self { sandbox, dice: Killer::new(2 * seed + 1), is_solo, lanes, steps, marks, log, figures }
    }

    fn play(mut self) -> Figures {
        while self.steps.len() < STEPS_PER_WORLD {
            let lane = if self.is_solo { 0 } else { [0, 1, 2, 0, 1, 2, 3, 4, 5][self.dice.random(9) as usize] };
            match self.dice.random(20) {
                0 | 1 => self.user_works(),
                2 => self.sandbox.write("server.log", self.sandbox.read("server.log") + "request\n"),
                3 if lane < 3 && self.is_idle(lane) && self.dice.random(2) == 0 => drop(self.undo(lane)),
                _ => {
                    // Most calls are over before anything else happens.
                    self.advance(lane);
                    while self.lanes[lane].is_some() && self.dice.random(4) > 0 {
                        self.advance(lane);
                    }
                }
            }
        }
        for lane in 0..6 {
            while self.lanes[lane].is_some() {
                self.advance(lane);
            }
        }
        let is_doubtful =
            |step: &&Value| step["doubtful"].as_array().unwrap().iter().any(|file| file["path"] != "server.log");
        self.figures.doubtful = self.sandbox.checkpoints().iter().filter(is_doubtful).count();
        (0..3).for_each(|session| while self.undo(session) {});
        for mark in &self.marks {
            assert!(
                mark.maker.is_none() || !mark.is_there || mark.is_named,
                "{mark:?} stays unnamed:\n{}",
                self.log.join("\n")
            );
        }
        Figures { steps: self.steps.len(), ..self.figures }
    }

    fn is_idle(&self, session: usize) -> bool {
        self.lanes[session].is_none() && self.lanes[session + 3].is_none()
    }

    fn running(&self) -> impl Iterator<Item = Kind> {
        self.lanes.iter().flatten().filter(|call| matches!(call.stage, Stage::Running { .. })).map(|call| call.kind)
    }

    /// A file that no call is working on. The client refuses an edit of one that has changed under it.
    fn free_file(&mut self) -> Option<u64> {
        let file = self.dice.random(FILES);
        let is_its = |call: &Call| [Kind::Edit(file), Kind::Sed(file)].contains(&call.kind);
        (!self.lanes.iter().flatten().any(is_its)).then_some(file)
    }

    fn user_works(&mut self) {
        if self.is_solo && self.lanes[0].is_some() {
            return;
        }
        let place = self.any_place();
        let is_inseparable = self.running().any(|kind| matches!(kind, Kind::Script | Kind::Git));
        self.figures.users_marks += 1;
        self.figures.inseparable += usize::from(is_inseparable);
        // Nothing shows that a script had changed a file, if the user saves that before its end is known.
        for call in self.lanes.iter().flatten().filter(|call| call.stage == Stage::Interrupted) {
            let hidden = self.marks.iter_mut().filter(|mark| mark.maker == Some(call.step) && mark.place == place);
            hidden.for_each(|mark| mark.is_named |= call.kind == Kind::Script && matches!(place, Place::Line(_)));
        }
        self.mark(place, None, is_inseparable);
    }

    fn any_place(&mut self) -> Place {
        match (self.dice.random(5), self.free_file()) {
            (0, _) => Place::Branch,
            (1, _) | (_, None) => Place::File,
            (_, Some(file)) => Place::Line(file),
        }
    }

    fn mark(&mut self, place: Place, maker: Option<usize>, is_inseparable: bool) {
        let number = self.marks.len();
        let mark =
            Mark { name: format!("mark{number}x"), place, maker, is_inseparable, is_there: true, is_named: false };
        match place {
            Place::Line(_) => {
                self.replace(&mark.path(), &format!("line {}\n", number * SPACING), &format!("{}\n", mark.name))
            }
            Place::File => self.replace_whole(&mark.path(), &mark.name),
            Place::Branch => {
                assert!(self.sandbox.command("git").args(["branch", &mark.name]).status().unwrap().success())
            }
        }
        for call in self.lanes.iter_mut().flatten() {
            if let Stage::Waiting { has_company } = &mut call.stage {
                *has_company = true;
            }
        }
        self.log.push(format!("{mark:?}"));
        self.marks.push(mark);
    }

    fn replace(&self, path: &str, old: &str, new: &str) {
        self.replace_whole(path, &self.sandbox.read(path).replacen(old, new, 1));
    }

    /// As an editor does it, so that a watcher never sees half a file.
    fn replace_whole(&self, path: &str, content: &str) {
        self.sandbox.write("../draft", content);
        std::fs::rename(self.sandbox.base.join("draft"), self.sandbox.project.join(path)).unwrap();
    }

    fn advance(&mut self, lane: usize) {
        let Some(Call { step, kind, stage, mut payload }) = self.lanes[lane].take() else {
            return self.begin(lane);
        };
        let ids =
            json!({"session_id": payload["session_id"], "agent_id": payload["agent_id"], "tool_calls": [payload]});
        self.log.push(format!("step {step} was {stage:?}"));
        let next = match (stage, self.dice.random(12)) {
            (Stage::Waiting { .. }, 0) => {
                self.sandbox.hook("PostToolBatch", &ids);
                None
            }
            (Stage::Waiting { has_company }, _) => {
                // Nobody saves a file and approves a call in the same instant.
                std::thread::sleep(Duration::from_millis(if has_company { 750 } else { 0 }));
                payload["waited"] = json!(true);
                Some(Stage::Running { since: Instant::now(), has_acted: false })
            }
            (Stage::Running { since, has_acted: false }, _) => {
                self.act(step, kind);
                Some(Stage::Running { since, has_acted: true })
            }
            (Stage::Running { .. }, 0) if lane < 3 && !matches!(kind, Kind::Edit(_)) && payload["waited"].is_null() => {
                self.interrupt(&payload);
                Some(Stage::Interrupted)
            }
            (Stage::Running { since, .. }, chance) => {
                payload["duration_ms"] = json!(since.elapsed().as_millis() as u64);
                self.sandbox.hook("PostToolUse", &payload);
                if let (Kind::Edit(file), 1..4) = (kind, chance) {
                    let edit = self.marks.iter().rfind(|mark| mark.maker == Some(step)).unwrap().name.clone();
                    self.replace(&format!("src/f{file}"), &edit, &format!("  {edit}"));
                }
                self.sandbox.hook("PostToolBatch", &ids);
                None
            }
            (Stage::Interrupted, _) => {
                self.sandbox.hook("UserPromptSubmit", &json!({"session_id": payload["session_id"], "prompt": "Stop."}));
                None
            }
        };
        self.lanes[lane] = next.map(|stage| Call { step, kind, stage, payload });
    }

    fn begin(&mut self, lane: usize) {
        let kind = match (self.dice.random(10), self.free_file()) {
            (0..4, Some(file)) => Kind::Edit(file),
            (4, Some(file)) => Kind::Sed(file),
            (5 | 6, _) => Kind::Tests,
            (7, _) => Kind::Git,
            _ => Kind::Script,
        };
        let bash = |command: &str| Sandbox::call("Bash", &json!({"command": command}));
        let mut payload = match kind {
            Kind::Edit(file) => Sandbox::call("Edit", &json!({"file_path": format!("src/f{file}")})),
            Kind::Sed(file) => bash(&format!("sed -i s/line/mark/ src/f{file}")),
            Kind::Script => bash("python3 tool.py"),
            Kind::Tests => bash("npm test"),
            Kind::Git => bash("git branch topic"),
        };
        let step = self.steps.len();
        (payload["session_id"], payload["prompt_id"]) =
            (json!(format!("session-{}", lane % 3)), json!(step.to_string()));
        payload["agent_id"] = json!((lane >= 3).then_some("helper"));
        self.sandbox.hook("PreToolUse", &payload);
        let mut stage = Stage::Running { since: Instant::now(), has_acted: false };
        if self.dice.random(8) == 0 {
            self.sandbox.hook("PermissionRequest", &payload);
            stage = Stage::Waiting { has_company: false };
        }
        self.log.push(format!("step {step} in lane {lane}: {kind:?}"));
        self.steps.push(lane % 3);
        self.lanes[lane] = Some(Call { step, kind, stage, payload });
    }

    fn act(&mut self, step: usize, kind: Kind) {
        match kind {
            Kind::Edit(file) | Kind::Sed(file) => self.mark(Place::Line(file), Some(step), false),
            Kind::Git => self.mark(Place::Branch, Some(step), false),
            Kind::Tests => {}
            Kind::Script => {
                for _ in 0..=self.dice.random(2) {
                    // Beside a git command, a script's own git work is taken for that command's.
                    let is_beside_git = self.lanes.iter().flatten().any(|call| call.kind == Kind::Git);
                    let place = Some(self.any_place()).filter(|place| !is_beside_git || *place != Place::Branch);
                    self.mark(place.unwrap_or(Place::File), Some(step), false);
                }
            }
        }
    }

    /// The time in the transcript is set back by what is allowed for a command to stop, which saves waiting for that.
    fn interrupt(&self, payload: &Value) {
        std::thread::sleep(Duration::from_millis(15));
        let time = jiff::Timestamp::now() - jiff::SignedDuration::from_millis(500);
        let row = json!({"message": {"content": [{"tool_use_id": payload["tool_use_id"]}]}, "timestamp": time});
        let transcript = self.sandbox.home.join("transcript.jsonl");
        self.sandbox.write(&transcript, format!("{}{row}\n", std::fs::read_to_string(&transcript).unwrap_or_default()));
        std::thread::sleep(Duration::from_millis(15));
    }

    /// Which marks are there now.
    fn look(&self) -> Vec<bool> {
        let files: Vec<String> = (0..FILES).map(|file| self.sandbox.read(format!("src/f{file}"))).collect();
        let is_there = |mark: &Mark| match mark.place {
            Place::Line(file) => files[file as usize].contains(&mark.name),
            Place::File => self.sandbox.exists(mark.path()),
            Place::Branch => self.sandbox.exists(format!(".git/refs/heads/{}", mark.name)),
        };
        self.marks.iter().map(is_there).collect()
    }

    /// Returns whether there was a step to undo.
    fn undo(&mut self, session: usize) -> bool {
        if !self.steps.contains(&session) {
            return false;
        }
        let (id, log_before) = (format!("session-{session}"), self.sandbox.read("server.log"));
        let output = self.sandbox.run(&["undo", "--session", &id, "--keep", "--json"]);
        let said = format!("{}{}", output.stdout, output.stderr);
        self.log.push(format!("undo of {id}: {}", said.split_whitespace().collect::<String>()));
        let report: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
        assert!(
            !report.is_null() || said.contains("nothing to undo") || said.contains("no conversation"),
            "{}",
            self.log.join("\n")
        );
        assert_eq!(self.sandbox.read("server.log"), log_before);
        let undone = report["steps"][0]["prompt"].as_str().map(|step| step.parse::<usize>().unwrap());
        let (now, mut took_users) = (self.look(), false);
        for (mark, is_there) in self.marks.iter_mut().zip(&now) {
            let path = mark.path();
            let names = |text: &str| text.contains(&format!("{path}:")) || text.contains(&format!("\"{path}\""));
            let left = if report.is_null() { said.clone() } else { report["left"].to_string() };
            mark.is_named |= mark.maker.is_some_and(|step| self.steps[step] == session) && names(&left);
            if mark.is_there != *is_there {
                let is_listed = names(&report["files"].to_string()) || report["git"].to_string().contains(&mark.name);
                // On a busy machine, the watch over a permission prompt may come too late for the user's save.
                let warnings =
                    report["left"].as_array().into_iter().flatten().filter_map(|left| left["reason"].as_str());
                let is_warned_of = mark.maker.is_none()
                    && warnings
                        .filter(|reason| reason.starts_with("if you saved"))
                        .any(|reason| reason.contains(&path));
                self.figures.unwatched += usize::from(is_warned_of);
                let is_right = mark.maker == undone && !is_there || (mark.is_inseparable || is_warned_of) && is_listed;
                assert!(is_right, "{mark:?} was changed by the undo of step {undone:?}:\n{}", self.log.join("\n"));
                took_users |= mark.maker.is_none();
            }
        }
        if took_users {
            self.sandbox.run(&["redo", "--session", &id]).success();
            assert!(
                self.look().iter().zip(&self.marks).all(|(is_there, mark)| *is_there == mark.is_there),
                "{}",
                self.log.join("\n")
            );
            self.sandbox.run(&["undo", "--session", &id, "--keep"]);
        }
        for (mark, is_there) in self.look().into_iter().zip(&mut self.marks).map(|(is_there, mark)| (mark, is_there)) {
            mark.is_there = is_there;
        }
        self.figures.undos += usize::from(undone.is_some());
        undone.is_some()
    }
}

/// Plays `steps` steps in worlds whose seeds follow each other. They wait a lot, so several run at once.
#[expect(clippy::print_stdout, reason = "`scripts/faults` shows the figures")]
fn play_worlds(steps: u64, is_solo: bool) -> Figures {
    let (next, total) = (AtomicU64::new(0), Mutex::new(Figures::default()));
    let seeds = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|seed| seed * (STEPS_PER_WORLD as u64) < steps);
    std::thread::scope(|scope| {
        for _ in 0..12 {
            scope.spawn(|| {
                for figures in std::iter::from_fn(seeds).map(|seed| World::new(seed, is_solo).play()) {
                    let total = &mut *total.lock().unwrap();
                    total.steps += figures.steps;
                    total.doubtful += figures.doubtful;
                    total.undos += figures.undos;
                    total.users_marks += figures.users_marks;
                    total.inseparable += figures.inseparable;
                    total.unwatched += figures.unwatched;
                }
            });
        }
    });
    let total = total.into_inner().unwrap();
    println!("{}: {total:?}", if is_solo { "one agent" } else { "three conversations" });
    total
}

/// `ALFRED_MODEL_STEPS` sets it; `scripts/faults` asks for 100,000.
fn steps() -> u64 {
    std::env::var("ALFRED_MODEL_STEPS").map_or(240, |steps| steps.parse().unwrap())
}

#[test]
fn nobody_elses_change_is_taken_back_and_none_of_the_agents_is_left_unnamed() {
    let figures = play_worlds(steps(), false);
    assert!(figures.undos > figures.steps / 2 && figures.doubtful < figures.steps / 3, "{figures:?}");
}

#[test]
fn with_one_agent_and_a_user_who_works_between_calls_nothing_is_doubtful() {
    let figures = play_worlds(steps().div_ceil(10).max(80), true);
    assert_eq!((figures.doubtful, figures.inseparable), (0, 0), "{figures:?}");
}

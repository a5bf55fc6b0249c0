//! The `memory` commands that only look.

use alfred_base::text;
use alfred_memory::{Memories, Memory};
use alfred_router::Run;
use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;

use super::{Invocation, Selection};
use crate::terminal::{self, BOLD, CYAN, DIM, YELLOW, paint};

pub(super) fn search(memories: &Memories<'_>, query: &str, limit: usize, invocation: &Invocation) -> Result<()> {
    let found = memories.search(query, limit)?;
    let entries = found.iter().map(|found| {
        let relevance = paint(DIM, format!("relevance {:.2}", found.relevance));
        format!("{}  {relevance}\n  {}", heading(&found.memory), found.excerpt)
    });
    let lines = if found.is_empty() && limit > 0 {
        "No memory matches.".into()
    } else {
        entries.collect::<Vec<_>>().join("\n")
    };
    invocation.say(&found, lines)
}

pub(super) fn list(run: &Run, selection: &Selection, limit: Option<usize>, invocation: &Invocation) -> Result<()> {
    let most = limit.unwrap_or(if invocation.json { usize::MAX } else { 20 });
    let listed = selection.memories(run).list(&selection.filter(), most)?;
    if invocation.json {
        return Ok(terminal::json(&listed)?);
    }
    if listed.is_empty() && limit != Some(0) {
        terminal::line(match selection.is_empty() {
            true => "No memories yet. `alfred-hooks memory import` reads this project's earlier conversations.",
            false => "No memory matches.",
        })?;
    }
    for memory in &listed {
        terminal::line(format!("{}  {}", heading(memory), text::one_line(&memory.summary, 100)))?;
    }
    Ok(())
}

pub(super) fn show(memories: &Memories<'_>, id: &str, invocation: &Invocation) -> Result<()> {
    let memory = memories.get(id)?.with_context(|| Memories::unknown(id))?;
    let expires = memories.expiry(&memory.id)?;
    let mut value = serde_json::to_value(&memory)?;
    value["expires"] = json!(expires);
    if invocation.json {
        return Ok(terminal::json(&value)?);
    }
    let word = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
    let joined = |items: &std::collections::BTreeSet<String>| text::list(&Vec::from_iter(items), 20);
    let mut facts = vec![
        ("Source", word(&value["source"])),
        ("Session", memory.session.clone()),
        ("Expires", expires.map_or("never".into(), |time| format!("{}, unless it is used", local(time)))),
        ("Tags", joined(&memory.tags)),
    ];
    if let Some(turn) = &memory.turn {
        let factors = value["turn"]["quality"]["factors"].as_object().into_iter().flatten();
        let factors: Vec<String> = factors.map(|(name, factor)| format!("{name} {factor}")).collect();
        facts.extend([
            ("Outcome", word(&value["turn"]["outcome"])),
            ("Quality", format!("{} ({})", turn.quality.score, factors.join(", "))),
            ("Model", turn.model.clone().unwrap_or_default()),
            (
                "Tokens",
                turn.tokens.map(|tokens| format!("{} in, {} out", tokens.input, tokens.output)).unwrap_or_default(),
            ),
            ("Tools", joined(&turn.artifacts.tools)),
            ("Changed", joined(&turn.artifacts.files_changed)),
            ("Failures", joined(&turn.artifacts.failures)),
            ("Checkpoint", turn.checkpoint.clone().unwrap_or_default()),
        ]);
    }
    terminal::line(heading(&memory))?;
    for (name, fact) in facts.iter().filter(|(_, fact)| !fact.is_empty()) {
        terminal::line(format!("{} {}", paint(BOLD, format!("{name:<10}")), text::one_line(fact, 1000)))?;
    }
    let printable =
        memory.text.replace(|character: char| character.is_control() && !matches!(character, '\n' | '\t'), "");
    Ok(terminal::line(format!("\n{printable}"))?)
}

fn local(time: Timestamp) -> String {
    TimeZone::system().to_datetime(time).strftime("%F %R").to_string()
}

fn heading(memory: &Memory) -> String {
    let marks = [memory.pinned.then_some("pinned"), memory.user.then_some("all projects"), memory.undone_mark()];
    let marks = marks.into_iter().flatten().map(|mark| paint(YELLOW, format!(" ({mark})")));
    let id = paint(CYAN, format!("[{}]", text::one_line(&memory.id, 200)));
    format!("{id} {}{}", paint(DIM, local(memory.time)), marks.collect::<String>())
}

//! Adds and removes hook entries in one settings file.

use anyhow::Result;
use serde_json::{Value, json};

use super::entry::{Entry, entries};
use super::needs::{is_answered_by, matcher};
use super::places::LAUNCHER_COMMAND;
use crate::edit::edited_file::EditedFile;
use crate::registrar::Need;

/// Copilot CLI runs these entries too, by giving `command` to a shell, where a space in the path
/// would fail and so block every tool call. It prefers this key, which Claude Code ignores.
const SHELL_KEY: &str = "bash";

/// The group that registers `need`. With `args` the client starts no shell, so the path needs no
/// quoting. No entry is `async`: the client kills those when it exits, and they would lose their order.
fn group(program: &str, need: &Need) -> Value {
    let (event, timeout) = (need.event.as_str(), need.timeout_seconds());
    let mut hook = json!({"type": "command", "command": program, "args": [event], "timeout": timeout});
    if let Some(quoted) = for_shell(program) {
        hook[SHELL_KEY] = quoted.into();
    }
    let hooks = json!([hook]);
    match matcher(need) {
        Some(matcher) => json!({"matcher": matcher, "hooks": hooks}),
        None => json!({"hooks": hooks}),
    }
}

/// `program` as one word of a shell, unless it is that already.
pub(super) fn for_shell(program: &str) -> Option<String> {
    if program == LAUNCHER_COMMAND {
        return Some(format!("\"{program}\""));
    }
    shlex::try_quote(program).ok().filter(|quoted| quoted != program).map(String::from)
}

/// Makes our entries exactly those for `needs`. One that is right already stays, with any field or
/// longer timeout that the user gave it.
pub(super) fn register(file: &mut EditedFile<'_>, program: &str, needs: &[Need]) -> Result<()> {
    let is_right = |entry: &Entry, need: &Need| {
        entry.hook["command"] == program
            && entry.hook["args"] == json!([entry.event])
            && entry.matcher == matcher(need)
            && is_answered_by(need, entry)
    };
    let mut obsolete: Vec<Entry> = entries(file.value()).into_iter().filter(Entry::is_from_init).collect();
    for need in needs {
        match obsolete.iter().position(|entry| is_right(entry, need)) {
            Some(position) => {
                let entry = obsolete.remove(position);
                if let Some(quoted) = for_shell(program).filter(|_| entry.hook.get(SHELL_KEY).is_none()) {
                    let (group, position) = (entry.group.to_string(), entry.position.to_string());
                    file.insert(&["hooks", &entry.event, &group, "hooks", &position], SHELL_KEY, quoted.into())?;
                }
            }
            None => file.push(&["hooks", need.event.as_str()], group(program, need))?,
        }
    }
    remove_entries(file, &obsolete)
}

pub(super) fn remove_python_alfred(file: &mut EditedFile<'_>) -> Result<()> {
    let python: Vec<Entry> = entries(file.value()).into_iter().filter(Entry::is_python_alfred).collect();
    remove_entries(file, &python)
}

/// Keeps the text of `hooks`, if the Python Alfred is registered there.
pub(super) fn note_python_alfred(file: &EditedFile<'_>, replaced_hooks: &mut Option<String>) -> Result<()> {
    if entries(file.value()).iter().any(Entry::is_python_alfred) {
        *replaced_hooks = Some(file.document.text_at(&["hooks"])?.to_owned());
    }
    Ok(())
}

/// Removes our entries, and puts back those of the Python Alfred that `replaced_hooks` holds.
pub(super) fn unregister(file: &mut EditedFile<'_>, replaced_hooks: Option<&str>) -> Result<()> {
    if let Some(text) = replaced_hooks
        && let Ok(hooks) = serde_json::from_str::<Value>(text)
        && !entries(file.value()).iter().any(Entry::is_python_alfred)
    {
        let before = json!({"hooks": hooks});
        if file.value()["hooks"].is_object() && others(&before) == others(file.value()) {
            file.document.set_text_at(&["hooks"], text)?;
        } else {
            for entry in entries(&before).into_iter().filter(Entry::is_python_alfred) {
                let mut group = before["hooks"][&entry.event][entry.group].clone();
                group["hooks"] = json!([entry.hook]);
                file.push(&["hooks", &entry.event], group)?;
            }
        }
    }
    register(file, "", &[])
}

/// The entries that are neither ours nor the Python Alfred's.
fn others(settings: &Value) -> Vec<(String, Option<String>, Value)> {
    let others = entries(settings).into_iter().filter(|entry| !entry.is_from_init() && !entry.is_python_alfred());
    others.map(|entry| (entry.event, entry.matcher, entry.hook)).collect()
}

fn remove_entries(file: &mut EditedFile<'_>, entries: &[Entry]) -> Result<()> {
    // From the end, so that the positions of those still to go stay true.
    for entry in entries.iter().rev() {
        let (group, position) = (entry.group.to_string(), entry.position.to_string());
        file.remove_hook(&["hooks", &entry.event, &group, "hooks", &position])?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use alfred_protocol::EventName;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::edit::plan::Plan;

    fn settings_text() -> impl Strategy<Value = String> {
        let hooks = prop::sample::select(vec![
            r#""hooks":~{~}"#,
            r#""hooks":~{~"Stop":~[~]~}"#,
            r#""hooks":~{~"Stop":~[~{"hooks":~[]}~],~"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"a"}]}~]}"#,
            r#""env":~{"NAME":~"\u00e9 한글"}"#,
            "",
        ]);
        let space = prop::sample::select(vec!["", " ", "\n", "\n  ", "\r\n\t", "\n\n    "]);
        (hooks, any::<bool>(), any::<bool>(), prop::collection::vec(space, 16)).prop_map(
            |(hooks, has_more, has_mark, spaces)| {
                let members: Vec<&str> =
                    [hooks, if has_more { r#""n":~1.50"# } else { "" }].into_iter().filter(|m| !m.is_empty()).collect();
                let layout = format!("{}~{{~{}~}}~", if has_mark { "\u{feff}" } else { "" }, members.join(",~"));
                layout
                    .split('~')
                    .zip(spaces.iter().cycle())
                    .enumerate()
                    .flat_map(|(n, (part, space))| [if n == 0 { "" } else { space }, part])
                    .collect()
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 96, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn registering_and_unregistering_gives_the_old_bytes(text in settings_text()) {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("settings.json");
            std::fs::write(&path, &text).unwrap();
            let needs = [(EventName::PreToolUse, Some("Edit".to_owned())), (EventName::Stop, None), (EventName::SessionEnd, None)].map(|(event, matcher)| {
                Need { event, wants_writing_tools: matcher.is_some(), matchers: vec![matcher], longest_run: Default::default() }
            });
            let mut were_empty = Vec::new();
            for (program, needs) in [("/a/alfred-hooks", &needs[..]), ("/b c/alfred-hooks", &needs[1..]), ("", &[])] {
                let mut file = EditedFile::open(&Plan::default(), &path, &mut were_empty).unwrap();
                register(&mut file, program, needs).unwrap();
                prop_assert_eq!(entries(file.value()).iter().filter(|entry| entry.is_ours()).count(), needs.len());
                let mut plan = Plan::default();
                file.save(&mut plan, 0o644);
                plan.apply().unwrap();
            }
            prop_assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
        }
    }
}

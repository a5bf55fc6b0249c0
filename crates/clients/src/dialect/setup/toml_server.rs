//! The MCP server's table in Codex's `config.toml`. As in JSON, each edit splices text, and removing is the exact
//! inverse of adding. The result is parsed, and has to differ in nothing else.

use std::ops::Range;
use std::path::Path;

use alfred_base::text;
use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};

use super::command::launcher_search;
use crate::edit::edited_file::EmptyContainers;
use crate::edit::plan::Plan;
use crate::registrar::server::{self, NAME};

const SERVERS: &str = "mcp_servers";

pub(crate) fn parse(path: &Path, bytes: &[u8]) -> Result<Value> {
    let text = str::from_utf8(text::without_mark(bytes)).with_context(|| format!("{}: not UTF-8", path.display()))?;
    toml::from_str(text).map_err(|error| {
        let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
        anyhow!("{}:{line}: not valid TOML: {}", path.display(), error.message())
    })
}

pub(super) fn command(path: &Path, bytes: &[u8]) -> Result<Option<String>> {
    let entry = &parse(path, bytes)?[SERVERS][NAME];
    let is_ours = server::is_ours(entry) || entry["args"] == arguments("");
    Ok(entry["command"].as_str().filter(|_| is_ours).map(str::to_owned))
}

/// The client starts a server in the conversation's folder.
fn arguments(program: &str) -> Value {
    if program.starts_with('/') { json!(["mcp"]) } else { json!(["-c", launcher_search(), "sh", "mcp"]) }
}

pub(super) fn set(
    plan: &mut Plan,
    path: &Path,
    empty: &mut EmptyContainers,
    program: Option<&str>,
    mode: u32,
) -> Result<()> {
    let old = plan.result(path)?;
    let bytes = old.as_deref().unwrap_or_default();
    let (before, listed) = (parse(path, bytes)?, command(path, bytes)?);
    let mut text = str::from_utf8(bytes)?.to_owned();
    let wanted = program.map(|program| if program.starts_with('/') { program } else { "sh" });
    match (listed, wanted) {
        (listed, wanted) if listed.as_deref() == wanted => return Ok(()),
        (None, wanted) => {
            ensure!(
                before[SERVERS][NAME].is_null(),
                "{}: another server is called `alfred`; rename it",
                path.display()
            );
            *empty = Vec::from_iter((old.is_some() && text.is_empty()).then(Default::default));
            // The server gets only the variables that it names.
            let table = format!(
                "{}[{SERVERS}.{NAME}]\ncommand = {}\nargs = {}\nenv_vars = [\"ALFRED_HOME\", \"XDG_DATA_HOME\"]\n",
                if text.is_empty() { "" } else { "\n" },
                json!(wanted),
                arguments(program.unwrap_or_default()),
            );
            text += &if text.contains("\r\n") { table.replace('\n', "\r\n") } else { table };
        }
        (Some(listed), Some(wanted)) => {
            let span = tables(&text).into_iter().next().unwrap_or_default();
            let [old, new] = [&*listed, wanted].map(|command| json!(command).to_string());
            text.replace_range(span.clone(), &text[span].replacen(&old, &new, 1));
        }
        (Some(_), None) => tables(&text).into_iter().rev().for_each(|span| text.replace_range(span, "")),
    }
    let is_exact = parse(path, text.as_bytes()).is_ok_and(|after| others(after) == others(before))
        && command(path, text.as_bytes())?.as_deref() == wanted;
    ensure!(
        is_exact,
        "{}: `{SERVERS}` is written in a form that cannot be edited; give each server a [table]",
        path.display()
    );
    let new = (!text.is_empty() || !empty.is_empty()).then(|| text.into_bytes());
    plan.edit(path, old, new, mode);
    Ok(())
}

/// Our table and those beneath it: each from the line end that we put before it to its last key.
fn tables(text: &str) -> Vec<Range<usize>> {
    let (mut spans, mut is_inside, mut start) = (Vec::<Range<usize>>::new(), false, 0);
    for line in text.split_inclusive('\n') {
        let (trimmed, end) = (line.trim(), start + line.len());
        if trimmed.starts_with('[') {
            is_inside =
                trimmed.strip_prefix(&format!("[{SERVERS}.{NAME}")).is_some_and(|rest| rest.starts_with([']', '.']));
            spans.extend(is_inside.then_some(start..end));
        } else if let Some(span) =
            spans.last_mut().filter(|_| is_inside && !trimmed.is_empty() && !trimmed.starts_with('#'))
        {
            span.end = end;
        }
        start = end;
    }
    for span in &mut spans {
        let head = text[..span.start].strip_suffix('\n').map(|head| head.strip_suffix('\r').unwrap_or(head));
        span.start = head.filter(|head| head.ends_with('\n') || span.end == text.len()).map_or(span.start, str::len);
    }
    spans
}

fn others(mut settings: Value) -> (Value, Value) {
    let mut servers = settings.as_object_mut().and_then(|all| all.shift_remove(SERVERS)).unwrap_or_else(|| json!({}));
    servers.as_object_mut().map(|servers| servers.shift_remove(NAME));
    (settings, servers)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, programs: &[Option<&str>], between: &str) -> Result<String> {
        let folder = tempfile::tempdir()?;
        let (path, mut empty) = (folder.path().join("config.toml"), Vec::new());
        std::fs::write(&path, text)?;
        for (position, program) in programs.iter().enumerate() {
            let mut plan = Plan::default();
            set(&mut plan, &path, &mut empty, *program, 0o600)?;
            plan.apply()?;
            assert_eq!(command(&path, &std::fs::read(&path)?)?.is_some(), program.is_some());
            std::fs::write(&path, std::fs::read_to_string(&path)? + if position == 0 { between } else { "" })?;
        }
        Ok(std::fs::read_to_string(path)?)
    }

    #[test]
    fn adding_and_removing_gives_the_old_bytes() {
        for text in [
            "",
            "a = 1",
            "\u{feff}# mine\r\n[mcp_servers.other]\r\ncommand = 'x' # y\r\n",
            "[t]\nday = 2027-01-05\n\n\n",
        ] {
            assert_eq!(edited(text, &[Some("/a \"b/alfred-hooks"), Some("/c/alfred-hooks"), None], "").unwrap(), text);
            assert_eq!(edited(text, &[Some("./alfred-hooks"), None], "").unwrap(), text);
        }
    }

    #[test]
    fn what_the_client_adds_stays_unless_it_is_about_our_server() {
        let added = "\n[mcp_servers.alfred.tools.diff]\napproval_mode = \"approve\"\n\n# kept\n[hooks.state]\n";
        let left = edited("a = 1\n", &[Some("/a/alfred-hooks"), None], added).unwrap();
        assert_eq!(left, "a = 1\n\n# kept\n[hooks.state]\n");
    }

    #[test]
    fn a_form_that_cannot_take_a_table_is_named() {
        let error = edited("mcp_servers = { a = { command = 'x' } }\n", &[Some("/a/alfred-hooks")], "").unwrap_err();
        assert!(error.to_string().contains("give each server a [table]"), "{error}");
    }
}

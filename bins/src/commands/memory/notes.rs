//! The `memory` commands that write notes.

use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use alfred_base::{Environment, files, text};
use alfred_memory::{Memories, Memory};
use alfred_router::Run;
use anyhow::{Context, Result, anyhow, ensure};

use super::{Invocation, store};
use crate::terminal;

#[derive(clap::Args)]
pub(in crate::commands) struct Add {
    /// The text, or - to read it from stdin
    #[arg(required = true)]
    text: Vec<String>,
    /// A word to find it by; may be repeated
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Open every conversation with it
    #[arg(long)]
    pin: bool,
    /// Keep it for all projects
    #[arg(long)]
    user: bool,
}

#[derive(clap::Args)]
pub(in crate::commands) struct Edit {
    id: String,
    /// The new text, or - to read it from stdin. With neither a text nor a tag, $VISUAL or $EDITOR opens
    text: Vec<String>,
    /// A tag in place of those that it has; may be repeated, and '' leaves none
    #[arg(long = "tag", value_name = "TAG")]
    tags: Option<Vec<String>>,
}

impl Add {
    pub(super) fn run(self, run: &Run, invocation: &Invocation) -> Result<()> {
        let (memories, text) = (store(run, self.user), given_text(run, &self.text)?);
        let note = if self.pin { memories.add_pinned(&text, &self.tags) } else { memories.add(&text, &self.tags) }?;
        warn_of_removal(&note, &text);
        let marks = [(note.user, ", for all projects"), (note.pinned, ", and pinned")];
        let marks: String = marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark)).collect();
        invocation.say(&note, format!("Remembered as {}{marks}", label(&note)))
    }
}

impl Edit {
    pub(super) fn run(self, run: &Run, invocation: &Invocation) -> Result<()> {
        let old = run.memories().note(&self.id)?;
        let note = if self.text.is_empty() && self.tags.is_none() {
            edit_in_editor(run, &old)?
        } else {
            let text = (!self.text.is_empty()).then(|| given_text(run, &self.text)).transpose()?;
            edit(run, &old.id, text.as_deref(), self.tags.as_deref())?
        };
        invocation.say(&note, format!("{} {}", if note == old { "No change to" } else { "Edited" }, label(&note)))
    }
}

pub(super) fn set_pinned(memories: &Memories<'_>, id: &str, is_pinned: bool, invocation: &Invocation) -> Result<()> {
    let note = memories.set_pinned(id, is_pinned)?;
    let done = if is_pinned { "Pinned" } else { "Unpinned" };
    invocation.say(&note, format!("{done} {} {}", label(&note), text::one_line(&note.text, usize::MAX)))
}

fn edit(run: &Run, id: &str, text: Option<&str>, tags: Option<&[String]>) -> Result<Memory> {
    let note = run.memories().edit(id, text, tags, &|replaced| run.clear_traces(replaced))?;
    warn_of_removal(&note, text.unwrap_or(&note.text));
    Ok(note)
}

fn warn_of_removal(note: &Memory, given: &str) {
    if let Some(notice) = note.removal_notice(given) {
        terminal::warning(&notice);
    }
}

fn label(note: &Memory) -> String {
    format!("[{}]", text::one_line(&note.id, 200))
}

fn given_text(run: &Run, words: &[String]) -> Result<String> {
    if words == ["-"] { read_text(run, io::stdin()) } else { Ok(words.join(" ")) }
}

fn read_text(run: &Run, source: impl Read) -> Result<String> {
    // Room for a byte order mark, and one byte more, so that too much is refused and not cut.
    let limit = (run.settings().memory.max_size_mb * 1e6) as u64 + 4;
    let mut bytes = Vec::new();
    let length = source.take(limit).read_to_end(&mut bytes).context("cannot read the text")?;
    ensure!(
        (length as u64) < limit,
        "the text is longer than one memory may be; shorten it or raise MEMORY_MAX_SIZE_MB"
    );
    let text = text::decode(&bytes);
    let is_garbled = text.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(&bytes).is_err();
    ensure!(!is_garbled, "the text is not UTF-8; save it as UTF-8");
    Ok(text.into_owned())
}

fn edit_in_editor(run: &Run, note: &Memory) -> Result<Memory> {
    // A folder, so that the editor's own copies go with it.
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let path = folder.path().join("note.md");
    files::replace_private(&path, format!("{}\n", note.text).as_bytes())?;
    run_editor(&run.environment, &path)?;
    let text = read_text(run, fs::File::open(&path)?);
    let is_blank = text.as_ref().is_ok_and(|text| text.trim().is_empty());
    ensure!(!is_blank, "the text is empty, so the note stays as it was; `alfred-hooks memory forget` removes one");
    text.and_then(|text| edit(run, &note.id, Some(&text), None)).map_err(|error| {
        let _kept = folder.keep();
        anyhow!("{error:#}\nYour text is in {}", path.display())
    })
}

fn run_editor(environment: &Environment, path: &Path) -> Result<()> {
    let named =
        ["VISUAL", "EDITOR"].into_iter().find_map(|name| environment.variable(name).filter(|value| !value.is_empty()));
    let editor = named
        .or(terminal::is_interactive().then_some("vi"))
        .context("give the new text as an argument, or set EDITOR")?;
    // A path may have spaces, and a command may have arguments.
    let words = if Path::new(editor).is_file() { Some(vec![editor.to_owned()]) } else { shlex::split(editor) };
    let words =
        words.filter(|words| !words.is_empty()).with_context(|| format!("the editor, {editor}, is no command"))?;
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).arg(path).stdout(io::stderr());
    if !terminal::is_interactive() {
        command.stdin(Stdio::null());
    }
    let status = command.status().with_context(|| format!("cannot run the editor, {editor}; set EDITOR"))?;
    ensure!(status.success(), "{editor} failed ({status}), so the note stays as it was");
    Ok(())
}

//! What an MCP tool's name says that it does.

use crate::analysis::{Analysis, Objection};
use crate::context::Context;
use crate::effects::Hazard;
use crate::value::is_listed;

const DELETING: &str = "delete destroy drop purge truncate terminate wipe erase flushall flushdb deprovision";
/// These also stand for small changes, so they count only for one of the `STORES`.
const CLEARING: &str = "remove reset clear flush empty rm prune uninstall";
const STORES: &str = "account app bucket branch cluster collection database db deployment directory document file folder \
    helm index instance namespace object project queue record repo repository row schema secret server site stack table \
    trash volume";
/// What is put back with one call, or made again by itself.
const TRIFLES: &str = "assignee breakpoint cache cookie element label layer pending pod reaction reviewer shape \
    star tab watcher";
/// Before another verb, these make it a part of a name, or a question.
const ASKING: &str =
    "get list search find describe show check can preview plan cancel undo restore drag disable enable";
const READING: &str = "read cat view get upload attach send copy";
const WRITING: &str = "write edit create append replace";
/// The `query` of a tool with one of these in its name is text to look for.
const SEARCHING: &str =
    "search ask doc docs documentation document documents knowledge kb rag memory notes library web wiki";
/// Words in the names of servers that work on this machine's files, or in a program that is open on it.
const LOCAL: &str = "filesystem fs desktop serena jetbrains ide editor lsp playwright puppeteer browser chrome devtools \
    blender unity godot pencil paper";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Deletes,
    /// It changes every record that its filter matches.
    UpdatesMany,
    Reads,
    Writes,
}

/// An MCP tool, known only by its name.
pub struct NamedTool {
    server: Vec<String>,
    words: Vec<String>,
}

impl NamedTool {
    /// `name` is `mcp__SERVER__TOOL`. `action` is what a tool that does several things is told to do.
    pub fn new(name: &str, action: &str) -> Option<Self> {
        let (server, tool) = name.strip_prefix("mcp__")?.rsplit_once("__")?;
        Some(Self { server: words(server), words: [words(tool), words(action)].concat() })
    }

    pub fn verb(&self) -> Option<Verb> {
        let mut told = self.words.iter().take_while(|word| !is_listed(word, ASKING));
        if told.any(|word| is_listed(word, DELETING) || (is_listed(word, CLEARING) && self.has(STORES))) {
            return Some(Verb::Deletes);
        }
        if self.has("update") && self.has("many") {
            return Some(Verb::UpdatesMany);
        }
        [(WRITING, Verb::Writes), (READING, Verb::Reads)]
            .into_iter()
            .find(|(verbs, _)| self.has(verbs))
            .map(|(_, verb)| verb)
    }

    pub fn is_local(&self) -> bool {
        self.server.iter().any(|word| is_listed(word, LOCAL))
            || self.words.first().is_some_and(|word| word == "browser")
    }

    fn has(&self, list: &str) -> bool {
        self.words
            .iter()
            .any(|word| is_listed(word, list) || word.strip_suffix('s').is_some_and(|one| is_listed(one, list)))
    }
}

impl Context<'_> {
    /// Analyses a tool that deletes something which is not on this machine.
    pub fn delete_remote(&self, tool: &NamedTool) -> Analysis {
        let mut analysis = Analysis::default();
        if tool.has(TRIFLES) && !tool.has(STORES) {
            return analysis;
        }
        let does = format!(
            "says by its name that it destroys something on {}, where no checkpoint reaches",
            tool.server.join("-")
        );
        let hazard = Hazard::new("mcp-delete", does, "Fetch and save it first, or archive it instead.");
        analysis.objection =
            Some(Objection::new(&hazard, &format!("The tool `{}`", tool.words.join("_")), self.settings));
        analysis.facts.lasting.extend(crate::rules::lasting(&hazard));
        analysis
    }

    /// Analyses a tool that updates records, and is given no filter.
    pub fn update_all(&self) -> Objection {
        let hazard = Hazard::new("database-drop", "overwrites every record of a collection", "Dump the data first.");
        Objection::new(&hazard, "This call", self.settings)
    }
}

/// Whether the `query` of the tool with this name is for a database to run.
pub fn runs_queries(name: &str) -> bool {
    let words = words(name.rsplit("__").next().unwrap_or(name));
    let runs = |word: &String| ["sql", "quer", "execute", "migration", "cypher"].iter().any(|part| word.contains(part));
    words.iter().any(runs) && !words.iter().any(|word| is_listed(word, SEARCHING))
}

/// The words of `delete_repo`, `delete-repo`, `deleteRepo` or `DELETE_REPO`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_small = false;
    for character in name.chars() {
        spaced.extend((follows_small && character.is_uppercase()).then_some(' '));
        spaced.push(if character.is_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
        follows_small = character.is_lowercase();
    }
    spaced.split_whitespace().map(String::from).collect()
}

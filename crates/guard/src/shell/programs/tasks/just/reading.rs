//! Reads a `justfile`, with what it imports, into variables and recipes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use super::tokens::Token::{Name, Sign, Text};
use super::tokens::{Token, path_of, statement, value_of};
use crate::shell::programs::tasks::is_this_system;
use crate::shell::{File, Origin, Shell, State};
use crate::value::is_listed;

const SYSTEMS: &str = "linux macos unix windows openbsd freebsd netbsd dragonfly android";

#[derive(Default)]
pub(super) struct Module {
    pub(super) folder: String,
    pub(super) variables: BTreeMap<String, Variable>,
    pub(super) recipes: BTreeMap<String, Recipe>,
    pub(super) aliases: BTreeMap<String, String>,
    /// Each with the paths at which its file may be.
    pub(super) modules: BTreeMap<String, Vec<String>>,
    /// Those that are on, each with its strings.
    pub(super) settings: BTreeMap<String, Vec<String>>,
    pub(super) default: Option<String>,
}

pub(super) struct Variable {
    pub(super) expression: Vec<Token>,
    pub(super) is_exported: bool,
    pub(super) origin: Origin,
}

pub(super) struct Recipe {
    pub(super) file: Rc<File>,
    pub(super) header: Range<usize>,
    pub(super) body: Range<usize>,
    /// Each with its arguments.
    pub(super) attributes: Vec<(String, Vec<Token>)>,
    pub(super) parameters: Vec<Parameter>,
    pub(super) dependencies: Vec<Token>,
}

pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) default: Vec<Token>,
    pub(super) is_exported: bool,
    /// It takes all remaining words, of which `*` needs none.
    pub(super) repeats: Option<&'static str>,
}

impl Module {
    pub(super) fn of(shell: &mut Shell<'_>, file: &Rc<File>, state: &State) -> Self {
        let mut module = Self { folder: file.folder.clone(), ..Self::default() };
        module.read(shell, file, state, true);
        module
    }

    pub(super) fn is_set(&self, setting: &str) -> bool {
        self.settings.contains_key(setting)
    }

    pub(super) fn setting(&self, name: &str) -> Option<&str> {
        self.settings.get(name)?.first().map(String::as_str)
    }

    /// What the importing file defines wins over what it imports.
    fn read(&mut self, shell: &mut Shell<'_>, file: &Rc<File>, state: &State, is_main: bool) {
        let (mut rest, mut attributes) = (if shell.spend(16 * file.text.len()) { &*file.text } else { "" }, Vec::new());
        let offset = |rest: &str| file.text.len() - rest.len();
        while !rest.is_empty() {
            let start = offset(rest);
            let tokens = statement(&mut rest);
            let header = start..offset(rest);
            match &tokens[..] {
                [] => continue,
                [Sign("["), inner @ ..] => {
                    attributes.extend(attributes_of(inner));
                    continue;
                }
                _ => {}
            }
            let attributes = std::mem::take(&mut attributes);
            let mut systems = attributes.iter().filter(|(name, _)| is_listed(name, SYSTEMS)).peekable();
            let is_enabled = systems.peek().is_none() || systems.any(|(name, _)| is_this_system(name));
            if let Some((name, mut recipe)) = recipe_of(&tokens, file, header.clone(), attributes) {
                let body = rest.split_inclusive('\n').take_while(|line| line.starts_with([' ', '\t', '\n']));
                recipe.body.end += body.map(str::len).sum::<usize>();
                rest = &file.text[recipe.body.end..];
                if is_enabled && is_main && (self.default.is_none() || recipe.attribute("default").is_some()) {
                    self.default = Some(name.clone());
                }
                if is_enabled && (is_main || !self.recipes.contains_key(&name)) {
                    self.recipes.insert(name, recipe);
                }
            } else if is_enabled {
                self.item(shell, &tokens, Origin::new(file, header), &state.in_folder(&file.folder), is_main);
            }
        }
    }

    fn item(&mut self, shell: &mut Shell<'_>, tokens: &[Token], origin: Origin, here: &State, is_main: bool) {
        let keyword = tokens[0].name().unwrap_or_default();
        let tokens = Vec::from_iter(tokens.iter().filter(|token| **token != Sign("?")).cloned());
        match (keyword, &tokens[..]) {
            ("alias", [_, Name(alias), Sign(":="), target @ ..]) => {
                self.aliases.extend(path_of(&mut &*target).map(|target| (alias.clone(), target)));
            }
            ("set", [_, Name(name), value @ ..]) if value.last().and_then(Token::name) != Some("false") => {
                self.settings.insert(name.clone(), value.iter().filter_map(Token::text).map(String::from).collect());
            }
            (_, [Name(name), Sign(":="), expression @ ..] | [_, Name(name), Sign(":="), expression @ ..])
                if keyword != "set" && (is_main || !self.variables.contains_key(name)) =>
            {
                let variable = Variable { expression: expression.to_vec(), is_exported: keyword == "export", origin };
                self.variables.insert(name.clone(), variable);
            }
            ("import", [_, Text(path)]) => {
                if let Some(file) = shell.file(path, here) {
                    shell.nested(|shell| self.read(shell, &file, here, false));
                }
            }
            ("mod", [_, Name(name), path @ ..]) => {
                let start = here.path(path.first().and_then(Token::text).unwrap_or(name));
                let endings = [".just", "/mod.just", "/justfile", "/Justfile", "/.justfile", ""];
                self.modules.insert(name.clone(), endings.map(|ending| format!("{start}{ending}")).into());
            }
            _ => {}
        }
    }
}

impl Recipe {
    pub(super) fn attribute(&self, wanted: &str) -> Option<&[Token]> {
        self.attributes.iter().find(|(name, _)| name == wanted).map(|(_, arguments)| &arguments[..])
    }
}

/// `[name, name(arguments), name: "argument"]`, after its bracket.
fn attributes_of(mut rest: &[Token]) -> Vec<(String, Vec<Token>)> {
    let mut attributes = Vec::new();
    while !rest.is_empty() {
        match (value_of(&mut rest), rest) {
            ([Name(name)], [Sign(":"), argument, ..]) => attributes.push((name.clone(), vec![argument.clone()])),
            ([Name(name), _, arguments @ .., _], _) => attributes.push((name.clone(), arguments.to_vec())),
            ([Name(name)], _) => attributes.push((name.clone(), Vec::new())),
            _ => {}
        }
    }
    attributes
}

fn recipe_of(
    tokens: &[Token],
    file: &Rc<File>,
    header: Range<usize>,
    attributes: Vec<(String, Vec<Token>)>,
) -> Option<(String, Recipe)> {
    let mut rest = tokens.strip_prefix(&[Sign("@")]).unwrap_or(tokens);
    let name = rest.split_off_first()?.name()?.to_owned();
    let (mut parameters, mut is_exported, mut repeats) = (Vec::new(), false, None);
    loop {
        match rest.split_off_first()? {
            Sign(":") => break,
            Sign("$") => is_exported = true,
            Sign(sign @ ("*" | "+")) => repeats = Some(*sign),
            Name(name) => {
                let has_default = rest.first() == Some(&Sign("=")) && rest.split_off_first().is_some();
                let default = if has_default { value_of(&mut rest).to_vec() } else { Vec::new() };
                parameters.push(Parameter { name: name.clone(), default, is_exported, repeats });
                is_exported = false;
            }
            _ => return None,
        }
    }
    Some((
        name,
        Recipe {
            file: Rc::clone(file),
            body: header.end..header.end,
            header,
            attributes,
            parameters,
            dependencies: rest.to_vec(),
        },
    ))
}

//! A program's options and operands, in any of their spellings.

use crate::value::{is_listed, starts_unknown};

#[derive(Default)]
pub(crate) struct Arguments<'a> {
    pub(crate) options: Vec<Flag<'a>>,
    pub(crate) operands: Vec<&'a str>,
    /// How many operands come before `--`, if there is one.
    pub(crate) separator: Option<usize>,
}

pub(crate) struct Flag<'a> {
    /// `--long`, or `-s` for one letter of a group.
    pub(crate) name: String,
    pub(crate) value: Option<&'a str>,
}

impl<'a> Arguments<'a> {
    /// Reads options wherever they stand. `with_values` lists those that take a value.
    pub(crate) fn parse(words: &'a [String], with_values: &str) -> Self {
        let mut arguments = Self::default();
        let mut rest = words;
        loop {
            rest = arguments.read_options(rest, with_values);
            if arguments.separator.is_some() {
                arguments.operands.extend(rest.iter().map(String::as_str));
                return arguments;
            }
            let Some((operand, after)) = rest.split_first() else {
                return arguments;
            };
            arguments.operands.push(operand);
            rest = after;
        }
    }

    /// Reads the options before the first operand, and returns the words from there on.
    pub(crate) fn leading(words: &'a [String], with_values: &str) -> (Self, &'a [String]) {
        let mut arguments = Self::default();
        let rest = arguments.read_options(words, with_values);
        (arguments, rest)
    }

    fn read_options(&mut self, mut words: &'a [String], with_values: &str) -> &'a [String] {
        while let Some((word, rest)) = words.split_first().filter(|(word, _)| is_option(word)) {
            words = rest;
            let mut next_word = || words.split_off_first().map(String::as_str);
            let (name, attached) =
                word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
            if word == "--" {
                self.separator = Some(self.operands.len());
                break;
            } else if word.starts_with("--") || is_listed(name, with_values) {
                let value = attached.or_else(|| is_listed(name, with_values).then(next_word).flatten());
                self.options.push(Flag { name: name.into(), value });
                continue;
            }
            for (offset, letter) in word.char_indices().skip(1) {
                let name = format!("-{letter}");
                let value = match &word[offset + letter.len_utf8()..] {
                    _ if !is_listed(&name, with_values) => None,
                    "" => next_word(),
                    attached => Some(attached),
                };
                self.options.push(Flag { name, value });
                if value.is_some() {
                    break;
                }
            }
        }
        words
    }

    /// Whether one of the space-separated `names` is given. A long one may be abbreviated.
    pub(crate) fn has(&self, names: &str) -> bool {
        self.options.iter().any(|flag| flag.is(names))
    }

    /// Whether every option is `known`, and no operand could turn out to be one. `-abc` lists three.
    pub(crate) fn has_only(&self, known: &str) -> bool {
        let is_known = |Flag { name, .. }: &Flag<'_>| {
            let is_in_group = |group: &str| !group.starts_with("--") && group[1..].contains(&name[1..]);
            known.split_ascii_whitespace().any(|word| word == name || is_in_group(word))
        };
        self.options.iter().all(is_known) && !self.may_hide_option()
    }

    pub(crate) fn may_hide_option(&self) -> bool {
        self.operands.iter().take(self.separator.unwrap_or(usize::MAX)).any(|operand| starts_unknown(operand))
    }

    pub(crate) fn values(&self, names: &str) -> impl DoubleEndedIterator<Item = &'a str> {
        self.options.iter().filter(move |flag| flag.is(names)).filter_map(|flag| flag.value)
    }

    pub(crate) fn value(&self, names: &str) -> Option<&'a str> {
        self.values(names).next_back()
    }

    pub(crate) fn first(&self) -> &'a str {
        self.operands.first().copied().unwrap_or_default()
    }

    /// The operands before `--`, and those after it.
    pub(crate) fn around_separator(&self) -> (&[&'a str], &[&'a str]) {
        self.operands.split_at(self.separator.unwrap_or(self.operands.len()))
    }

    pub(crate) fn after_first(&self) -> &[&'a str] {
        self.operands.get(1..).unwrap_or_default()
    }
}

impl Flag<'_> {
    pub(crate) fn is(&self, names: &str) -> bool {
        // `--rec` is `--recursive`, but `--force` is not `--force-with-lease`.
        let abbreviates = |rest: &str| self.name.len() > 3 && !rest.contains('-');
        let mut rests = names.split(' ').filter_map(|name| name.strip_prefix(&self.name));
        rests.any(|rest| rest.is_empty() || abbreviates(rest))
    }
}

/// The first words that are `wanted`, and the rest.
pub(crate) fn split_while(words: &[String], wanted: impl Fn(&str) -> bool) -> (&[String], &[String]) {
    words.split_at(words.iter().take_while(|word| wanted(word)).count())
}

pub(crate) fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

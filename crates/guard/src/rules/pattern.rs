//! The patterns of rules, such as `volume rm|prune` or `compose down -v|--volumes`.
//!
//! A pattern is a list of terms, each with `|` between its choices and `*` for any text. A term
//! that starts with `-` wants that option anywhere; one that starts with `!` wants it nowhere. The
//! others want the first operands in order, and `..` passes over any number of them.

use crate::arguments::is_option;
use crate::value::{self, is_listed, matches_loosely};

/// With one of these, any program either changes nothing or refuses to run.
pub(crate) const DRY_RUN: &str = "--dry-run|--dryrun|--what-if|--whatif|--pretend|--help|--generate-cli-skeleton";

/// A command's words, sorted for matching.
pub(crate) struct Words {
    operands: Vec<Operand>,
    /// Each option with what may be its value.
    options: Vec<(String, String)>,
}

struct Operand {
    text: String,
    /// It follows an option that is not known to take a value, so it may be that value.
    may_be_value: bool,
}

/// In which readings of the unknown options a pattern has to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Any,
    Every,
}

impl Words {
    pub(crate) fn new(words: &[String], with_values: &str) -> Self {
        let (mut operands, mut options) = (Vec::new(), Vec::new());
        let (mut words, mut after_option) = (words.iter().map(|word| value::shown(word)).peekable(), false);
        while let Some(word) = words.next() {
            if word == "--" && operands.is_empty() {
                // As in `npm exec tool -- arguments`.
                continue;
            } else if word == "--" {
                // The rest belongs to another program or is a list of names, so only its first word counts.
                operands.extend(words.next().map(|text| Operand { text, may_be_value: false }));
                break;
            }
            if !is_option(&word) {
                operands.push(Operand { text: word, may_be_value: std::mem::take(&mut after_option) });
                continue;
            }
            // One letter can mean two things, as `-f` does in `docker compose -f FILE` and `docker rm -f`.
            let takes_value = is_listed(&word, with_values) && !words.peek().is_some_and(|next| is_option(next));
            after_option = !takes_value && !word.contains('=');
            options.push(match word.split_once('=') {
                Some((name, value)) => (name.to_owned(), value.to_owned()),
                None if takes_value => (word, words.next().unwrap_or_default()),
                None => (word, words.peek().cloned().unwrap_or_default()),
            });
        }
        Self { operands, options }
    }

    /// Whether the command could be what the pattern describes.
    pub(crate) fn may_match(&self, pattern: &str) -> bool {
        self.matches(pattern, Reading::Any)
    }

    /// Whether it is, whichever of its unknown options take a value.
    pub(crate) fn must_match(&self, pattern: &str) -> bool {
        self.matches(pattern, Reading::Every)
    }

    fn matches(&self, pattern: &str, reading: Reading) -> bool {
        let (conditions, terms): (Vec<&str>, Vec<&str>) =
            pattern.split_whitespace().partition(|term| term.starts_with(['-', '!']));
        let holds = |condition: &&str| match condition.strip_prefix('!') {
            // What may match in some reading is ruled out only by an option that is there in every one.
            Some(unwanted) if reading == Reading::Any => !self.has_in(unwanted, Reading::Every),
            Some(unwanted) => !self.has(unwanted),
            None => self.has_in(condition, reading),
        };
        self.starts_with(&terms, reading) && conditions.iter().all(holds)
    }

    /// Follows every reading of the operands at once: `reached[n]` says that `n` terms have matched.
    fn starts_with(&self, terms: &[&str], reading: Reading) -> bool {
        let mut reached = vec![false; terms.len() + 1];
        reached[0] = true;
        let mut operands = self.operands.iter();
        loop {
            for (index, term) in terms.iter().enumerate() {
                reached[index + 1] |= reached[index] && *term == "..";
            }
            let Some(operand) = operands.next().filter(|_| !reached[terms.len()] && reached.contains(&true)) else {
                return reached[terms.len()];
            };
            for (index, term) in terms.iter().enumerate().rev() {
                let counts = reading == Reading::Any || !operand.may_be_value;
                reached[index + 1] |= reached[index] && counts && matches_term(term, &operand.text);
                reached[index] &= *term == ".." || (reading == Reading::Any && operand.may_be_value);
            }
        }
    }

    pub(crate) fn has(&self, term: &str) -> bool {
        self.has_in(term, Reading::Any)
    }

    fn has_in(&self, term: &str, reading: Reading) -> bool {
        term.split('|').any(|choice| match choice.starts_with('-') {
            true => self.options.iter().any(|(name, value)| matches_option(choice, name, value, reading)),
            false if choice == "<local>" => self.operands.iter().any(|operand| is_local_address(&operand.text)),
            false => self.operands.iter().any(|operand| matches_loosely(choice, &operand.text)),
        })
    }
}

pub(crate) fn matches_term(term: &str, word: &str) -> bool {
    term.split('|').any(|choice| matches_loosely(choice, word))
}

/// Whether the host of an address is this machine, whatever names its other parts hold.
fn is_local_address(address: &str) -> bool {
    let address = address.trim_start_matches("http://").trim_start_matches("https://");
    let authority = address.split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default();
    matches!(host, "localhost" | "127.0.0.1" | "0.0.0.0") || host.ends_with(".localhost")
}

fn matches_option(choice: &str, name: &str, value: &str, reading: Reading) -> bool {
    let (wanted, wanted_value) = choice.split_once('=').map_or((choice, None), |(name, value)| (name, Some(value)));
    let value_fits = |value: &str| {
        wanted_value.map_or_else(|| !matches!(value, "false" | "none"), |wanted| matches_loosely(wanted, value))
    };
    if wanted.len() > 2 {
        // Go's programs take a long option with one dash or two.
        return matches_loosely(wanted.trim_start_matches('-'), name.trim_start_matches('-')) && value_fits(value);
    }
    let group = name.strip_prefix('-').filter(|group| !group.starts_with('-'));
    group
        .and_then(|group| group.split_once(&wanted[1..]))
        // After another letter it may be part of that one's value, as the `n` of `-Lmain` is.
        .filter(|(before, _)| reading == Reading::Any || before.is_empty())
        .is_some_and(|(_, after)| value_fits(if after.is_empty() || wanted_value.is_none() { value } else { after }))
}

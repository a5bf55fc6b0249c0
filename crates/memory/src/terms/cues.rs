//! What a text does, by its turns of phrase: asks to go on, takes something back, or only narrates.

/// A longer prompt says for itself what is to be done.
const LONGEST_GOING_ON: usize = 240;

/// Each of these asks to go on, whatever else the prompt says.
const GOING_ON: &str = "left off|leave off|where were we|where was i|where we were|where we stopped|where you stopped|\
    where i stopped|catch me up|up to speed|fill me in|what we were|what you were|what i was|were we working|\
    weitermachen|mach weiter|wo waren wir|stehen geblieben|continuons|reprenons|où en étions|où en est on|\
    continuemos|sigamos|dónde estábamos|nos quedamos|onde paramos|dove eravamo|продолжим|продолжай|остановились";
const GOING_ON_UNSPACED: &str = "继续|繼續|接着|到哪|続き|続け|どこまで|再開|계속|이어서|어디까지";
/// As the prompt's first verb, before one of [`OBJECTS`] or a word in -ing.
const VERBS: &str = "continue|resume|proceed|carry on|go on|keep going|pick up|pick back up";
const OBJECTS: &str = "with|on|the|our|my|that|this|from|where|what|work|yesterday";
/// A prompt of nothing but these and [`NEUTRAL`] words has no subject but the earlier work.
const HINTS: &str = "we|our|continue|continuing|resume|proceed|carry|go|going|keep|pick|next|last|left|remain|\
    remains|remaining|pending|outstanding|unfinished|finish|earlier|yesterday|previous|previously|recap|remind|\
    status|progress|stand|doing|working|happened|back|again|now|open|far|things|weiter|continua|continúa|continuar|\
    continuez|дальше|refresh|recently|lately|happening|loose|catch";
const NEUTRAL: &str = "a|about|after|ahead|all|already|alright|am|and|any|anything|are|as|at|be|been|before|break|\
    brief|bring|business|busy|can|chat|come|conversation|could|current|d|date|day|did|didn|do|done|effort|else|end|\
    ended|ends|for|friday|from|get|give|good|got|had|has|have|hello|here|hey|hi|how|i|in|into|is|it|items|job|jog|\
    just|let|lets|ll|lunch|m|me|memory|middle|monday|morning|most|my|need|needs|night|no|not|of|off|ok|okay|on|or|\
    our|over|plan|please|project|quick|re|recent|repo|right|s|session|shall|should|since|so|some|start|started|state|\
    step|steps|still|stop|stopped|sum|summarise|summarize|summary|t|take|task|tasks|tell|thanks|that|the|then|there|\
    thing|this|thread|time|to|today|todo|up|us|ve|was|week|weekend|were|what|whats|where|which|while|with|work|\
    worked|would|yes|yet|you";

/// These open a correction, or a change of subject.
const HESITATIONS: &str = "actually|wait|sorry|oops";
const INTERJECTIONS: &str = "oh|ah|hm|hmm|um|well|but|ok|okay";
/// A statement about what was just said opens with one of these, unless one of [`WISHES`] follows.
const REFERENCES: &str = "it|its|that|thats|they|those|we|i meant";
const WISHES: &str = "should|need|needs|can|could|would|d|will|ll|want|might|must|have to|also";
/// A longer prompt that opens with no denial has a subject of its own.
const LONGEST_RESTATEMENT: usize = 160;
const DENIALS: &str = "no|nope|nah|wrong|incorrect|correction|not quite|not anymore|not any more|that s not|\
    that is not|that s wrong|that is wrong|that didn t|that did not|scratch that|never mind|undo|revert";
const SPOKEN_DENIALS: &str = "no it|no that|no the|no i|no we|no you|no use|no not|no don t|no this";
const RETRACTIONS: &str = "actually|correction|wrong|incorrect|mistake|mistaken|outdated|obsolete|turns out|\
    turned out|you re right|real cause|wasn t|was not|not the cause|not the problem";
const REVISIONS: &str = "no longer|anymore|any more|instead|rather than|from now on|is now|are now|now use|now uses|\
    we now|it now|switch|switched|moved|changed|replaced|dropped|removed|renamed|migrated|revert|reverted|stop using|\
    stopped using|don t use|do not use|never use|isn t|is not|should not|shouldn t|are not|aren t";
const REVISIONS_UNSPACED: &str = "不对|不再|改成|改为|其实|ではなく|変更した|実は|아니라|바꿨|변경했|더 이상";
const NARRATION: &str = "let me|now let me|now let s|now i ll|first i ll|i ll check|i ll look|i ll read|i ll start|\
    now i need to|now i have|i now have|now i understand|now i can see|here s a summary|here s the summary";

/// The words of a text in lower case, each between two spaces.
struct Words(String);

impl Words {
    fn of(text: &str) -> Self {
        let words = text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
        Self(words.flat_map(|word| [" ", word]).chain([" "]).collect::<String>().to_lowercase())
    }

    /// What comes before and after each occurrence of one of `phrases`.
    fn around(&self, phrases: &'static str) -> impl Iterator<Item = (&str, &str)> {
        let places = phrases.split('|').flat_map(|phrase| self.0.match_indices(phrase));
        places.filter_map(|(at, phrase)| {
            Some((self.0[..at].strip_suffix(' ')?, self.0[at + phrase.len()..].strip_prefix(' ')?))
        })
    }

    fn has(&self, phrases: &'static str) -> bool {
        self.around(phrases).next().is_some()
    }

    fn opens_with(&self, phrases: &'static str) -> bool {
        self.after(phrases).is_some()
    }

    /// The rest, if it opens with one of `phrases`.
    fn after(&self, phrases: &'static str) -> Option<Self> {
        let rest = |phrase| self.0[1..].strip_prefix(phrase).filter(|rest| rest.starts_with(' '));
        phrases.split('|').find_map(rest).map(|rest| Self(rest.to_owned()))
    }
}

fn is_among(list: &str, word: &str) -> bool {
    list.split('|').any(|listed| listed == word)
}

/// Whether `prompt`, as the first of a conversation, asks to take up earlier work.
pub(crate) fn asks_to_go_on(prompt: &str) -> bool {
    if prompt.len() > LONGEST_GOING_ON || prompt.starts_with('/') {
        return false;
    }
    let words = Words::of(prompt);
    let has_no_subject = |text: &str| text.split_whitespace().all(is_about_going_on);
    let takes_up = |(before, after): (&str, &str)| {
        let object = after.split(' ').next().unwrap_or_default();
        has_no_subject(before) && (is_among(OBJECTS, object) || object.ends_with("ing"))
    };
    words.has(GOING_ON)
        || GOING_ON_UNSPACED.split('|').any(|phrase| prompt.contains(phrase))
        || words.around(VERBS).any(takes_up)
        || words.has(HINTS) && has_no_subject(&words.0)
}

/// The words of a request to go on that say with what.
pub(crate) fn subject_of_going_on(prompt: &str) -> String {
    Words::of(prompt).0.split_whitespace().filter(|word| !is_about_going_on(word)).collect::<Vec<_>>().join(" ")
}

/// The words that such a request cannot mean as anything but its subject: "continue with *the upgrade*", but
/// not "where were we? I was *on holiday*". Among Chinese, Japanese or Korean, those in Latin letters.
pub(crate) fn object_of_going_on(prompt: &str) -> String {
    if GOING_ON_UNSPACED.split('|').any(|phrase| prompt.contains(phrase)) {
        return subject_of_going_on(&prompt.replace(|character: char| !character.is_ascii(), " "));
    }
    let mut objects = String::new();
    for clause in prompt.split([',', ';', '?', '!', '\n']).flat_map(|clause| clause.split(". ")).map(Words::of) {
        for (_, after) in clause.around(VERBS).chain(clause.around(GOING_ON)) {
            let after = Words::of(after);
            let first = after.0.split_whitespace().next().unwrap_or_default();
            if first.ends_with("ing") || after.opens_with("with|on|about|the|our|my|work on") {
                objects += &after.0;
            }
        }
    }
    subject_of_going_on(&objects)
}

fn is_about_going_on(word: &str) -> bool {
    is_among(NEUTRAL, word) || is_among(HINTS, word)
}

/// Whether `text` opens by contradicting what was said just before.
pub(crate) fn denies(text: &str) -> bool {
    // "No tests fail" denies nothing.
    let is_determiner = text.split_whitespace().next().is_some_and(|first| first.eq_ignore_ascii_case("no"));
    let words = Words::of(text);
    words.opens_with(DENIALS) && !is_determiner || words.opens_with(SPOKEN_DENIALS) || words.opens_with(HESITATIONS)
}

/// Whether `prompt` corrects the turn before it, whatever that was about.
pub(crate) fn corrects(prompt: &str) -> bool {
    let start = &prompt[..prompt.floor_char_boundary(LONGEST_RESTATEMENT)];
    let (mut words, mut is_lead_in) = (Words::of(start), false);
    while let Some(rest) = words.after(HESITATIONS).or_else(|| words.after(INTERJECTIONS)) {
        (words, is_lead_in) = (rest, true);
    }
    if if is_lead_in { words.opens_with(DENIALS) } else { denies(start) } {
        return true;
    }
    let refers_back =
        words.after(REFERENCES).is_some_and(|rest| !rest.opens_with(WISHES) || rest.opens_with("should be"));
    let is_bare_value = words.0.split_whitespace().count() == 1 && denies(start);
    let is_so_now = words.opens_with("it is|it s|its") && words.0.ends_with(" now ");
    start == prompt && !prompt.contains('?') && (is_bare_value || is_so_now || refers_back && revises(prompt))
}

/// Whether `text` says that something was wrong.
pub(crate) fn retracts(text: &str) -> bool {
    denies(text) || Words::of(text).has(RETRACTIONS)
}

/// Whether `text` says that something is not, or no longer, as it was.
pub(crate) fn revises(text: &str) -> bool {
    retracts(text)
        || Words::of(text).has(REVISIONS)
        || text.contains(", not ")
        || REVISIONS_UNSPACED.split('|').any(|phrase| text.contains(phrase))
}

/// Whether the agent's `sentence` only announces what it will do or say.
pub(crate) fn narrates(sentence: &str) -> bool {
    let words = Words::of(&sentence[..sentence.floor_char_boundary(24)]);
    words.opens_with(NARRATION) && !words.opens_with("let me know")
}

/// Whether the agent's `sentence` names something that is left to do.
pub(crate) fn leaves_open(sentence: &str) -> bool {
    const OPEN: &str = "still to|still need|still needs|still open|still fails|still fail|still failing|still missing|\
        remains|remaining|left to|not yet|todo|next step|next steps|next up|pending|unfinished";
    sentence.ends_with(['?', '？']) || Words::of(sentence).has(OPEN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_to_go_on_is_known_in_many_wordings() {
        let asking = "Where were we?|continue|OK, go on.|what's next?|Hi! What was I doing yesterday?|keep going please|\
            let's pick up where we left off with the exporter|Continue with the migration|resume fixing the parser|\
            remind me what we did last time|what's the status?|Give me a recap|back to work|what's still open?|\
            finish what you started|Refresh my memory on this project|\
            Any unfinished business?|Wo waren wir?|请继续|前回の続きをお願いします|어디까지 했지?";
        for prompt in asking.split('|') {
            assert!(asks_to_go_on(prompt), "{prompt}");
        }
        let other = "hi|thanks|who are you?|run the tests|get back to main|/resume|git status|what can you do?|\
            why does the loop continue after an error?|resume is broken on Windows|set up continuous integration|";
        for prompt in other.split('|') {
            assert!(!asks_to_go_on(prompt), "{prompt}");
        }
    }

    #[test]
    fn a_correction_is_told_from_a_change_of_subject() {
        let correcting = "Actually it is Postgres.|No, it is 6390.|Actually no, we moved it last week|Oh, no: Postgres|\
            Actually, Postgres|We moved it to Postgres|It's Postgres now.|Sorry, I meant 22|Not anymore|\
            Wait, it should be 6390|It is Postgres, actually";
        for prompt in correcting.split('|') {
            assert!(corrects(prompt), "{prompt}");
        }
        let other = "Actually, repaint the banner|Actually we should add a banner|Wait, it is down?|No tests fail.|\
            It works, thanks|We have a new customer|Sorry|Oh|";
        for prompt in other.split('|') {
            assert!(!corrects(prompt), "{prompt}");
        }
    }

    #[test]
    fn cues_are_whole_words() {
        assert!(denies("No, the other one") && denies("That's wrong.") && !denies("Now add a test"));
        assert!(denies("no use the other one") && !denies("No tests fail."));
        assert!(revises("We no longer use Redis") && revises("Use 6000, not 5544") && !revises("It is unchanged"));
        assert!(narrates("Let me read the file.") && !narrates("Letters are sorted."));
    }
}

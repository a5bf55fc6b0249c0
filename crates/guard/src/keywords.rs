//! A judgement from words alone, for when a command cannot be analysed.

const PROGRAMS: &str = "rm rmdir unlink shred dd mv cp rsync truncate tee wipefs blkdiscard fdisk sgdisk parted diskutil \
    lvremove vgremove dropdb rimraf rmtree rmsync flushall flushdb rb";
/// These count at the start of a word too, as in `deleteMany` or `mkfs`.
const STEMS: &str = "delete destroy drop remove purge prune wipe erase reset flush force mkfs uninstall unpublish terminate clean expire";

/// A cautious judgement from the text alone, with no I/O, for a command whose analysis did not finish.
pub fn may_be_destructive(command: &str) -> bool {
    let is_destructive = |word: &str| {
        let starts_with = |stem: &str| word.get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem));
        PROGRAMS.split(' ').any(|program| program.eq_ignore_ascii_case(word)) || STEMS.split(' ').any(starts_with)
    };
    let forces = |verb, option| command.contains(verb) && command.contains(option);
    let mut seen = std::collections::HashSet::new();
    let mut words = command.split(|character: char| !character.is_ascii_alphanumeric());
    words.any(|word| word.len() > 1 && seen.insert(word) && is_destructive(word))
        || forces("push", " -f")
        || forces("down", " -v")
        || forces("git", "filter-")
}

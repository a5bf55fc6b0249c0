//! What deleting leaves in the file, and what it costs.

use std::fs;
use std::path::Path;

use memchr::memmem;
use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::memory::Memory;
use crate::terms::for_each_term;

fn open(path: &Path) -> Store {
    let store = Store::write(path, Duration::ZERO).unwrap();
    store.connection.execute_batch("PRAGMA synchronous=OFF").unwrap();
    store
}

/// Its id, word and vector are found in no other.
fn memory(number: usize, session: u8, length: usize) -> Memory {
    let text = format!("okapi{number}x {}", format!("shy{number}x-").repeat(length));
    Memory { id: format!("id{number}x"), session: session.to_string(), text, ..Memory::default() }.completed()
}

fn add(batch: &mut Batch<'_>, memory: &Memory) {
    batch.insert(memory, Lifetime::Permanent).unwrap();
    let key = batch.store.key_of(&memory.id).unwrap().unwrap();
    batch.set_vector(key, memory.digest(), format!("vector of {}", memory.id).repeat(20).as_bytes()).unwrap();
}

fn remove(store: &Store, id: &str) {
    let mut batch = store.batch().unwrap();
    batch.remove(store.key_of(id).unwrap().unwrap()).unwrap();
    batch.commit().unwrap();
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, ..crate::seeded() })]
    /// Rows move between pages as others come and go. An SQLite that leaves copies behind fails here.
    #[test]
    fn nothing_of_a_removed_memory_stays_in_the_file(
        rounds in vec((vec((0..9_u8, prop_oneof![9 => 1..60_usize, 1 => 400..900_usize]), 20..90), vec(any::<usize>(), 1..30)), 3..6),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("memories.db");
        let store = open(&path);
        let (mut numbers, mut kept, mut removed) = (0.., Vec::new(), Vec::new());
        for (added, picks) in rounds {
            let mut batch = store.batch().unwrap();
            for ((session, length), number) in added.into_iter().zip(&mut numbers) {
                add(&mut batch, &memory(number, session, length));
                kept.push(number);
            }
            batch.commit().unwrap();
            for pick in picks.into_iter().take(kept.len() - 1) {
                removed.push(kept.swap_remove(pick % kept.len()));
                remove(&store, &format!("id{}x", removed[removed.len() - 1]));
            }
        }
        let file = fs::read(&path).unwrap();
        let traces = |number: usize| {
            let mut traces = Vec::from(["id", "okapi", "shy"].map(|word| format!("{word}{number}x").into_bytes()));
            // The lowest six bytes, as SQLite leaves out a number's leading zeros.
            for_each_term(&format!("okapi{number}x"), |term| traces.push(term.hash().to_be_bytes()[2..].to_vec()));
            traces.truncate(4);
            traces.iter().filter(|trace| memmem::find(&file, trace).is_some()).count()
        };
        prop_assert_eq!(traces(kept[0]), 4);
        for number in removed {
            prop_assert_eq!(traces(number), 0, "memory {}", number);
        }
    }
}

#[test]
fn removing_a_memory_changes_as_few_pages_of_a_large_store_as_of_a_small_one() {
    for size in [50, 3000] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("memories.db");
        let store = open(&path);
        let mut batch = store.batch().unwrap();
        (0..size).for_each(|number| add(&mut batch, &memory(number, number as u8, 10)));
        batch.commit().unwrap();
        let before = fs::read(&path).unwrap();
        remove(&store, "id7x");
        store.shrink().unwrap();
        let after = fs::read(&path).unwrap();
        let changed = before.chunks(4096).zip(after.chunks(4096)).filter(|(old, new)| old != new).count();
        assert!((1..30).contains(&changed), "{changed} pages of a store of {size}");
    }
}

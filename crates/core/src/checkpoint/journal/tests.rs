//! The journal's format, and that queries find what decoding every record finds.

use alfred_base::sys;
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::checkpoint::Operation;

const OPERATIONS: [Operation; 4] = [Operation::Edit, Operation::CriticalFile, Operation::Undo, Operation::Redo];

fn open(id: &str, name: String, operation: Operation) -> Record {
    // A summary may quote anything that a query looks for.
    let summary = r#" {"open":{"checkpoint":{"id":"aaaa0000","name":"n0","operation":"undo""#;
    let checkpoint = serde_json::json!({
        "id": id, "name": name, "time": Timestamp::UNIX_EPOCH, "operation": operation,
        "session": "a\",\"tool\":\"", "prompt": name, "tool": "", "summary": summary,
    });
    Record::Open(serde_json::from_value(serde_json::json!({"checkpoint": checkpoint, "before": {}})).unwrap())
}

fn journal_of(bytes: &[u8]) -> Journal {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(FILE), bytes).unwrap();
    Journal::open(folder.path()).unwrap()
}

fn close(id: &str, second: i64) -> Record {
    let time = Timestamp::from_second(second).unwrap();
    Record::Close(Close { id: id.to_owned(), time, after: Some(Snapshot::default()), ..Close::default() })
}

#[test]
fn the_stored_keys_and_escapes_are_fixed() {
    let json = r#"{"close":{"id":"0a","time":"1970-01-01T00:00:00Z","is_presumed":true,"after":{"grafts":{"a\\xFF\\\\":null}},"reverted":{"steps":["0b"],"only":[],"except":[]}}}"#;
    let line = format!("{:08x} {json}", crc32fast::hash(json.as_bytes()));
    let record = decode(line.as_bytes()).unwrap();
    assert_eq!(encode(&record).unwrap(), format!("\n{line}").into_bytes());
    assert!(record.into_snapshot().unwrap().overrides.contains_key(sys::path(b"a\xff\\")));
    assert!(decode(line.replace("0b", "0c").as_bytes()).is_none());
}

#[test]
fn a_record_cut_anywhere_spoils_no_other() {
    let [first, torn, last] = ["1", "2", "3"].map(|id| encode(&close(id, 0)).unwrap());
    for length in 0..torn.len() {
        let journal = journal_of(&[&first, &torn[..length], &last].concat());
        assert_eq!(journal.records().map(|record| record.id().to_owned()).collect::<Vec<_>>(), ["1", "3"]);
    }
}

#[test]
fn the_last_close_counts_and_the_earlier_ones_are_still_needed() {
    let records = [open("1", "n".into(), Operation::Edit), close("1", 1), close("2", 2), close("1", 3), close("2", 4)];
    let journal = journal_of(&records.map(|record| encode(&record).unwrap()).concat());
    let call = journal.call("1").unwrap();
    let seconds = |record: Record| record.time().as_second();
    assert_eq!(journal.records_within(&call).map(seconds).collect::<Vec<_>>(), [1, 2, 3]);
    assert_eq!(journal.records_after(&call).map(seconds).collect::<Vec<_>>(), [4]);
    assert_eq!((call.close.unwrap().time.as_second(), call.earlier_states.len()), (3, 1));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn headings_agree_with_decoding_everything(script in prop::collection::vec((0..4_usize, 0..7_usize), 0..24)) {
        let (mut bytes, mut opened) = (Vec::new(), 0);
        for (at, (id, kind)) in script.into_iter().enumerate() {
            let id = ["aaaa0000", "aaaa1111", "bbbb0000", "0000aaaa"][id];
            let record = match OPERATIONS.get(kind) {
                Some(operation) => open(id, format!("n{at}"), *operation),
                None if kind == 4 => {
                    Record::Look(Look { id: id.to_owned(), time: Timestamp::UNIX_EPOCH, since: Timestamp::UNIX_EPOCH, state: Snapshot::default() })
                }
                None => close(id, at as i64),
            };
            opened += usize::from(kind < OPERATIONS.len());
            bytes.extend(encode(&record).unwrap());
        }
        let journal = journal_of(&bytes);
        prop_assert_eq!(journal.count(), opened);
        let opens = Vec::from_iter(journal.records().filter_map(|record| match record {
            Record::Open(open) => Some(open.checkpoint),
            _ => None,
        }));
        prop_assert_eq!(journal.headings().count(), opened);
        for (heading, checkpoint) in journal.headings().zip(opens.iter().rev()) {
            let said = (heading.id, heading.name, heading.operation, heading.turn_id());
            prop_assert_eq!(said, (&*checkpoint.id, &*checkpoint.name, checkpoint.operation, checkpoint.turn_id()));
            prop_assert!(heading.is_of_session("a\",\"to") && !heading.is_of_session("b"));
            prop_assert_eq!(&journal.read(heading).unwrap().open.checkpoint, checkpoint);
            let newest = opens.iter().rfind(|other| other.id == checkpoint.id).unwrap();
            prop_assert_eq!(&journal.call(heading.id).unwrap().open.checkpoint, newest);
        }
    }
}

//! The log's format, rotation and scrubbing.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::SystemTime;

use proptest::prelude::*;

use super::log::Limits;
use super::*;
use crate::files;

const SMALL: Limits = Limits { segment_bytes: 2_000, most_segments: 200, ..log::LIMITS };

struct Fixture {
    _folder: tempfile::TempDir,
    state: PathBuf,
    logs: PathBuf,
}

impl Fixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let state = folder.path().join("state");
        Self { logs: log::folder(&state), _folder: folder, state }
    }

    fn record(&self, prompt_id: &str, detail: Detail, report: impl FnOnce(&Trace)) {
        let trace = Trace::default();
        report(&trace);
        trace.write(&self.state, &summary(prompt_id), detail).unwrap();
    }

    fn append(&self, id: usize, limits: Limits) {
        let line = record::encode(Timestamp::UNIX_EPOCH, &summary(&id.to_string()), [].into_iter(), 10);
        log::append(&self.logs, line.as_bytes(), limits).unwrap();
    }

    fn open(&self) -> Log {
        Log::open(&self.state).unwrap()
    }

    fn text(&self) -> String {
        fs::read_to_string(self.logs.join("current.log")).unwrap_or_default()
    }
}

fn summary(prompt_id: &str) -> Summary<'_> {
    Summary { event: "Stop", session_id: "s", prompt_id, tool: "", duration: Duration::from_micros(750) }
}

/// The ids of the records that `log` has not given yet, with `None` for a damaged line.
fn unread(log: &mut Log) -> Vec<Option<usize>> {
    let (mut ids, mut bytes) = (Vec::new(), Vec::new());
    log.refresh().unwrap();
    for segment in &mut log.segments {
        segment.read_new(&mut bytes).unwrap();
        ids.extend(records(&bytes).map(|record| record?.prompt_id.parse().ok()));
    }
    ids
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_comes_back_in_its_own_field(
        name in "(?s)[\t\n\r\x1e\u{85}a-c é]{0,9}|.{0,9}",
        number in prop_oneof![-1e19..1e19, (0..99u8).prop_map(f64::from)],
        status in proptest::sample::select(&StepStatus::ALL),
    ) {
        let items = |name| [
            Item::Step(Step { chain: name, name, status, duration: Duration::from_micros(7), detail: name }),
            Item::Note(name, name),
            Item::Count(name, number),
            Item::Fault(name),
        ];
        let line = record::encode(Timestamp::UNIX_EPOCH, &summary(&name), items(&name).into_iter(), 20);
        let [Some(record)] = records(line.as_bytes()).collect::<Vec<_>>()[..] else { panic!("{line:?}") };
        prop_assert_eq!(text::one_line(record.prompt_id, 20), text::one_line(&name, 20));
        prop_assert_eq!(record.items().collect::<Vec<_>>(), items(record.prompt_id));
    }

    #[test]
    fn garbage_or_a_cut_line_never_spoils_the_next(garbage in any::<Vec<u8>>(), cut in 0..27usize) {
        let line = record::encode(Timestamp::UNIX_EPOCH, &summary("whole"), [Item::Fault("é")].into_iter(), 20);
        let bytes = [&garbage, &line.as_bytes()[..cut], line.as_bytes()].concat();
        let last = records(&bytes).flatten().last().unwrap();
        prop_assert_eq!((last.prompt_id, last.items().collect::<Vec<_>>()), ("whole", vec![Item::Fault("é")]));
    }
}

#[test]
fn each_level_keeps_what_it_should_and_none_keeps_a_secret() {
    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    let texts = [Detail::Faults, Detail::Normal, Detail::Debug].map(|detail| {
        let fixture = Fixture::new();
        fixture.record("quiet", detail, |_| {});
        fixture.record("1", detail, |trace| {
            trace.note(names::PROMPT, &format!("use {token} {}ending", "word ".repeat(100)));
            trace.note("debug.cwd", &token);
            trace.fault(&format!("timeout: {token}"));
        });
        fixture.text()
    });
    let kept = |text| texts.each_ref().map(|log| log.contains(text));
    assert_eq!(kept("timeout"), [true, true, true]);
    assert_eq!([kept("quiet"), kept("word")], [[false, true, true]; 2]);
    assert_eq!([kept("ending"), kept("debug.cwd")], [[false, false, true]; 2]);
    assert_eq!(kept(&token), [false; 3]);
}

#[test]
fn concurrent_writers_and_a_follower_lose_no_line_to_rotation() {
    let fixture = &Fixture::new();
    let (mut follower, mut followed) = (fixture.open(), Vec::new());
    std::thread::scope(|scope| {
        let write =
            |writer: usize| scope.spawn(move || (0..100).for_each(|id| fixture.append(writer * 100 + id, SMALL)));
        let writers: Vec<_> = (0..32).map(write).collect();
        while writers.iter().any(|writer| !writer.is_finished()) {
            followed.extend(unread(&mut follower));
        }
    });
    followed.extend(unread(&mut follower));
    // How many rotations there were depends on scheduling: nobody waits for the writer that rotates.
    assert!(fixture.logs.join("00000001.log").exists());
    for mut ids in [followed, unread(&mut fixture.open())] {
        ids.sort();
        assert_eq!(ids, (0..3200).map(Some).collect::<Vec<_>>());
    }
}

#[test]
fn the_oldest_records_go_to_keep_the_size_bounded() {
    let fixture = Fixture::new();
    (0..2000).for_each(|id| fixture.append(id, Limits { most_segments: 3, ..SMALL }));
    assert!((6_000..8_200).contains(&files::disk_use(&fixture.logs)));
    let ids = unread(&mut fixture.open());
    assert_eq!(ids, (2000 - ids.len()..2000).map(Some).collect::<Vec<_>>());
}

#[test]
fn old_segments_go_but_a_jump_of_the_clock_leaves_the_newest() {
    let fixture = Fixture::new();
    let always_full = Limits { segment_bytes: 1, ..SMALL };
    (0..5).for_each(|id| fixture.append(id, always_full));
    for entry in fs::read_dir(&fixture.logs).unwrap() {
        File::open(entry.unwrap().path()).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    fixture.append(5, always_full);
    assert_eq!(unread(&mut fixture.open()), [Some(4), Some(5)]);
}

#[test]
fn a_newer_version_s_log_is_named_and_left_alone() {
    let fixture = Fixture::new();
    fixture.append(0, SMALL);
    assert_eq!(fixture.open().newer_version_notice(), None);
    let newer = fixture.logs.with_file_name("v2").join("current.log");
    files::replace_private(&newer, b"unknown").unwrap();
    (0..5).for_each(|id| fixture.append(id, Limits { segment_bytes: 1, most_segments: 2, ..SMALL }));
    assert!(fixture.open().newer_version_notice().unwrap().contains("upgrade"));
    assert_eq!(fs::read(newer).unwrap(), b"unknown");
}

#[test]
fn scrubbing_removes_a_turn_and_its_quotes_and_nothing_else() {
    let fixture = Fixture::new();
    let long = format!("The staging\nhost is called \"marmot\" {}", "and so on ".repeat(80));
    let notes = [
        ("turn", "é"),
        ("turn", "rename the walrus module"),
        ("later", &format!("alfred-hooks memory add '{long}'")),
        ("later", "请记住数据库在上海机房里"),
        ("later", "echo plum jam"),
        ("", "the staging tests pass"),
    ];
    for (prompt_id, text) in notes {
        fixture.record(prompt_id, Detail::Normal, |trace| {
            trace.note(names::SUBJECT, text);
            trace.note(names::VERDICT, "safe");
        });
    }
    let quotes = crate::quotes::Quotes::of([&*long, "数据库在上海", "plum jam"]);
    scrub(&fixture.state, Timestamp::MIN, |record, _, text| record.prompt_id == "turn" || quotes.occur_in(text))
        .unwrap();

    let text = fixture.text();
    let left =
        |name| records(text.as_bytes()).map(|record| record.unwrap().note(name).unwrap().trim()).collect::<Vec<_>>();
    let gone = "[forgotten]";
    assert_eq!(left(names::SUBJECT), ["", gone, gone, gone, gone, "the staging tests pass"]);
    assert_eq!(left(names::VERDICT), ["safe"; 6]);
}

//! The store's files: what is written is read back, and what a kill cuts short is never taken for whole.

use std::fs;

use super::*;

const BLOBS: [&[u8]; 3] = [b"first", b"", b"the third"];

fn committed_spool() -> (tempfile::TempDir, Position) {
    let folder = tempfile::tempdir().unwrap();
    let spool = Spool::open(folder.path()).unwrap();
    BLOBS.iter().for_each(|blob| spool.append(ObjectId::of(blob), blob).unwrap());
    let position = spool.commit().unwrap();
    (folder, position)
}

fn intact(spool: &Spool) -> Vec<Vec<u8>> {
    let read = |id| spool.read_intact(id, spool.find(id)?).unwrap();
    BLOBS.iter().filter_map(|blob| read(ObjectId::of(blob))).collect()
}

#[test]
fn a_spool_keeps_what_was_committed_and_nothing_else() {
    let (folder, position) = committed_spool();
    Spool::open(folder.path()).unwrap().append(ObjectId::of(b"late"), b"late").unwrap();
    let spool = Spool::open(folder.path()).unwrap();
    assert_eq!(intact(&spool), BLOBS);
    assert_eq!((spool.position(), spool.objects().len()), (position, 3));
}

#[test]
fn a_spool_cut_anywhere_no_longer_vouches_for_what_it_lost() {
    let (folder, position) = committed_spool();
    let files = [spool::INDEX_FILE, "spool.0.data"].map(|name| folder.path().join(name));
    let whole = files.each_ref().map(|file| fs::read(file).unwrap());
    for (cut, bytes) in files.iter().zip(&whole) {
        for length in 0..bytes.len() {
            files.iter().zip(&whole).for_each(|(file, bytes)| fs::write(file, bytes).unwrap());
            fs::write(cut, &bytes[..length]).unwrap();
            let spool = Spool::open(folder.path()).unwrap();
            assert_eq!(intact(&spool).len(), spool.objects().len());
            assert!(spool.position().lineage != position.lineage || spool.position().count < position.count);
        }
    }
}

#[test]
fn a_changed_byte_in_the_spool_is_noticed() {
    let (folder, _) = committed_spool();
    fs::write(folder.path().join("spool.0.data"), "firstthe thirD").unwrap();
    assert_eq!(intact(&Spool::open(folder.path()).unwrap()), BLOBS[..2]);
}

#[test]
fn a_replaced_spool_changes_its_lineage_only_after_a_loss() {
    for has_lost in [false, true] {
        let (folder, position) = committed_spool();
        Spool::open(folder.path()).unwrap().retain(|id| id != ObjectId::of(BLOBS[0]), has_lost).unwrap();
        let spool = Spool::open(folder.path()).unwrap();
        assert_eq!(intact(&spool), BLOBS[1..]);
        assert_eq!(spool.position().lineage != position.lineage, has_lost);
        assert!(spool.position().count > position.count);
    }
}

#[test]
fn git_reads_a_pack_at_every_length_of_an_entrys_header() {
    let folder = tempfile::tempdir().unwrap();
    let blobs = [0, 15, 16, 2047, 2048, 262_143, 262_144].map(|length| vec![length as u8; length]);
    let mut pack = PackWriter::new(folder.path()).unwrap();
    blobs.iter().for_each(|blob| pack.add(blob).unwrap());
    assert!(pack.finish().unwrap().is_some());
    let objects = Objects::open(folder.path(), 1 << 30, 0).unwrap();
    assert!(blobs.iter().all(|blob| objects.read(ObjectId::of(blob)).unwrap() == *blob));
    assert!(objects.read(ObjectId::of(b"another")).is_err());
}

#[test]
fn a_head_that_shrinks_is_read_back_and_a_torn_one_is_unknown() {
    let folder = tempfile::tempdir().unwrap();
    let (mut file, empty) = HeadFile::open(folder.path()).unwrap();
    for head in [Head { open: vec![OpenCall::default()], ..Head::default() }, empty] {
        file.save(&head).unwrap();
        assert_eq!(Head::peek(folder.path()), Some(head));
    }
    fs::write(folder.path().join("head"), r#"{"open":[{"id""#).unwrap();
    assert_eq!(Head::peek(folder.path()), None);
    assert_eq!(HeadFile::open(folder.path()).unwrap().1, Head::default());
}

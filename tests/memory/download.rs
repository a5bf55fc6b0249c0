//! The model's download, from a hub on this machine.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use super::Sandbox;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
/// Every file of the hub has this content, which is a test vector of SHA-256 and no model.
const CONTENT: &str = "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq";
const SHA256: &str = "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1";
/// What is said of files that have passed their check.
const ARRIVED: &str = "holds no BERT sentence model";

/// How the hub answers one request for the weights. Once it has none of these left, it answers well.
#[derive(Clone, Copy)]
enum Fault {
    BreaksAfter(usize),
    Garbles(usize),
    IgnoresRange,
}

/// The path of each `GET`, and the byte that it asked to start from.
type Requests = Arc<Mutex<Vec<(String, usize)>>>;

fn with_hub(faults: &'static [Fault]) -> (Sandbox, Requests) {
    let (server, mut sandbox) = (TcpListener::bind("127.0.0.1:0").unwrap(), Sandbox::new());
    sandbox.set_variable("HF_ENDPOINT", &format!("http://{}", server.local_addr().unwrap()));
    let (requests, mut faults) = (Requests::default(), faults.iter().copied());
    let seen = requests.clone();
    std::thread::spawn(move || {
        for mut stream in server.incoming().flatten() {
            let head: Vec<String> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let [method, path, _] = head[0].split(' ').collect::<Vec<_>>()[..] else { panic!("{head:?}") };
            let mut answer = |status: &str, length: usize, body: &str| {
                write!(stream, "HTTP/1.1 {status}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n{body}")
                    .unwrap();
            };
            if path.ends_with("safetensors") {
                let headers = format!("location: /storage\r\nx-repo-commit: {COMMIT}\r\nx-linked-etag: \"{SHA256}\"");
                seen.lock().unwrap().extend((method == "GET").then(|| (path.to_owned(), 0)));
                answer(&format!("302 Found\r\n{headers}"), 0, "");
                continue;
            }
            let range =
                head.iter().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-')?.parse().ok());
            seen.lock().unwrap().push((path.to_owned(), range.unwrap_or(0)));
            let (status, rest) =
                (if range.is_some() { "206 Partial" } else { "200 OK" }, &CONTENT[range.unwrap_or(0)..]);
            match (path == "/storage").then(|| faults.next()).flatten() {
                None => answer(status, rest.len(), rest),
                Some(Fault::BreaksAfter(sent)) => answer(status, rest.len(), &rest[..sent]),
                Some(Fault::Garbles(sent)) => answer(status, rest.len(), &rest[..sent].to_uppercase()),
                Some(Fault::IgnoresRange) => answer("200 OK", CONTENT.len(), CONTENT),
            }
        }
    });
    (sandbox, requests)
}

fn embed(sandbox: &Sandbox) -> String {
    sandbox.run(&["memory", "embed", "some/model"]).failure()
}

fn starts(requests: &Requests) -> Vec<usize> {
    requests.lock().unwrap().iter().filter(|(path, _)| path == "/storage").map(|&(_, start)| start).collect()
}

#[test]
fn the_default_model_is_asked_for_by_its_revision_and_refused_if_it_differs() {
    let (sandbox, requests) = with_hub(&[]);
    assert!(sandbox.run(&["memory", "embed"]).failure().contains("SHA-256 is not 953f9c0d"));
    let path = "/sentence-transformers/all-MiniLM-L6-v2/resolve/1110a243fdf4706b3f48f1d95db1a4f5529b4d41/config.json";
    assert_eq!(*requests.lock().unwrap(), [(path.to_owned(), 0)]);
    assert!(sandbox.state_files_with(CONTENT).is_empty());
}

#[test]
fn a_download_goes_on_where_it_broke_off_in_the_same_run_and_the_next() {
    let (sandbox, requests) = with_hub(&[Fault::BreaksAfter(10), Fault::BreaksAfter(20), Fault::BreaksAfter(0)]);
    assert!(embed(&sandbox).contains("run this again"));
    assert!(embed(&sandbox).contains(ARRIVED));
    assert_eq!(starts(&requests), [0, 10, 30, 30]);
    assert!(requests.lock().unwrap().iter().all(|(path, _)| path == "/storage" || path.contains(COMMIT)));
}

#[test]
fn a_bad_start_or_a_server_without_ranges_starts_the_file_again() {
    let cases: [(&[Fault], &[usize]); 2] =
        [(&[Fault::Garbles(10)], &[0, 10, 0]), (&[Fault::BreaksAfter(10), Fault::IgnoresRange], &[0, 10])];
    for (faults, expected) in cases {
        let (sandbox, requests) = with_hub(faults);
        assert!(embed(&sandbox).contains(ARRIVED));
        assert_eq!(starts(&requests), expected);
    }
}

#[test]
fn weights_that_differ_from_the_hubs_checksum_are_refused() {
    let (sandbox, _) = with_hub(const { &[Fault::Garbles(CONTENT.len())] });
    assert!(embed(&sandbox).contains(SHA256));
    assert!(sandbox.state_files_with(&CONTENT.to_uppercase()).is_empty());
}

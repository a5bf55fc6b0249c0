//! The floor of a snapshot: one `lstat` of each path on stdin, on two threads.

use std::ffi::c_char;
use std::io::Read;

unsafe extern "C" {
    fn lstat(path: *const c_char, status: *mut [u64; 32]) -> i32;
}

fn stat_all(paths: &[&[u8]]) {
    for path in paths {
        // SAFETY: each path ends in NUL, and the buffer is larger than any system's `struct stat`.
        assert_eq!(unsafe { lstat(path.as_ptr().cast(), &mut [0; 32]) }, 0);
    }
}

fn main() {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input).expect("paths on stdin");
    assert_eq!(input.last(), Some(&0), "each path ends in NUL");
    let paths: Vec<&[u8]> = input.split_inclusive(|byte| *byte == 0).collect();
    let (first, second) = paths.split_at(paths.len() / 2);
    std::thread::scope(|scope| {
        scope.spawn(|| stat_all(first));
        stat_all(second);
    });
}

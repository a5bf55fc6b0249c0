//! The floor of any hook written in Rust: starting and ending a process.

fn main() {}

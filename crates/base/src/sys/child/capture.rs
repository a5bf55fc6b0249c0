//! A child's output, in bounded memory.

/// Of output past the limit, this much of the end is kept, since tools put their verdict last.
const TAIL: usize = 16 << 10;

/// The start of a stream up to a limit, and its end.
#[derive(Debug)]
pub struct Capture {
    limit: usize,
    head: Vec<u8>,
    tail: Vec<u8>,
}

impl Capture {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, head: Vec::new(), tail: Vec::new() }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(self.limit - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(tail);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL));
    }

    /// Whether the stream went past the limit.
    pub fn overflowed(&self) -> bool {
        !self.tail.is_empty()
    }

    /// The stream up to the limit.
    pub fn into_bytes(self) -> Vec<u8> {
        self.head
    }

    pub fn text(&self) -> String {
        let mut text = crate::text::decode(&self.head).into_owned();
        if self.tail.len() == TAIL {
            text.push_str("\n…\n");
        }
        text + &String::from_utf8_lossy(&self.tail)
    }
}

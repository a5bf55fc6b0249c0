//! What a shell command will touch, and whether that can be undone.

//! Drives the real client.

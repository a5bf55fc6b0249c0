//! SPECs and their progress.

//! Library versions.

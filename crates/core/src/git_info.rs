//! Branch, commit and changes.

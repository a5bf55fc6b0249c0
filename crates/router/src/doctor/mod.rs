//! Finds and explains what is wrong.

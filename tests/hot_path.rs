//! Tests of hot_path.

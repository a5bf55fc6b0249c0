//! TAGs.

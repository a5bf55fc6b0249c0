//! The sentence model behind hybrid recall.

//! Figures about past events.

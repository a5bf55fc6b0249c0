//! The project card.

//! A project's programming language.

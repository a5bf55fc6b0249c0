//! Answers hook events by running chains of built-in and script steps.

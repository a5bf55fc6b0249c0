//! Claude Code's hook JSON, to events and from outcomes.

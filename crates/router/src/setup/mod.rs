//! Registers the hooks with the client, and removes them.

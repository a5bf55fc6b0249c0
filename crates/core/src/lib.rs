//! Projects, checkpoints, SPECs, TAGs, just-in-time context and secrets.

//! MoAI's project configuration.

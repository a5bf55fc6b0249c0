//! Chains of steps: their configuration and the engine that runs them.

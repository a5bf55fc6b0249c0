"""The parts of `scripts/evaluate-memory`."""

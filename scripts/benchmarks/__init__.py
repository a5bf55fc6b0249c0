"""The topics of scripts/bench. To add one, add a module here with a function `run(bench: Bench) -> None`."""

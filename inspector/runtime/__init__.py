"""Where work runs: worker processes, pinned environments, and background jobs."""

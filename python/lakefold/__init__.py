"""Run lakefold from Python."""

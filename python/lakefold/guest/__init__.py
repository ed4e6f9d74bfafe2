"""The process in which `lakefold run` executes a pipeline's Python files. It is not for importing."""

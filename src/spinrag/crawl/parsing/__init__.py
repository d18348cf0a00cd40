"""Where bodies are parsed: in the worker, or in a child process."""

"""The workers of a run, and the threads, processes or Ray actors that they run in."""

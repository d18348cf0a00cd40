"""The engine: the only code that moves work between the other parts."""

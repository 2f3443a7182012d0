"""FPGAs, and what a core would take of each."""

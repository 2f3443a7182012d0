"""FPGAs and boards, and what a core would take of each."""

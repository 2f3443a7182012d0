"""A core on a development board, behind a serial line."""

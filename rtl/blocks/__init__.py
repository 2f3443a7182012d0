"""Parts for any architecture. Each knows its widths, latency and settings, and adds itself to a module."""

"""The digital side of the analog chip."""

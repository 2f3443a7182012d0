"""Expansions with fewer support vectors."""

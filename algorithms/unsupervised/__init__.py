"""Machines that need no labels: principal and canonical components, and what is built on them."""

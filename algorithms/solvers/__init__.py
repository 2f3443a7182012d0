"""The dual problems of the supervised machines, and their solvers."""

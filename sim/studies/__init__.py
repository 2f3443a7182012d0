"""Co-design studies: Monte Carlo over dies, sweeps, recovery, prediction and search."""

"""From a float model to the cheapest hardware that keeps its accuracy."""

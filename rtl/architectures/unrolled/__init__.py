"""A core with the whole model in its logic, which takes a vector every clock."""

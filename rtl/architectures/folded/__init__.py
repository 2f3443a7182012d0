"""A core whose lanes take the support vectors in turn, for one input vector at a time."""

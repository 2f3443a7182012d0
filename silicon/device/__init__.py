"""Dies, and the matrices and models that are programmed into them."""

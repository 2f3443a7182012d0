"""What runs a circuit."""

"""What all architectures show to the outside: ports, packets, registers and the manifest."""

"""The engine for NVIDIA GPUs, on CuPy."""

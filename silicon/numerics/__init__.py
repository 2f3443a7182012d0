"""Random draws and SIMD lanes that give the same bits on every processor."""

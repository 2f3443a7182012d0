"""The core's stages, in the order of the data: loader, sequencer, reducer, scores, framing.

Each is a plain object that knows its widths, latency and settings, and whose `build` adds it to a module.
"""

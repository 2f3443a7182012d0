"""From a `Design` of any architecture to files: Verilog, testbench, C header, data sheet, board wrapper."""

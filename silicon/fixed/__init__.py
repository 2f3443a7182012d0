"""Fixed point: the integer contract that the charge array and the Verilog both keep."""

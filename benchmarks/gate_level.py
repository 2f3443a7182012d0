"""The sparsified digits core as an iCE40 netlist against its FixedMachine. Needs Verilator."""

import tempfile

import numpy as np
from fpga_timing import sparse_digits
from sklearn.datasets import load_digits

from kernsil.rtl import generate
from kernsil.sim.synthesis.gates import gate_level_verdict

X, y = (part[3::4] for part in load_digits(return_X_y=True))
fixed = sparse_digits()
print(f"{fixed.n_support} support vectors, test accuracy {np.mean(fixed.predict(X / 16) == y):.4f}")
with tempfile.TemporaryDirectory() as folder:
    print(gate_level_verdict(generate(fixed, folder, lanes=4, X=X / 16), "verilator"))

"""Times 100 dies of 4-bit USPS on `typical`, with all 2007 test rows."""

import time

import numba
from studies_data import trained, usps

from kernsil.silicon import quantize
from kernsil.sim import simulate

X, y, X_test, y_test = usps()
fixed = quantize(trained(X, y, 1 / 32), X, bits=4, refit=False)
simulate(fixed, X_test[:16], y_test[:16], dies=1)  # loads the compiled code
start, cpu = time.perf_counter(), time.process_time()
print(simulate(fixed, X_test, y_test, chip="typical", dies=100))
wall, cpu = time.perf_counter() - start, time.process_time() - cpu
print(f"{wall:.1f} s on {numba.get_num_threads()} threads ({cpu:.1f} s of CPU)")

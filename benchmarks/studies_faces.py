"""Face detection on CBCL: the ROC in float, in fixed point and on the Kerneltron preset.

python benchmarks/studies_faces.py [PICTURE]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import roc_auc_score, roc_curve
from studies_data import faces, trained

from kernsil.silicon import Chip, quantize
from kernsil.sim import error_budget, noise_aware, refit, simulate

X, y, X_test, y_test = faces()
model, chip = trained(X, y, 1 / 256), Chip.load("kerneltron")
fixed = quantize(model, X, bits=4, refit=False)
die, bare = chip.fabricate().deploy(fixed), chip.replace({"array.reference_row": False})
machines = {
    "float": model,
    "4-bit fixed point": fixed,
    "Kerneltron, die 0": die,
    "die 0, noise-aware": chip.fabricate().deploy(noise_aware(fixed, X, chip=chip)),
    "die 0, refitted": refit(die, X),
    "no reference row, refitted": refit(bare.fabricate().deploy(fixed), X),
}
print(f"{model.n_support} support vectors; {np.sum(y_test == 1)} faces among {len(y_test)} test images")
figure, axes = plt.subplots(figsize=(6.4, 4.4), layout="constrained")
for name, machine in machines.items():
    scores = machine.decision_function(X_test)
    alarms, found, _ = roc_curve(y_test, scores)
    auc = roc_auc_score(y_test, scores)
    print(
        f"  {name:<27} AUC {auc:.4f}; {np.interp(0.01, alarms, found):.1%} found at 1% false alarms",
        flush=True,
    )
    axes.plot(100 * alarms, 100 * found, label=f"{name} (AUC {auc:.3f})")
axes.set(xscale="log", xlim=(0.01, 100), ylim=(0, 100), xlabel="false alarms (%)", ylabel="faces found (%)")
axes.legend(loc="upper left")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "faces_roc.png", dpi=120)
print(simulate(fixed, X_test, y_test, chip=chip, dies=3, metric="auc"))
print(error_budget(fixed, X_test[::100], chip=chip, dies=2))

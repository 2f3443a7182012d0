"""Peak memory of training SVC on all 60 000 rows of Fashion-MNIST (Debian's dataset-fashion-mnist).

python benchmarks/svc_fashion_mnist.py [FOLDER]
"""

import gzip
import resource
import sys
import time
from pathlib import Path

import numpy as np

from kernsil.algorithms import SVC


def read(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    """Pixels in [0, 1], and labels."""
    images = gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)
    return pixels / 255, np.frombuffer(labels, np.uint8, offset=8)


def main(folder: str = "/usr/share/datasets/fashion-mnist") -> None:
    X, y = read(Path(folder), "train")
    start = time.process_time()
    model = SVC(C=10).fit(X, y)
    print(f"{len(X)} rows in {time.process_time() - start:.0f} CPU s, {len(model.support_)} support vectors")
    print(f"test accuracy {model.score(*read(Path(folder), 't10k')):.2%}")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The C header under a compiler, and the data sheet under an HTML parser."""

import re
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from zoo import random_machine

from kernsil.rtl import describe
from kernsil.rtl.export.header import c_header
from kernsil.rtl.export.sheet import data_sheet
from kernsil.silicon import quantize
from kernsil.sim import estimate

LABELS = np.array(['a "b" \\', "*/ ??/\n<script>$name", "é1 {one} %s"])
X, Y = load_wine(return_X_y=True)
COLUMNS = [f'x{d}"\\' for d in range(X.shape[1])]


@pytest.fixture(scope="module")
def fixed():
    table = pd.DataFrame(X, columns=COLUMNS)
    return quantize(make_pipeline(StandardScaler(), SVC()).fit(table, LABELS[Y]), table, bits=10)


def run_c(folder, headers, body, compiler=("gcc", "-std=c99"), stdin=b""):
    for name, text in headers.items():
        (folder / f"{name}.h").write_text(text, encoding="ascii")
    includes = "".join(f'#include "{name}.h"\n' for name in headers)
    (folder / "main.c").write_text(f"#include <stdio.h>\n{includes}int main(void) {{ {body} return 0; }}\n")
    flags = ["-O2", "-march=native", "-ffp-contract=fast", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    subprocess.run([*compiler, *flags, "main.c", "-o", "main"], cwd=folder, check=True)
    return subprocess.run([folder / "main"], input=stdin, capture_output=True, check=True).stdout


def test_c_gives_the_same_codes_even_at_the_thresholds(fixed, tmp_path, need):
    need("gcc")
    scaling, rng = fixed.source.scaling, np.random.default_rng(0)
    thresholds = fixed.encoder.decode(rng.integers(-2, 1026, (2000, 13)) + 0.5)
    raw = np.vstack([X, 3 * X, -X, (thresholds - scaling.offset) / scaling.gain])
    body = """double raw[K_FEATURES]; k_code_t codes[K_FEATURES];
        while (fread(raw, sizeof raw, 1, stdin)) {
            printf("%d", k_encode(raw, codes));
            for (int d = 0; d < K_FEATURES; d++) printf(" %d", codes[d]);
            puts(""); }"""
    printed = run_c(tmp_path, {"k": c_header(describe(fixed, name="k"), fixed)}, body, stdin=raw.tobytes())
    found = np.loadtxt(printed.splitlines(), dtype=int)
    np.testing.assert_array_equal(found[:, 1:], fixed.encode(raw))
    np.testing.assert_array_equal(found[:, 0], fixed.encoder.saturated(scaling(raw)).sum(axis=1))


@pytest.mark.parametrize("compiler", [("gcc", "-std=c99"), ("g++", "-x", "c++", "-std=c++11")])
def test_headers_live_together_and_text_stays_text(fixed, tmp_path, need, compiler):
    need(compiler[0])
    manifests = {
        "a": describe(fixed, name="a", reloadable=True),
        "b": describe(fixed, name="b", output="kernel"),
    }
    body = """for (int c = 0; c < A_CLASSES; c++) printf("%s|", a_labels[c]);
        printf("%s|%u|%u|%d|", a_feature_names[12], A_ID, A_REG_BIASES, A_CLASS_AT);
        printf("%d|%.17g|%.17g", B_KERNEL_VALUES_COUNT, B_KERNEL_STEP, a_score_step[2]);"""
    headers = {name: c_header(manifest, fixed) for name, manifest in manifests.items()}
    *labels, column, core, biases, at, count, step, score_step = (
        run_c(tmp_path, headers, body, compiler).decode().split("|")
    )
    registers = manifests["a"]["registers"]
    assert (labels, column) == (fixed.classes.tolist(), COLUMNS[12])
    assert int(core) == registers["id"]
    assert int(biases) == next(r["address"] for r in registers["regions"] if r["name"] == "biases")
    assert (int(at), int(count)) == (3, fixed.n_support)
    assert (float(step), float(score_step)) == (fixed.kernel_step, fixed.score_step[2])


@pytest.mark.parametrize("options", [{"reloadable": True}, {"output": "kernel"}, {"output": "decision"}])
def test_the_data_sheet_shows_the_figures_and_the_labels_as_text(fixed, options):
    tags, texts, manifest = set(), [], describe(fixed, **options)
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(data_sheet(manifest, fixed))
    assert "script" not in tags
    assert ", ".join(fixed.classes) in texts
    assert any(text.startswith(f"{manifest['cycles_per_vector']:,} cycles a vector") for text in texts)
    assert ("s_axil_*" in texts) == ("reloadable" in options)


def test_the_headers_sizes_are_those_of_the_streams():
    fixed, X = random_machine("Gaussian", "logistic", {"bits": 10}, n_features=5)
    manifest = describe(fixed, name="k")
    found = {key: int(n) for key, n in re.findall(r"#define K_(\w+) (\d+)\n", c_header(manifest, fixed))}
    assert fixed.probabilities_of(fixed.scores(X)) / found.pop("PROBABILITY_ONE") == pytest.approx(
        fixed.predict_proba(X)
    )
    assert found == {
        **{"FEATURES": 5, "MAX_CODE": 1023, "INPUT_BEAT_BYTES": 2, "CLASSES": 3},
        **{"OUTPUT_BEATS": 7, "OUTPUT_BEAT_BYTES": manifest["output"]["tdata_bits"] // 8},
        **{"CYCLES_PER_VECTOR": manifest["cycles_per_vector"], "LATENCY_CYCLES": manifest["latency_cycles"]},
        **{"SCORES_AT": 0, "PROBABILITIES_AT": 3, "CLASS_AT": 6},
        **{"SCORES_COUNT": 3, "PROBABILITIES_COUNT": 3, "CLASS_COUNT": 1},
    }


def test_the_data_sheet_works_out_the_rate_the_beats_and_the_resources():
    fixed, _ = random_machine("Gaussian", "logistic", {}, n_support=100, n_features=5)
    manifest, size = describe(fixed, 1, clock_mhz=50), estimate(fixed, "ice40-up5k", lanes=1)
    text = " ".join(re.sub("<.*?>", " ", data_sheet(manifest, fixed)).split())
    for figure in (
        "500 cycles a vector: 100,000 a second at 50 MHz",
        f"Latency {manifest['latency_cycles']} cycles",
        f"memory: {size.memory_bits / 1024:.1f} kbit",
        "probabilities 3 to 5 16 bits, unsigned 32768 stands for 1 class 6 2 bits",
        f"ice40-up5k {size.luts:,} of 5,280 {size.dsps} of 8 {size.brams} of 30",
    ):
        assert figure in text

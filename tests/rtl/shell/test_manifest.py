"""The manifest's figures against the Verilog, the memory files and the float model."""

import re
from pathlib import Path

import numpy as np
import pytest
from zoo import random_machine

from kernsil.rtl import describe, generate


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    fixed, _ = random_machine("Sigmoid", "value", {}, n_support=150, n_features=5)
    return generate(fixed, tmp_path_factory.mktemp("core"), lanes=8)


def test_every_multiplier_of_the_verilog_is_listed(core):
    assert core.manifest["plan"]["channels"] == 2
    products = re.findall(r"assign .* \* ", core.top.read_text())
    assert sum(count for _, _, count in core.manifest["multipliers"]) == len(products)


def test_the_bits_that_vary_in_a_rom_are_counted(core):
    roms = [memory for memory in core.manifest["memories"] if not memory["writable"]]
    assert any(rom["varying_bits"] < rom["width"] for rom in roms)
    for rom in roms:
        words = [int(word, 16) for word in (core.directory / rom["file"]).read_text().split()]
        varying = [len({word >> bit & 1 for word in words}) == 2 for bit in range(rom["width"])]
        assert (rom["depth"], rom["varying_bits"]) == (len(words), sum(varying))


def test_kernel_values_are_read_with_its_step_and_offset():
    fixed, X = random_machine("Sigmoid", "value", {"bits": 12})
    model, source = describe(fixed, output="kernel")["model"], fixed.source
    read = model["kernel_offset"] + model["kernel_step"] * fixed.kernel_values(X[:12])
    assert abs(model["kernel_offset"]) > 0.1
    np.testing.assert_allclose(read, source.kernel(source.scaling(X[:12]), source.support), atol=0.01)


@pytest.mark.parametrize(("readout", "bits"), [("sign", 1), ("argmax", 2), ("votes", 2)])
def test_the_class_field_is_as_wide_as_the_last_class(readout, bits):
    fixed, _ = random_machine("Linear", readout, {})
    assert describe(fixed)["output"]["fields"][-1]["bits"] == bits


def keys_of(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_of, value.values()))
    return set().union(*map(keys_of, value)) if isinstance(value, list) else set()


@pytest.mark.parametrize(
    "options",
    [{"reloadable": True}, {"architecture": "unrolled"}, {"memory": "external", "target": "ecp5-25k"}],
)
def test_the_manual_names_every_key(options):
    manifest, docs = (
        describe(random_machine("Gaussian", "sign", {})[0], **options),
        Path(__file__).parents[3] / "docs",
    )
    for page, keys in (("rtl.md", set(manifest.pop("options"))), ("manifest.md", keys_of(manifest))):
        assert keys <= set(re.findall(r"`(\w+)`", (docs / page).read_text(encoding="utf-8")))

"""The host's code against the wrapper's Verilog, with Icarus in place of the cable."""

import io
import subprocess
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_iris

from kernsil.algorithms import FDKM, SVC, SVR
from kernsil.rtl import Host, describe, generate
from kernsil.rtl.export.board import board_files
from kernsil.rtl.shell import uart
from kernsil.rtl.targets.boards import BAUD, BOARDS
from kernsil.silicon import quantize

X, Y = (part[::10] for part in load_iris(return_X_y=True))
DIVISOR = 8

# On stdin, 0 sends a byte, 1 waits for one, 2 waits some bit times. The host's bits are 2 % too long.
CABLE = f"""
module cable;
  localparam BIT = {DIVISOR * 102};
  reg clk = 0, rx = 1;
  wire tx;
  always #50 clk = !clk;
  kernsil_core_uart board (.clk(clk), .rx(rx), .tx(tx));
  reg [8:0] frames[0:4095];
  integer command, value, i, j, head = 0, tail = 0;
  always @(negedge tx) begin
    #(BIT / 2);
    for (j = 0; j < 9; j = j + 1) #BIT frames[tail][j] = tx;
    tail = tail + 1;
  end
  initial begin
    #30000;
    while ($fscanf(32'h8000_0000, "%d %d", command, value) == 2)
      if (command == 0) for (i = 0; i < 10; i = i + 1) begin rx = (512 + 2 * value) >> i; #BIT; end
      else if (command == 2) #(value * BIT);
      else begin
        for (i = 0; i < 400 && head == tail; i = i + 1) #BIT;
        if (head == tail) $display(-1); else begin $display(frames[head] - 256); head = head + 1; end
        $fflush;
      end
    $finish;
  end
endmodule
"""


class Cable:
    def __init__(self, process):
        self.process = process

    def command(self, *numbers):
        print(*numbers, file=self.process.stdin, flush=True)

    def write(self, data):
        for byte in data:
            self.command(0, byte)

    def read(self, size):
        data = bytearray()
        for _ in range(size):
            self.command(1, 0)
            if (byte := int(self.process.stdout.readline())) < 0:
                break
            data.append(byte)
        return bytes(data)


@pytest.fixture
def connect(tmp_path, need, monkeypatch):
    need("iverilog")
    monkeypatch.setattr(uart, "PAUSE_BITS", 100)

    @contextmanager
    def connected(fixed, **options):
        manifest = generate(fixed, tmp_path, **options).manifest
        inputs = {"s_axis_tdata": manifest["input"]["tdata_bits"], "s_axis_tvalid": 1, "s_axis_tlast": 1}
        inputs |= {"m_axis_tready": 1} | ({"s_axis_tuser": 1} if manifest["input"]["tuser"] else {})
        outputs = dict.fromkeys(["s_axis_tready", "m_axis_tvalid", "m_axis_tlast", "m_axis_tuser"], 1)
        ports = uart.PortWidths(inputs, outputs | {"m_axis_tdata": manifest["output"]["tdata_bits"]})
        board = replace(BOARDS["icebreaker"], clock_mhz=DIVISOR * BAUD / 1e6)
        for file, text in (board_files(manifest, ports, board) | {"cable.v": CABLE}).items():
            (tmp_path / file).write_text(text)
        sources = ["cable.v", "kernsil_core_uart.v", "kernsil_core.v"]
        subprocess.run(["iverilog", "-g2012", "-o", "cable", *sources], cwd=tmp_path, check=True)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(["vvp", "-n", "cable"], cwd=tmp_path, **pipes) as process:
            cable = Cable(process)
            yield Host(tmp_path, cable), cable

    return connected


def test_labels_and_scores_come_back_and_a_broken_request_is_dropped(connect):
    fixed = quantize(SVC().fit(X, np.array(["a", "b", "c"])[Y]), X)
    with connect(fixed) as (host, cable):
        np.testing.assert_array_equal(host.run(X[:2])["scores"], fixed.scores(X[:2]))
        cable.write(b"\0\xff\xff")
        cable.command(2, 110)
        assert host.predict(X[::6]).tolist() == fixed.predict(X[::6]).tolist() == ["a", "b", "c"]
        assert cable.read(1) == b""


def test_codes_of_two_bytes_and_values(connect):
    fixed = quantize(SVR().fit(X[:, :1], X[:, 2]), X[:, :1], bits=12)
    with connect(fixed) as (host, _):
        np.testing.assert_array_equal(host.predict(X[::4, :1]), fixed.predict(X[::4, :1]))


def test_kernel_values_of_several_channels(connect):
    fixed = quantize(SVC().fit(X, Y), X)
    with connect(fixed, lanes=16, output="kernel") as (host, _):
        np.testing.assert_array_equal(host.run(X[:2])["kernel_values"], fixed.kernel_values(X[:2]))
        with pytest.raises(ValueError, match="gives kernel values"):
            host.predict(X[:1])


def test_sequences_start_where_the_host_says(connect):
    fixed, frames = quantize(FDKM().fit(X, Y > 0), X), X[[0, 14, 4, 4]]
    expected = fixed.probabilities_of(fixed.scores(frames), [2, 2])
    assert (expected != fixed.probabilities_of(fixed.scores(frames))).any()
    with connect(fixed, output="decision") as (host, _):
        np.testing.assert_array_equal(host.run(frames, lengths=[2, 2])["probabilities"], expected)


def test_a_silent_board_is_reported(tmp_path):
    generate(quantize(SVC().fit(X, Y), X), tmp_path)
    with pytest.raises(TimeoutError, match=r"sent 0 of \d+ bytes for row 0"):
        Host(tmp_path, io.BytesIO()).predict(X)


@pytest.mark.parametrize("options", [{"architecture": "unrolled"}, {"features_per_beat": 3}])
def test_wide_streams(connect, options):
    fixed = quantize(SVC().fit(X, Y), X, bits=5)
    with connect(fixed, **options) as (host, _):
        found = host.run(X[::7])
    np.testing.assert_array_equal(found["scores"], fixed.scores(X[::7]))
    np.testing.assert_array_equal(found["class"][:, 0], fixed.predict(X[::7]))


def test_the_boards_pins_are_held_where_they_must_be():
    assert "set_io -pullup yes rx 6\n" in BOARDS["icebreaker"].constraints()[1]
    manifest = describe(quantize(SVC().fit(X, Y), X))
    inputs = {"s_axis_tdata": 8, "s_axis_tvalid": 1, "s_axis_tlast": 1, "m_axis_tready": 1}
    ports = uart.PortWidths(inputs, {"s_axis_tready": 1, "m_axis_tvalid": 1, "m_axis_tdata": 64})
    files = board_files(manifest, ports, BOARDS["ulx3s"])
    assert 'LOCATE COMP "wifi_gpio0" SITE "L2";' in files["kernsil_core_uart.lpf"]
    assert "assign wifi_gpio0 = 1'h1;" in files["kernsil_core_uart.v"]

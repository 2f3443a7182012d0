"""Development boards: the chip, the clock and the pins of the serial line."""

from dataclasses import dataclass

from .devices import ECP5, TARGETS, Target

BAUD = 115_200


@dataclass(frozen=True)
class Board:
    name: str
    target: Target
    clock_mhz: float
    pins: dict[str, str]
    held_high: tuple[str, ...] = ()
    """Those of the pins that the design must drive high."""

    @property
    def divisor(self) -> int:
        """Clock cycles a bit on the serial line."""
        return round(self.clock_mhz * 1e6 / BAUD)

    def constraints(self) -> tuple[str, str]:
        """The suffix and the text of the pin constraints."""
        if self.target.family is not ECP5:
            pulls = {"rx": "-pullup yes "}  # the line floats while no host drives it
            return "pcf", "".join(
                f"set_io {pulls.get(port, '')}{port} {pin}\n" for port, pin in self.pins.items()
            )
        sites = [
            f'LOCATE COMP "{port}" SITE "{pin}";\nIOBUF PORT "{port}" IO_TYPE=LVCMOS33;\n'
            for port, pin in self.pins.items()
        ]
        return "lpf", "".join(sites) + f'FREQUENCY PORT "clk" {self.clock_mhz:g} MHZ;\n'


BOARDS = {
    board.name: board
    for board in (
        Board("icebreaker", TARGETS["ice40-up5k"], 12, {"clk": "35", "rx": "6", "tx": "9"}),
        # Unless wifi_gpio0 is high, the ULX3S's ESP32 can take over and reconfigure the FPGA.
        Board(
            "ulx3s",
            TARGETS["ecp5-85k"],
            25,
            {"clk": "G2", "rx": "M1", "tx": "L4", "wifi_gpio0": "L2"},
            ("wifi_gpio0",),
        ),
    )
}


def find_board(name: str) -> Board:
    if name not in BOARDS:
        raise ValueError(f"there is no board {name!r}: choose from {', '.join(BOARDS)}")
    return BOARDS[name]

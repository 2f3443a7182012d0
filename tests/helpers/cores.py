"""Running the testbench of a generated folder as a user would, without kernsil."""

import subprocess


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def icarus(folder, *plusargs, name="kernsil_core", standard="2005"):
    """The lines that the folder's own testbench prints."""
    run(folder, "iverilog", f"-g{standard}", "-o", "tb", f"{name}_tb.v", f"{name}.v")
    return run(folder, "vvp", "-n", "tb", *plusargs).splitlines()


def packets(lines, bits):
    """The signed values of each packet, from the lines of a run with +trace."""
    found = [[]]
    for line in lines:
        if line.startswith("beat"):
            beat = int(line.split()[2], 16)
            found[-1].append((beat + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1))
            if beat >> bits & 1:
                found.append([])
    return found[:-1]

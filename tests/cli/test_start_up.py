"""Small files must not wait for the libraries that take longest to load."""

import subprocess
import sys

DEMO = "baskets.csv --features features.csv"
SCRIPT = """
import sys
from tfhnn.cli import main

for line in sys.argv[2:]:
    assert main(line.split()) == 0
    assert not (loaded := {*sys.argv[1].split()} & {*sys.modules}), (line, loaded)
"""


def test_commands_on_a_small_file_load_no_compiler_and_no_large_library(tmp_path):
    lines = [
        "demo .",
        f"classify {DEMO} --labels labels.csv --save model --coverage 0.9 --report out.html",
        f"predict model {DEMO}",
        "explain model product-001",
        f"propagate {DEMO} --hops 64",
        "info model",
        f"link propose {DEMO} --save links",
        "link score links baskets.csv",
        "link evaluate baskets.csv",
    ]
    command = [sys.executable, "-c", SCRIPT, "numba sklearn torch pandas", *lines]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

"""Help is instant, and the everyday commands need no optional extra."""

import subprocess
import sys

DEMO = "baskets.csv --features features.csv"
EXTRAS = "dask hypernetx openpyxl pandas pyarrow torch torch_geometric xgi zarr"
WITHOUT = """
import sys
from importlib.machinery import PathFinder


class Without(PathFinder):
    @classmethod
    def find_spec(cls, name, *where):
        return None if name in sys.argv[1].split() else super().find_spec(name, *where)


sys.meta_path[sys.meta_path.index(PathFinder)] = Without
from tfhnn.cli import main

for line in sys.argv[2:]:
    assert main(line.split()) == 0, line
assert not {*sys.argv[1].split()} & {*sys.modules}
"""


def test_help_loads_no_numerical_library():
    code = (
        "import atexit, sys; from tfhnn.cli import main;"
        "atexit.register(lambda: print('numpy' in sys.modules)); main(['--help'])"
    )
    shown = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "classify" in shown and shown.endswith("\nFalse\n")


def test_commands_need_no_optional_extra(tmp_path):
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
    command = [sys.executable, "-c", WITHOUT, EXTRAS, *lines]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

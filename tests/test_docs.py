"""Run the examples in the README and the guides, each page in a folder of its own."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tfhnn.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS = {"classify": ["torch"], "scale": ["dask", "zarr", "torch"]}
# These pages' commands take from minutes to hours.
MEASUREMENTS = {"accuracy", "performance", "reproduction"}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if p.stem not in MEASUREMENTS], ids=lambda p: p.stem
)
@pytest.mark.filterwarnings("ignore::tfhnn.DataWarning")
def test_examples_run(page, tmp_path, monkeypatch):
    for module in NEEDS.get(page.stem, []):
        pytest.importorskip(module)
    monkeypatch.chdir(tmp_path)
    assert main(["demo", "."]) == 0
    names = {}
    for language, code in re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", page.read_text("utf-8")):
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            if program == "tfhnn":
                assert main(arguments) == 0, line
            elif program in ("echo", "printf", "head"):
                subprocess.run(line, shell=True, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]

"""Commands among the pipes, redirections and terminals of a real shell."""

import os
import subprocess
import sys

import numpy as np
import pytest
from cures import flags

import tfhnn
from tfhnn.cli import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs bash and /dev/full")

DATA = "baskets.csv --labels labels.csv"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo", "."]) == 0
    capsys.readouterr()
    return tmp_path


def shell(script):
    prelude = f'set -e; tfhnn() {{ "{sys.executable}" -m tfhnn "$@"; }}; '
    done = subprocess.run(["bash", "-c", prelude + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize(
    "ending", ["2>&1 | true", "2>&-", "2>/dev/full", "--report /dev/stdout | true"]
)
def test_files_are_written_though_nobody_reads_the_messages(folder, ending):
    shell(f"tfhnn classify {DATA} -o out.csv --save m {ending}")
    assert len((folder / "out.csv").read_text().splitlines()) == 241
    assert tfhnn.load("m").classes_.tolist() == ["bakery", "garden", "toys"]


@pytest.mark.parametrize("target", ["/dev/stdout >>", "/dev/fd/3 3>>"])
def test_output_is_appended_where_the_shell_appends(folder, target):
    shell(f"echo earlier > all.csv; tfhnn classify {DATA} -o {target} all.csv")
    lines = (folder / "all.csv").read_text().splitlines()
    assert (lines[:2], len(lines)) == (["earlier", "node,label,probability"], 242)


def test_any_input_may_be_a_pipe(folder):
    hg = tfhnn.Hypergraph([[0, 1], [2, 3]])
    tfhnn.write_hypergraph(hg, "a.json", labels={0: "u", 2: "v"})
    np.save("X.npy", np.eye(4))
    done = shell(
        "tfhnn classify <(cat a.json) --save m; tfhnn predict <(cat m); "
        "tfhnn propagate <(cat a.json) --features <(cat X.npy) --hops 0"
    )
    lines = done.stdout.splitlines()
    assert [line[:3] for line in lines[1:5]] == ["0,u", "1,u", "2,v", "3,v"]
    assert (lines[5:10], lines[11]) == (lines[:5], "0,1.0,0.0,0.0,0.0")
    assert "Read /dev/fd/" in done.stderr


@pytest.mark.parametrize("name", ["out.parquet", "out.csv", "out.json.gz"])
def test_a_full_disk_is_one_error_under_the_files_own_name(folder, name):
    (folder / name).write_text("earlier")
    done = shell(f"trap '' XFSZ; ulimit -f 1; ! tfhnn classify {DATA} -o {name}")
    assert done.stderr.splitlines()[-1] == f"tfhnn: error: {name}: File too large"
    assert (folder / name).read_text() == "earlier" and not list(folder.glob(".tfhnn*"))


@pytest.mark.parametrize("option", ["-o /proc/out.csv", "--save /proc/m"])
def test_a_folder_that_cannot_be_written_is_found_before_any_work(capsys, option):
    assert main(f"classify {DATA} {option}".split()) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert f"cannot write {option.split()[1]}" in message


def test_ids_and_labels_cannot_command_the_terminal():
    hostile = "\x1b[2Jx\x07"
    hg = tfhnn.Hypergraph({hostile: ["a", f"b{hostile}"], "g": ["c", "d"]})
    tfhnn.NodeClassifier().fit(hg, None, {f"b{hostile}": hostile, "c": "v"}).save("m")
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "tfhnn", "explain", "m", "a"]
    subprocess.run(command, stdout=terminal, stderr=terminal, check=True)
    shown = os.read(screen, 10_000)
    assert shown.count(rb"\x1b[2Jx\x07") == 3 and b"\x1b" not in shown
    assert hostile in shell("tfhnn explain m a").stdout  # another program gets the ids as they are


def test_each_file_is_accounted_for_and_info_shows_the_first_groups(capsys):
    assert main(f"info {DATA} --features features.csv".split()) == 0
    out, messages = capsys.readouterr()
    assert [line.split()[1] for line in messages.splitlines()] == [
        *DATA.split()[::2],
        "features.csv",
    ]
    assert all(line.endswith("no rows left out.") for line in messages.splitlines())
    assert f"'basket-2': {tfhnn.read_hypergraph('baskets.csv').hyperedges[1][0]!r}" in out


@pytest.mark.parametrize("option", ["--labels x.csv", "--seed 1 --seed 2", "-o a -o b"])
def test_a_second_value_is_never_dropped(capsys, option):
    with pytest.raises(SystemExit):
        main(f"classify {DATA} {option}".split())
    assert "takes one value" in capsys.readouterr().err


PAIRS = "order,item\n" + "".join(f"{i},n{i}\n{i},n{i + 1}\n" for i in range(30))
LABELS = "node,label\n" + "".join(f"n{i},{'ab'[i % 2]}\n" for i in range(30))


@pytest.mark.parametrize(
    ("groups", "labels"),
    [
        (PAIRS.replace("order,item", "Till no,What's sold"), LABELS),
        (PAIRS.removeprefix("order,item\n"), LABELS),
        (
            PAIRS.replace("\n", ",-1\n").replace("item,-1", "item,weight").replace("n1,-", "n1,"),
            LABELS,
        ),
        (PAIRS, LABELS.replace(",a", ",-", 3)),
        (PAIRS, LABELS.replace(",a", ",A", 3)),
        (PAIRS, LABELS.replace(",a", ",c|d", 3)),
        (PAIRS, "node,label\n" + "".join(f"n{i},{i}.5\n" for i in range(30))),
        (PAIRS, LABELS.replace("label", "one,two").replace(",a", ",a,x").replace(",b", ",b,y")),
    ],
)
def test_the_cures_work_as_printed(folder, capsys, groups, labels):
    (folder / "g.csv").write_text(groups)
    (folder / "y.csv").write_text(labels)
    command = ["classify", "g.csv", "--labels", "y.csv"]
    assert main(command) == 1
    cures = flags(capsys.readouterr().err)
    working = [main(command + cure) == 0 for cure in cures]
    assert working and (all(working) or ("weight" in groups and working[-1]))


def test_a_cure_names_the_option_for_the_file_that_needs_it(folder, capsys):
    book = pytest.importorskip("openpyxl").Workbook()
    for sheet in (book.active, book.create_sheet("June list")):
        for row in (["node", "label"], ["product-001", "a"], ["product-002", "b"]):
            sheet.append(row)
    book.save("y.xlsx")
    assert main(command := ["info", "baskets.csv", "--labels", "y.xlsx"]) == 1
    cure = flags(capsys.readouterr().err)[1]
    assert cure == ["--labels-sheet", "June list"] and main(command + cure) == 0


def test_a_file_with_no_rows_is_blamed_and_not_the_labels(folder, capsys):
    for header in ("group,node", "basket,item"):
        (folder / "g.csv").write_text(f"{header}\n")
        assert main(["classify", "g.csv", "--labels", "labels.csv"]) == 1
        assert "g.csv: it has no rows" in capsys.readouterr().err


def test_predict_keeps_the_categories_that_were_named(folder, capsys):
    assert main(f"classify {DATA} --features features.csv --save m -o before.csv".split()) == 0
    header, *rows = (folder / "features.csv").read_text().split()
    rows = [f"{row},{i or 'none yet'}" for i, row in enumerate(rows)]
    (folder / "more.csv").write_text("\n".join([f"{header},shelf", *rows]))
    assert (
        main(
            command := ["predict", "m", "baskets.csv", "--features", "more.csv", "-o", "after.csv"]
        )
        == 1
    )
    assert main(command + flags(capsys.readouterr().err)[0]) == 0
    assert (folder / "after.csv").read_text() == (folder / "before.csv").read_text()

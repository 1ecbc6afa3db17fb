import gzip
import zipfile

import pytest

from tfhnn import InputError, read_features, read_hypergraph
from tfhnn.io.formats import files


def test_a_huge_file_is_refused_unread(saved):
    path = saved("")
    with path.open("r+b") as file:
        file.truncate(files.MAX_BYTES + 1)  # a sparse file, which takes no room
    with pytest.raises(InputError, match="limit of 4,096 MiB"):
        read_hypergraph(path)


def test_a_small_file_cannot_unpack_to_a_huge_one(saved, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="limit of"):
        read_hypergraph(saved(gzip.compress(bytes(10**7)) * 20))
    monkeypatch.setattr(files, "ALWAYS_UNPACKED", 1000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet", bytes(10**7))
    with pytest.raises(InputError, match="limit of"):
        read_hypergraph(tmp_path / "a.xlsx")


def test_a_stray_cell_far_away(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="reaches cell XFD1048576"):
        read_hypergraph(tmp_path / "a.xlsx")


def test_a_workbook_with_bytes_missing(workbook, saved):
    whole = workbook(data=[["group", "node"], [1, "a"]]).read_bytes()
    with pytest.raises(InputError, match="cannot open it as a workbook"):
        read_hypergraph(saved(whole[:100] + whole[105:], "a.xlsx"))


def test_nesting(saved):
    with pytest.raises(InputError, match="nested too deeply"):
        read_hypergraph(saved("[" * 1_000_000, "a.json"))
    attrs = '{"a":' * 40 + "1" + "}" * 40
    text = f'{{"incidences": [], "nodes": [{{"node": 1, "attrs": {attrs}}}]}}'
    with pytest.raises(InputError, match="limit of 32 levels"):
        read_features(saved(text, "a.json"))


def test_too_many_columns(saved):
    with pytest.raises(InputError, match="limit of 100,000 columns"):
        read_features(saved("id" + ",x" * 100_000 + "\n"), separator=",")


def test_one_huge_group_is_no_table(saved):
    members = [f"member-{i}" for i in range(50_000)]
    hg = read_hypergraph(saved(",".join(members) + "\nmember-1,x\n" * 3))
    assert hg.sizes.tolist() == [50_000, 2, 2, 2]
    hg = read_hypergraph(saved(f"group,members\ng,{';'.join(members)}\nh,x\n"))
    assert hg.sizes.tolist() == [50_000, 1]


def test_a_cell_that_is_only_formatted_and_a_hidden_sheet_do_not_count(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("lookup"), book.create_sheet("old")):
        for row in (["order", "item"], [1, sheet.title], [1, "b"]):
            sheet.append(row)
    book.active["DZ1048576"].font = openpyxl.styles.Font(bold=True)
    book["lookup"].sheet_state, book["old"].sheet_state = "veryHidden", "hidden"
    book.save(tmp_path / "a.xlsx")
    assert read_hypergraph(tmp_path / "a.xlsx").nodes == ("Sheet", "b")
    assert read_hypergraph(tmp_path / "a.xlsx", sheet="old").nodes == ("old", "b")


@pytest.mark.parametrize("name", ["a.hgr", "a.mtx"])
def test_a_declared_size_is_checked_before_it_is_believed(saved, name):
    banner = "%%MatrixMarket matrix coordinate pattern general\n"
    text = f"1 {10**13}\n1 2\n" if name == "a.hgr" else f"{banner}{10**13} 1 1\n1 1\n"
    with pytest.raises(InputError, match="of memory"):
        read_hypergraph(saved(text, name))

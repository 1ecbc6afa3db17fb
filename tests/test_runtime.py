"""Forks, threads, caches, containers and links."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from textwrap import indent
from threading import Barrier
from types import SimpleNamespace

import numpy as np
import pytest

import tfhnn
from tfhnn import Hypergraph, InputError, thresholds
from tfhnn._runtime import memory
from tfhnn.features import matrices
from tfhnn.stacking.boosting import Boosting

FORKING = """
import os, signal, sys
import polars as pl

table = pl.DataFrame({"order": [1, 1], "item": ["a", "b"]})
if sys.argv[1] == "used":
    pl.read_csv(b"a\\n1\\n")
if os.fork() == 0:
    signal.alarm(30)
    import tfhnn

    hg = tfhnn.Hypergraph([["a", "b"]])
    for job in (lambda: tfhnn.read_hypergraph(table), lambda: tfhnn.propagate(hg, table)):
        try:
            print(type(job()).__name__, flush=True)
        except tfhnn.TFHNNError as error:
            print("spawn" in str(error), flush=True)
    os._exit(0)
os.wait()
"""
REFITTING = """
import os, runpy, signal, sys
import numpy as np

fit = runpy.run_path(sys.argv[1])[sys.argv[2]]
expected = fit(0)
if os.fork() == 0:
    signal.alarm(120)  # a child that hangs must not outlive the test
    print(np.array_equal(fit(0), expected), flush=True)
    os._exit(0)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
KERNEL = """
from tfhnn._runtime.jit import kernel

@kernel
def double(x):
    return 2 * x

print(double(21))
"""


def python(*arguments, **environment):
    return subprocess.check_output(
        [sys.executable, *arguments], env=os.environ | environment, text=True
    )


def fit_nodes(seed):
    """The probabilities for an XOR of two columns, which takes the boosted trees."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(3000, 6))
    y = (X[:, 0] > 0) ^ (X[:, 1] > 0)
    hg = Hypergraph(rng.integers(3000, size=(1500, 3)).tolist(), nodes=range(3000))
    model = tfhnn.NodeClassifier().fit(hg, X, dict(enumerate(y[:2500].tolist())))
    assert any(isinstance(base.learners[0], Boosting) for base in model.pipeline_.own.models)
    assert np.mean(model.predict()[2500:] == y[2500:]) > 0.95
    return model.predict_proba()


def fit_links(seed):
    """The scores of some groups. This model always uses trees."""
    data = tfhnn.datasets.make_communities(300, 500, seed=seed)
    model = tfhnn.LinkPredictor().fit(data.hypergraph, data.features)
    assert model.scorer_.trees.gains.any()
    return model.score_hyperedges(np.arange(300).reshape(-1, 3).tolist())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("fit", [fit_nodes, fit_links])
def test_a_forked_child_fits_as_its_parent_did(fit):
    threads = {"OMP_NUM_THREADS": "2", "NUMBA_NUM_THREADS": "2"}  # one alone could never hang
    assert python("-c", REFITTING, __file__, fit.__name__, **threads) == "True\n"


@pytest.mark.parametrize(
    "fits", [(fit_nodes, fit_nodes), (fit_links, fit_links), (fit_nodes, fit_links)]
)
def test_two_fits_at_once_equal_one_after_the_other(fits):
    both_ready = Barrier(2)

    def together(fit, seed):
        both_ready.wait()
        return fit(seed)

    with ThreadPoolExecutor(2) as pool:
        at_once = list(pool.map(together, fits, range(2)))
    for seed, fit in enumerate(fits):
        np.testing.assert_array_equal(at_once[seed], fit(seed))


@pytest.mark.parametrize("fit", [fit_nodes, fit_links])
def test_a_missing_openmp_library_gets_its_cure(monkeypatch, fit):
    def find_spec(name, *_):
        if name == "lightgbm":
            raise OSError("libgomp.so.1: cannot open shared object file: No such file or directory")

    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monkeypatch.setattr(sys, "meta_path", [SimpleNamespace(find_spec=find_spec), *sys.meta_path])
    with pytest.raises(
        tfhnn.TFHNNError, match=r"libgomp\.so\.1.*`apt-get install libgomp1`"
    ) as caught:
        fit(0)
    assert "\n" not in str(caught.value)


def test_a_first_compile_says_so_once_and_a_later_run_is_silent(tmp_path):
    (script := tmp_path / "kernel.py").write_text(
        "import sys\nfrom tfhnn.cli.messages import telling\n"
        "sys.stderr = sys.stdout\nwith telling():" + indent(f"{KERNEL}print(double(0.5))\n", "    ")
    )
    first, later = (python(script, NUMBA_CACHE_DIR=str(tmp_path / "cache")) for _ in range(2))
    notice, *results = first.splitlines()
    assert notice.startswith("Compiling")
    assert results == later.splitlines() == ["42", "1.0"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_tables_in_a_forked_child_work_or_fail_at_once():
    script = FORKING.replace(
        "propagate(hg, table)", "propagate(hg, table.rename({'item': 'node'}))"
    )
    assert python("-c", script, "unused").split() == ["Hypergraph", "ndarray"]
    assert python("-c", script, "used").split() == ["True", "True"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_damaged_or_full_cache_only_costs_the_compiling(tmp_path):
    (script := tmp_path / "kernel.py").write_text(KERNEL)
    assert python(script, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == "42\n"
    for pattern in ("*.nbc", "*.nbi"):
        (cached,) = (tmp_path / "cache").rglob(pattern)
        cached.write_bytes(b"")
        assert python(script, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == "42\n"
        assert cached.stat().st_size
    script.write_text(
        f"import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))\n{KERNEL}"
    )
    assert python("-B", script, NUMBA_CACHE_DIR=str(tmp_path / "full")) == "42\n"


@pytest.mark.parametrize(
    ("listing", "files"),
    [
        (
            "0::/pod/job",
            {"pod/memory.max": 900, "pod/memory.current": 500, "pod/job/memory.max": "max"},
        ),
        (
            "4:memory:/unseen",
            {"memory/memory.limit_in_bytes": 900, "memory/memory.usage_in_bytes": 500},
        ),
    ],
)
def test_a_containers_limit_counts(tmp_path, monkeypatch, listing, files):
    stat = {
        f"{next(iter(files)).split('/')[0]}/memory.stat": "inactive_file 70\ntotal_inactive_file 70"
    }
    for name, text in (files | stat | {"self/cgroup": listing}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "PROC", tmp_path)
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    assert memory.available() == 470


def test_a_fit_with_many_classes_is_refused_where_it_would_not_fit(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 2 * 10**9)  # it was measured to take 2.2 GB
    hg = Hypergraph([[i, i + 1] for i in range(11_999)])
    with pytest.raises(InputError, match="Merge the rare classes"):
        tfhnn.NodeClassifier().fit(hg, None, {i: i % 3700 for i in range(10_000)})


@pytest.mark.parametrize("suffix", [".npy", ".zarr"])
def test_a_symbolic_link_is_written_through(tmp_path, suffix):
    load = pytest.importorskip("zarr").open_array if suffix == ".zarr" else np.load
    hg, link, target = Hypergraph([[0, 1]]), tmp_path / f"link{suffix}", tmp_path / f"real{suffix}"
    link.symlink_to(target)
    for value in (1.0, 2.0):  # the target is new, and then it is there
        tfhnn.propagate(hg, np.full((2, 1), value), out=link)
        assert link.is_symlink() and np.allclose(load(target)[:], value)


def test_scratch_files_have_no_name_that_would_need_deleting(tmp_path, monkeypatch):
    monkeypatch.setattr(thresholds, "IN_MEMORY_CELLS", 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with matrices.propagated(Hypergraph([[0, 1]]), np.ones((2, 3)), 2, 0.3) as Z:
        assert isinstance(Z, np.memmap) and np.allclose(Z, 1)
    assert not list(tmp_path.iterdir())

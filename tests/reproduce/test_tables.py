from tfhnn.reproduce.catalogue import EXPERIMENTS
from tfhnn.reproduce.results import Results
from tfhnn.reproduce.tables import markdown


def record(model, dataset, seed, test, seconds):
    names = {"task": "nodes", "model": model, "dataset": dataset, "seed": seed}
    return names | {"test": test, "wall_to_best": seconds, "wall_whole": 2 * seconds}


def test_tables_worked_by_hand():
    records = [
        record("hds-ode", "cora-ca", 0, 80.0, 6.0),
        record("hds-ode", "cora-ca", 1, 82.0, 100.0),
        record("tfhnn", "cora-ca", 0, 85.0, 2.0),
        record("tfhnn", "house", 0, 70.0, 0.123),
    ]
    lines = markdown(Results(EXPERIMENTS["nodes"], records, "wall")).splitlines()
    assert "| Model | Cora-CA | House † |" in lines
    assert "| HDS-ode | 81.0 ± 1.4, n=2 (85.6) | not run (71.6) |" in lines
    assert "| TF-HNN | 2 / 4 | 0.12 / 0.25 |" in lines
    # Only seed 0 has a TF-HNN run to divide by. The paper has 2.05 / 0.22 and 5.05 / 1.01.
    assert "| HDS-ode | 3 (9.3) | not run (5) |" in lines
    assert lines[-1] == "† The features are one-hot labels plus Gaussian noise."

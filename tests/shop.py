"""Made-up orders whose risk lies in who placed them."""

import numpy as np
import pandas as pd

from tfhnn.tables.messages import describe

START = pd.Timestamp("2024-01-01")
DAY = pd.Timedelta(days=1)


def orders(n=1500, seed=0, customers=60):
    """Dated by the day, so that many rows share a time."""
    rng = np.random.default_rng(seed)
    customer, device = rng.integers(customers, size=n), rng.integers(25, size=n)
    rows = pd.DataFrame(
        {
            "customer": [f"c{i}" for i in customer],
            "device": device + 100,
            "amount": rng.lognormal(3, 1, n).round(2),
            "date": START + rng.integers(200, size=n) * DAY,
        }
    )
    risk = np.where(customer % 4 == 0, 0.8, 0.05)
    return rows, (rng.random(n) < risk).astype(int)


def payments(n=2000, seed=1, customers=60):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "customer": [f"c{i}" for i in rng.integers(customers, size=n)],
            "bank": rng.integers(8, size=n),
            "late": rng.exponential(5, n).round(1),
            "date": START + rng.integers(-50, 260, size=n) * DAY,
        }
    )


def unscaled(model, rows, related=None):
    """What new rows hear, by name, before it is scaled."""
    history = model._history(related)
    read = history.read(model._frame(rows))
    blocks = describe(history, read, read.times)
    return {
        name: v for block in blocks for name, v in zip(block.names, block.values.T, strict=True)
    }

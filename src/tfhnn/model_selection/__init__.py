"""Which labels each held-out prediction may see."""

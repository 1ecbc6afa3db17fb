"""The paper's experiments and its rival networks. Only `tfhnn reproduce` imports this."""

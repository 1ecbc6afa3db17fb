"""A file's bytes as cells, records or arrays, with nothing assumed about their meaning."""

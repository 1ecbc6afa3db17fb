"""The public data sets by name, and the settings published for each."""

CITATION = ("cora-ca", "dblp-ca", "citeseer")
CORNELL = {
    "congress": "congress-bills",
    "house": "house-committees",
    "senate": "senate-committees",
    "trivago": "trivago-clicks",
    "walmart": "walmart-trips",
    "mathoverflow": "mathoverflow-answers",
}
NAMES = (*CITATION, *CORNELL)

COLLECTIONS = {
    "rhg-10": "RHG_10",
    "rhg-3": "RHG_3",
    "imdb-dir-form": "IMDB_dir_form",
    "imdb-dir-genre": "IMDB_dir_genre",
    "steam-player": "stream_player",
}

_SETTING_NAMES = ("n_hops", "alpha", "n_layers", "hidden", "dropout", "learning_rate", "max_epochs")
# Table 13 of the paper, and DHG-Bench for the last two. The paper gives no epoch counts.
_SETTINGS = {
    "cora-ca": (2, 0.3, 3, 1024, 0.7, 1e-3, 60),
    "dblp-ca": (2, 0.15, 3, 1024, 0.7, 6e-4, 60),
    "citeseer": (8, 0.65, 3, 1024, 0.9, 1e-3, 60),
    "congress": (1, 0.05, 3, 1024, 0.8, 1e-4, 300),
    "house": (16, 0.7, 3, 128, 0.9, 5e-3, 300),
    "senate": (2, 0.6, 7, 512, 0.5, 5e-3, 200),
    "walmart": (2, 0.0, 3, 512, 0.7, 1e-2, 100),
    "trivago": (128, 0.0, 3, 64, 0.2, 4e-3, 1000),
}
PAPER_SETTINGS: dict[str, dict[str, float]] = {
    name: dict(zip(_SETTING_NAMES, values, strict=True)) for name, values in _SETTINGS.items()
}

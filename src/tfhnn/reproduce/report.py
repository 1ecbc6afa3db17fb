"""Writing a study's results as data, Markdown and plots."""

from tfhnn._runtime.atomic import replacing
from tfhnn.io.writers import write_table
from tfhnn.reproduce import plots, tables
from tfhnn.reproduce.catalogue import BASELINE, EXPERIMENTS
from tfhnn.reproduce.results import Results
from tfhnn.reproduce.settings import Settings
from tfhnn.reproduce.study import Run, Study

COLUMNS = (
    *Run._fields,
    *("test", "validation", "best_epoch", "n_epochs"),
    *("wall_to_best", "wall_whole", "processor_to_best", "processor_whole"),
    *("device", "precision", "threads"),
)


def write_report(study: Study, chosen: list[str], clock: str) -> str:
    """Write up every finished run of `study`, and return the Markdown."""
    records = list(study.finished())
    columns = {name: [record.get(name) for record in records] for name in COLUMNS}
    write_table(columns, study.folder / "results.csv")
    conditions = study.conditions() | study.changes
    stated = ", ".join(f"{name} {value}" for name, value in conditions.items())
    sections = [f"# Results\n\nRuns: {len(records)}. Conditions: {stated}.\n"]
    for name, experiment in EXPERIMENTS.items():
        # Two experiments share TF-HNN's runs, which alone do not make the other worth showing.
        begun = [r["dataset"] for r in records if name in chosen or _own_model(r, name)]
        results = Results(experiment, (r for r in records if r["dataset"] in begun), clock)
        if not results.models:
            continue
        sections.append(tables.markdown(results))
        if figure := plots.figure(results):
            with replacing(study.folder / f"{name}.png") as scratch:
                figure.savefig(scratch, format="png", dpi=100)
    text = "\n".join(sections)
    with replacing(study.folder / "results.md") as scratch:
        scratch.write_text(text, "utf-8")
    return text


def _own_model(record: Settings, name: str) -> bool:
    experiment, model = EXPERIMENTS[name], record["model"]
    return record["task"] == experiment.task and model in experiment.models and model != BASELINE

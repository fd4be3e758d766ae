"""A corrected study beside the one that it came from."""

from sufo_core.analyses.base import Analysis, unknown_patients
from sufo_core.analyses.items import Sheet
from sufo_core.config.models import MAJORITY
from sufo_core.review.before_after import OLD, before_after
from sufo_core.study.format import (
    BEFORE,
)
from sufo_core.study.reader import Study
from sufo_core.tasks import CLASSIFICATION


def sheet(study: Study) -> Sheet | None:
    table = before_after(study)
    if table.empty:
        return None
    rows: dict[tuple[str, str], list[str]] = {}
    change = "{before:.3f} → {after:.3f}: {outcome} ({ci_low:+.3f} to {ci_high:+.3f})"
    for row in table[table["model"] != MAJORITY].to_dict("records"):
        counts = "{test_reports}, {reviewed} reviewed, {relabelled} relabelled".format_map(row)
        cells = rows.setdefault((row["task"], row["model"]), [row["task"], row["model"], counts])
        cells.append(change.format_map(row))
    is_whole = (table["reviewed"] == table["test_reports"]).all()
    return Sheet(
        "Before and after the corrections",
        "Macro-F1 on the same test reports, with the paired 95% interval of the change. "
        + (
            "Every test report was reviewed, so the corrected labels are a fair test."
            if is_whole
            else "The corrected test labels flatter the models: not every test report was "
            "reviewed, and those that were are mostly ones where a model disagreed with the label."
        ),
        ["Task", "Model", "Test reports", f"Under the {OLD} labels", "Under the corrected labels"],
        list(rows.values()),
        table,
    )


ANALYSIS = Analysis(
    name="correction",
    title="Corrections",
    version=2,
    needs_runs=False,
    kinds=[CLASSIFICATION],
    tables=[before_after],
    charts=lambda study: filter(None, [sheet(study)]),
    caveats=lambda study: unknown_patients(study) if (study.folder / BEFORE).exists() else [],
)

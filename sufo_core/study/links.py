"""Finds the groups and copies of a format 1 study, which stored only what they follow from."""

import pandas as pd


def recover_links(reports: pd.DataFrame, labels: pd.DataFrame, patients: pd.Series) -> pd.DataFrame:
    """Columns copy_of and group by report id, from the stored input tables of those names.

    `patients` is by report id, and is empty where the study did not keep them.
    """
    from sufo_core.corpus.groups import link_reports  # Slow to import, and only these need it.

    ids = reports["report_id"]

    def in_order(by_id: pd.Series) -> pd.Series:
        return ids.map(by_id).astype("str").fillna("")

    by_task = [in_order(own.set_index("report_id")["label"]) for _, own in labels.groupby("task")]
    return link_reports(reports, ids, in_order(patients), by_task).set_axis(pd.Index(ids))

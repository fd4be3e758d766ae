"""Decides which reports must share a split: a patient's, and the copies of one text."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sufo_core.corpus.copies import components, near_copies, split_words

NOBODY = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "\\n")
# Many alike texts are copies if they are few enough to fit one split, or agree in their labels.
# Otherwise they are a template, filled in with different findings.
FEW_ALIKE, FEW_ALIKE_SHARE = 100, 0.1
AGREEING_SHARE, MOST_ALIKE_SHARE = 0.9, 1 / 3
# Copies may tie patients into a group of this many reports, or this share of them all.
GROUP_REPORTS, GROUP_SHARE = 20, 0.05
STOCK_WORDS = 30  # A shorter text that many patients share was not copied from one of them.


def link_reports(
    reports: pd.DataFrame, ids: pd.Series, patients: pd.Series, labels: Sequence[pd.Series] = ()
) -> pd.DataFrame:
    """Three columns on the index of `reports` (text, second, text_hash), each naming a first id.

    `alike` is shared by texts that are nearly the same, `copy_of` by those of them that are no
    template, and `group` by the reports that share a split. A blank patient links nothing.
    `patients` and each of `labels` are in the order of the reports.
    """
    copy_of, alike = _families(reports, labels)
    group = _groups(reports["text"], copy_of, patient_numbers(patients))
    order = ids.argsort().to_numpy()

    def named(numbers: np.ndarray) -> pd.Series:
        first = np.zeros(numbers.max() + 1, dtype=int)
        known, places = np.unique(numbers[order], return_index=True)
        first[known] = order[places]
        return pd.Series(ids.array[first[numbers]], reports.index)

    links = {"copy_of": named(copy_of), "group": named(group), "alike": named(alike)}
    return pd.DataFrame(links, dtype="str")


def patient_numbers(typed: pd.Series) -> np.ndarray:
    """A number for each row's patient, who is the same in any letter case or with leading zeros."""
    keys = typed.str.strip().str.lower().str.replace(r"^0*([0-9]+)(\.0)?$", r"\1", regex=True)
    return _numbered(keys, alone=keys.isin(NOBODY).to_numpy())


def shared_numbers(*keys: np.ndarray) -> np.ndarray:
    """Numbers the sets of rows that any of the keys, each (rows,) of integers, ties together."""
    rows = np.arange(len(keys[0]))
    firsts = (np.unique(key, return_index=True, return_inverse=True)[1:] for key in keys)
    return components(len(rows), np.hstack([[rows, first[own]] for first, own in firsts]))


def has_words(texts: pd.Series) -> np.ndarray:
    return np.asarray(
        pc.match_substring_regex(pa.array(texts, pa.large_string()), r"^[^\pL\pN]*[\pL\pN]")
    )


def _numbered(keys: pd.Series, alone: np.ndarray) -> np.ndarray:
    return np.where(alone, len(keys) + np.arange(len(keys)), pd.factorize(keys)[0])


def _families(reports: pd.DataFrame, labels: Sequence[pd.Series]) -> tuple[np.ndarray, np.ndarray]:
    """For each report, the number of its copies and that of the texts that are like it."""
    same = _numbered(reports["text_hash"], alone=~has_words(reports["text"]))
    if reports["second"].any():
        # Pairs often share one long text, and differ in just what they are about.
        return same, same
    # In the order of their hashes, so that sorting the table changes nothing.
    _, first, own = np.unique(reports["text_hash"].to_numpy("S16"), True, True)
    found = near_copies(reports["text"].iloc[first])
    is_blank = same >= len(same)
    sure, alike = (np.where(is_blank, same, kind[own]) for kind in (found.sure, found.possible))

    sizes = np.bincount(alike)[alike]
    agree = sizes <= MOST_ALIKE_SHARE * len(alike) if labels else np.zeros(len(alike), bool)
    for column in labels if (sure != alike).any() else ():
        cells = pd.DataFrame({"alike": alike, "label": column.to_numpy()}).query("label != ''")
        tally = cells.value_counts().groupby("alike")
        agree &= ~np.isin(alike, tally.size().index[tally.max() < AGREEING_SHARE * tally.sum()])
    are_copies = agree | (sizes <= min(FEW_ALIKE, FEW_ALIKE_SHARE * len(alike)))
    return np.where(are_copies, alike, alike.max() + 1 + sure), alike


def _groups(texts: pd.Series, copy_of: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """A patient is never parted. Copies are, where they would chain patients into a giant group."""
    group = shared_numbers(copy_of, patients)
    most = max(GROUP_REPORTS, GROUP_SHARE * len(group), 2 * np.bincount(patients).max())
    # Copies alone chain nobody, however many they are.
    is_chain = np.isin(group, group[(patients < len(group)) & (np.bincount(group)[group] > most)])
    if not is_chain.any():
        return group
    links = pd.DataFrame({"copy": copy_of, "patient": patients, "text": texts.to_numpy()})[is_chain]
    links = links[links.groupby("copy")["patient"].transform("nunique") > 1]
    links = links[split_words(links["text"]).value_lengths().to_numpy() >= STOCK_WORDS]
    # The copies that tie the fewest patients come first.
    ties = links.sort_values("text").groupby("copy", sort=False)["patient"].unique()
    leader, sizes = np.arange(patients.max() + 1), np.bincount(patients)
    for tied in sorted(ties, key=len):
        leaders = np.unique(_roots(leader, tied))
        # Patients with one report each are tied at any count, since nothing hangs on them.
        if sizes[leaders].sum() <= max(most, len(tied)):
            leader[leaders], sizes[leaders[0]] = leaders[0], sizes[leaders].sum()
    return np.where(is_chain, group.max() + 1 + _roots(leader, patients), group)


def _roots(leader: np.ndarray, members: np.ndarray) -> np.ndarray:
    while (leader[members] != members).any():
        members = leader[members]
    return members

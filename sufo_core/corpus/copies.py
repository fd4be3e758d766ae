"""Finds texts that are nearly the same, such as a report and its amended copy."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

RUN_WORDS = 4
# Only runs of words whose hash this divides are looked up, which are the same in every copy.
SAMPLING = 4
MIN_RUNS = 6  # sampled; shorter texts differ in meaning by a word
MIN_SHARE = 0.8  # of the longer text's runs, in both texts
# A run in more texts than this is a template's, which says nothing of who the patient is.
MAX_COPIES = 8
MIN_OWN_SHARE = 0.25  # of the longer text's runs: shared, and no template's
TEXTS_AT_ONCE = 2000
MIXER = np.uint64(0x9E3779B97F4A7C15)


def near_copies(texts: pd.Series) -> np.ndarray:
    """For each text, the position of the first that it is linked to by near copies."""
    family = np.arange(len(texts))
    starts = range(0, len(texts), TEXTS_AT_ONCE)
    runs = pd.concat(_sampled_runs(texts.iloc[at : at + TEXTS_AT_ONCE], at) for at in starts)
    owners, hashes = runs["text"].to_numpy(), runs["run"].to_numpy()
    edges = np.searchsorted(owners, np.arange(len(texts) + 1))
    sizes = np.diff(edges)

    codes = pd.factorize(hashes)[0]
    holders = np.bincount(codes)[codes]
    rare = runs[(holders > 1) & (holders <= MAX_COPIES) & (sizes[owners] >= MIN_RUNS)]
    # Only texts with enough such runs can be copies, which spares most of the pairing.
    enough = np.bincount(rare["text"], minlength=len(texts)) >= MIN_OWN_SHARE * sizes
    rare = rare[enough[rare["text"]]]
    pairs = rare.merge(rare, on="run").query("text_x < text_y").value_counts(["text_x", "text_y"])
    first, second = (pairs.index.get_level_values(side).to_numpy() for side in (0, 1))
    likely = pairs.to_numpy() >= MIN_OWN_SHARE * np.maximum(sizes[first], sizes[second])
    for pair in zip(first[likely], second[likely], strict=True):
        one, other = (hashes[edges[text] : edges[text + 1]] for text in pair)
        if len(np.intersect1d(one, other)) >= MIN_SHARE * max(len(one), len(other)):
            low, high = sorted(family[list(pair)])
            family[family == high] = low
    return family


def _sampled_runs(texts: pd.Series, offset: int) -> pd.DataFrame:
    """Rows (text, run), once each, in the order of the texts."""
    lists = pc.utf8_split_whitespace(pc.utf8_lower(pa.array(texts.tolist(), pa.large_string())))
    words = pc.dictionary_encode(lists.flatten())
    known = pd.util.hash_array(words.dictionary.to_numpy(zero_copy_only=False), categorize=False)
    hashes, owners = known[words.indices.to_numpy()], pc.list_parent_indices(lists).to_numpy()
    count = max(len(hashes) - RUN_WORDS + 1, 0)
    runs = np.zeros(count, dtype=np.uint64)
    for step in range(RUN_WORDS):
        runs = (runs + hashes[step : step + count]) * MIXER
    kept = (owners[:count] == owners[RUN_WORDS - 1 :]) & ((runs >> np.uint64(40)) % SAMPLING == 0)
    return pd.DataFrame(
        {"text": owners[:count][kept] + offset, "run": runs[kept]}
    ).drop_duplicates()

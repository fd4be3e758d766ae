"""Finds texts that are nearly the same, such as a report and its amended copy."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

RUN_WORDS = 4
# Only runs of words whose hash this divides are looked up, which are the same in every copy.
SAMPLING = 4
MIN_RUNS = 6  # sampled; shorter texts differ in meaning by a word
MIN_CHARACTERS = 50  # likewise, where each character counts as a word
MIN_SHARE = 0.8  # of the longer text's runs, in both texts
# A run in more texts than this may be a template's, which says nothing of who the patient is.
FEW_HOLDERS = 8
MIN_OWN_SHARE = 0.25  # of the longer text's runs: shared, and with few holders
MINHASH_BANDS = 8  # of two hashes each
TEXTS_AT_ONCE = 2000
MIXER = np.uint64(0x9E3779B97F4A7C15)
# In these scripts words are not set apart, so each character counts as one.
UNSPACED = r"[\x{0E00}-\x{109F}\x{1780}-\x{17FF}\x{3040}-\x{30FF}\x{3400}-\x{9FFF}]"


@dataclass(frozen=True)
class NearCopies:
    """For each text, a number that it shares with the texts that it is linked to. Shapes (n,)."""

    sure: np.ndarray  # by wording that few other texts have
    possible: np.ndarray  # also by wording that many have: many copies, or one template


def near_copies(texts: pd.Series) -> NearCopies:
    starts = range(0, len(texts), TEXTS_AT_ONCE)
    runs = pd.concat(_sampled_runs(texts.iloc[at : at + TEXTS_AT_ONCE], at) for at in starts)
    owners, hashes = runs["text"].to_numpy(), runs["run"].to_numpy()
    codes, distinct = pd.factorize(hashes)
    edges = np.searchsorted(owners, np.arange(len(texts) + 1))
    holds = csr_array((np.ones(len(codes), np.int32), codes, edges), (len(texts), len(distinct)))
    sizes = np.diff(edges)
    is_long = (sizes >= MIN_RUNS) & (texts.str.len().to_numpy() >= MIN_CHARACTERS)
    holders = np.bincount(codes)[codes] * is_long[owners]

    def of_texts_with(chosen: np.ndarray, share: float) -> np.ndarray:
        return np.asarray(np.bincount(owners[chosen], minlength=len(texts)) >= share * sizes)[
            owners
        ]

    # Only texts with enough shared runs can be copies, which spares most of the pairing.
    rare = (holders > 1) & (holders <= FEW_HOLDERS)
    few = _overlapping(holds, _pairs(runs[rare & of_texts_with(rare, MIN_OWN_SHARE)], sizes))
    common = of_texts_with(holders > FEW_HOLDERS, MIN_SHARE - MIN_OWN_SHARE)
    many = _overlapping(holds, _minhash_pairs(owners[common], hashes[common], sizes))
    return NearCopies(components(len(texts), few), components(len(texts), np.hstack([few, many])))


def components(count: int, pairs: np.ndarray) -> np.ndarray:
    """Numbers the connected components of `count` nodes. pairs: (2, edges). Returns (count,)."""
    graph = coo_array((np.ones(pairs.shape[1], bool), (pairs[0], pairs[1])), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def _pairs(runs: pd.DataFrame, sizes: np.ndarray) -> np.ndarray:
    """The texts that share enough of these runs, as (2, pairs)."""
    shared = runs.merge(runs, on="run").query("text_x < text_y").value_counts(["text_x", "text_y"])
    pairs = np.array([shared.index.get_level_values(side) for side in (0, 1)], dtype=int)
    return np.asarray(pairs[:, shared.to_numpy() >= MIN_OWN_SHARE * sizes[pairs].max(axis=0)])


def _minhash_pairs(owners: np.ndarray, hashes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Likely copies, as (2, pairs): each text and the next that has its MinHash in some band.

    The pairs grow with the number of texts, and not with its square, however many are alike.
    """
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    texts, least = owners[starts], []
    for _ in range(2 * MINHASH_BANDS):
        hashes = (hashes ^ (hashes >> np.uint64(29))) * MIXER
        least.append(np.minimum.reduceat(hashes, starts))
    signatures = np.array(least)
    whole, pairs = signatures.sum(axis=0), []
    for band in signatures[::2] ^ signatures[1::2] * MIXER:
        order = np.lexsort((sizes[texts], whole, band))
        neighbours = np.array([order[:-1], order[1:]])[:, np.diff(band[order]) == 0]
        agreeing = signatures[:, neighbours[0]] == signatures[:, neighbours[1]]
        pairs.append(texts[neighbours[:, agreeing.mean(axis=0) >= MIN_SHARE / 2]])
    return np.hstack(pairs)


def _overlapping(holds: csr_array, pairs: np.ndarray) -> np.ndarray:
    """Those of the (2, pairs) that share MIN_SHARE of their runs. holds: (texts, runs)."""
    sizes, kept = np.diff(holds.indptr), [pairs[:, :0]]
    for at in range(0, pairs.shape[1], TEXTS_AT_ONCE):
        part = pairs[:, at : at + TEXTS_AT_ONCE]
        one, other = holds[part[0]].sorted_indices(), holds[part[1]].sorted_indices()
        kept.append(part[:, one.multiply(other).sum(axis=1) >= MIN_SHARE * sizes[part].max(axis=0)])
    return np.hstack(kept)


def split_words(texts: pd.Series) -> pa.Array:
    """A list of lower-case words for each text."""
    lower = pc.utf8_lower(pa.array(texts.tolist(), pa.large_string()))
    if not pc.all(pc.string_is_ascii(lower)).as_py():
        lower = pc.replace_substring_regex(lower, UNSPACED, r" \0 ")
    return pc.utf8_split_whitespace(lower)


def _sampled_runs(texts: pd.Series, offset: int) -> pd.DataFrame:
    """Rows (text, run), once each, in the order of the texts."""
    lists = split_words(texts)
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

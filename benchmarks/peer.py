"""The strongest simple peer: ten lines of scikit-learn on the whole text."""

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline


def l1_peer() -> Pipeline:
    ngrams = CountVectorizer(
        token_pattern=r"[^\W\d_]+|\d+", ngram_range=(1, 3), binary=True, min_df=2
    )
    l1 = LogisticRegression(
        C=0.5, l1_ratio=1, solver="liblinear", class_weight="balanced", random_state=0
    )
    return make_pipeline(ngrams, OneVsRestClassifier(l1))

"""Models that are only a column of answers, and the scores that a clinical paper reports."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import sufo_core
from sufo_core import SufoError
from sufo_core.analyses.methods import methods
from sufo_core.config.study_file import read_study_file
from sufo_core.stats import clinical
from sufo_core.stats.shares import auroc_interval, share_interval
from sufo_core.stats.subgroups import SMALLER, subgroup_scores
from sufo_core.study.reader import Study
from tests.support import SECRET, edit, make_pairs, make_rows, shown

STUDY_FILE = """
[data]
path = "reports.csv"
id = "id"
text = "text"
keep = ["site"]

[tasks.size]
label = "size"

[models.chat]
predictions = { size = "size_gpt" }
merge = { size = { "very large" = "large" } }

[models.rules]
file = "rules.csv"
id = "report"
predictions = { size = "answer" }
probabilities = { size = { large = "p" } }

[training]
folds = 2
"""


def write_answers(folder):
    """Synthetic answers. `chat` errs at one site, and `rules` is always right."""
    table = pd.DataFrame(make_rows(120))
    table["site"] = np.where(table.index % 4, "north", "south")
    wrong = table["size"].map({"large": "small", "small": "large"})
    table["size_gpt"] = wrong.where(table.index % 8 == 0, table["size"].str.upper())
    table.loc[table["size_gpt"] == "LARGE", "size_gpt"] = "Very large"
    table.loc[[4, 12, 20, 28, 36, 44], "size_gpt"] = ["", " ", SECRET, *["unsure"] * 3]
    table.to_csv(folder / "reports.csv", index=False)
    rules = {"report": table["id"], "answer": table["size"], "p": 0.2 + 0.7 * (wrong == "small")}
    pd.DataFrame(rules)[::-1].to_csv(folder / "rules.csv", index=False)
    (folder / "study.toml").write_text(STUDY_FILE)
    return folder / "study.toml"


@pytest.fixture(scope="module")
def answered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answered")
    script = "import sys, sufo_core; sufo_core.run(*sys.argv[1:]); sys.exit('torch' in sys.modules)"
    subprocess.run(
        [sys.executable, "-c", script, write_answers(folder), folder / "study"], check=True
    )
    return folder / "study"


def test_an_answer_that_is_empty_or_no_label_is_wrong_and_counted_apart(answered):
    given = shown(answered, "answers").query("model == 'chat'")
    assert given["problem"].value_counts().to_dict() == {"": 114, "no label": 4, "empty": 2}
    row = sufo_core.show(answered, "summary").set_index("model").loc["chat"]
    f1 = metrics.f1_score(
        given["label"], given["predicted"], labels=["large", "small"], average="macro"
    )
    assert row[["accuracy", "macro_f1", "unanswered"]].tolist() == pytest.approx([99 / 120, f1, 6])
    assert row["ci_low"] < f1 < row["ci_high"]
    assert row["standing"] == "behind"
    cells = sufo_core.show(answered, "confusion").query("model == 'chat'")
    assert cells.groupby("predicted")["reports"].sum()["(no answer)"] == 6
    differing = sufo_core.show(answered, "disagreements").query(
        "model == 'chat' and other == 'rules'"
    )
    assert (len(differing), (differing["predicted"] == "(no answer)").sum()) == (21, 6)


def test_probabilities_and_subgroups_reach_the_tables(answered):
    scores = sufo_core.show(answered, "probability_scores").set_index("model")
    assert "chat" not in scores.index
    large = (shown(answered, "answers")["label"] == "large").mean()
    assert scores.loc["rules", ["auroc", "brier", "calibration_error"]].tolist() == pytest.approx(
        [1, 0.02 * large + 0.08 * (1 - large), 0.1 * large + 0.2 * (1 - large)]
    )
    worse = shown(answered, "subgroups").query("outcome == 'worse'")
    assert worse[["model", "subgroup", "accuracy"]].to_numpy().tolist() == [
        ["chat", "south", pytest.approx(9 / 30)]
    ]


def test_the_report_of_answers_alone_has_its_methods_and_flow_and_quotes_no_answer(
    answered, tmp_path
):
    page = sufo_core.report(answered, tmp_path / "r.html").read_text("utf-8")
    page = page[: page.index("<script>")]
    for words in (
        "We studied 120 reports",
        "2-fold",
        "Flow of reports",
        "Sensitivity",
        "6 of chat",
    ):
        assert words in page
    assert "Probing" not in page
    assert SECRET not in page
    flow = sufo_core.show(answered, "flow").set_index("step")["reports"]
    assert (flow["used"], flow["test"]) == (120, 60)


def test_the_methods_come_from_the_runs(format_1):
    said = methods(Study(format_1 / "first" / "study"))
    for words in ("90 reports", "3 labels", "for 10 epochs at a learning rate of 0.003", "torch 2"):
        assert words in said
    assert "L1" not in said
    study = Study(format_1 / "second" / "study")
    steps = (
        sufo_core.show(study.folder, "flow").query("task == 'colour'").set_index("step")["reports"]
    )
    assert steps.filter(like="left out").sum() == steps["read from the table"] - steps["used"] == 1


def test_the_check_names_only_common_short_answers(tmp_path):
    (warning,) = sufo_core.check(write_answers(tmp_path)).warnings
    assert "4 answers for size" in warning
    assert "'unsure' (3)" in warning
    assert SECRET not in warning


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("study.toml", '{ size = "size_gpt"', '{ sise = "size_gpt"', "no task named 'sise'"),
        ("study.toml", '"size_gpt"', '"site"', "no answer in column 'site' fits"),
        ("study.toml", '"size_gpt"', '"size"', "own column"),
        ("study.toml", '= "large" }', '= "larg" }', "no label 'larg'. Did you mean"),
        ("study.toml", "[models.chat]", "[models.chat]\nsource = 'a'", "takes no source"),
        ("study.toml", 'id = "report"', 'id = "p"', "no id in column 'p'"),
        ("rules.csv", "0007,", "0008,", "repeat an id"),
        ("rules.csv", ",0.2\n", ",20\n", "not numbers from 0 to 1"),
    ],
)
def test_a_mistake_is_named(tmp_path, name, old, new, cause):
    study_file = write_answers(tmp_path)
    edit(tmp_path / name, old, new)
    with pytest.raises(SufoError, match=cause):
        sufo_core.check(study_file)


def test_a_column_of_scores_is_a_model_too(tmp_path):
    table = pd.DataFrame(make_pairs(60))
    table.assign(guess=table["score"].mask(table.index % 10 == 0, "")).to_csv(tmp_path / "p.csv")
    (tmp_path / "s.toml").write_text(
        'data = { path = "p.csv", text = ["first", "second"] }\ntasks.t.score = "score"\n'
        'models.m.predictions.t = "guess"\ntraining.folds = 2'
    )
    folder = sufo_core.run(tmp_path / "s.toml", tmp_path / "study", progress=False)
    found = sufo_core.show(folder, "similarity").set_index("model")["pearson"]
    assert list(found.index) == ["m", "TF-IDF"]
    assert 0.9 < found["m"] < 1
    assert "Model against model" in sufo_core.report(folder, tmp_path / "r.html").read_text("utf-8")


def test_init_takes_answers_for_models_and_a_second_finding_for_a_task(tmp_path, tiny_model):
    write_answers(tmp_path)
    table = pd.read_csv(tmp_path / "reports.csv", dtype=str).drop(columns="site")
    table.assign(size_at_biopsy=table["size"], prediction=table["colour"]).to_csv(
        tmp_path / "t.csv", index=False
    )
    settings = read_study_file(sufo_core.init(tmp_path / "t.csv", models=[str(tiny_model)]))
    assert set(settings.tasks) == {"colour", "size", "size_at_biopsy"}
    assert {name: one.predictions for name, one in settings.models.items() if not one.source} == {
        "gpt": {"size": "size_gpt"},
        "prediction": {"colour": "prediction"},
    }


def test_label_metrics_are_scikit_learns_with_wilsons_intervals():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 200, p=[0.6, 0.3, 0.1])
    given = rng.dirichlet([1, 1, 1], 200) + 0.4 * np.eye(3)[truth]
    said = given.argmax(axis=1)
    table = clinical.label_metrics(
        truth, said[None], "abcd"[:3], np.arange(200), given.round(1)[None]
    )
    for index, (_, own) in enumerate(table.groupby("label")):
        has, says = truth == index, said == index
        own = own.set_index("metric")[["value", "ci_low", "ci_high"]]
        shares = {
            "sensitivity": says[has],
            "specificity": ~says[~has],
            "ppv": has[says],
            "npv": ~has[~says],
        }
        for name, hits in shares.items():
            wilson = stats.binomtest(hits.sum(), len(hits)).proportion_ci(method="wilson")
            assert own.loc[name].tolist() == pytest.approx([hits.mean(), *wilson])
        assert own.at["f1", "value"] == pytest.approx(metrics.f1_score(has, says))
        assert own.at["auroc", "value"] == pytest.approx(
            metrics.roc_auc_score(has, given[:, index].round(1))
        )
        assert (own["ci_low"] < own["value"]).all()


def test_a_perfect_score_on_few_patients_is_not_certain():
    everyone, groups = np.ones((1, 12, 1), bool), np.arange(12) // 4
    wilson = stats.binomtest(3, 3).proportion_ci(method="wilson")
    assert share_interval(everyone, everyone, groups)[0] == pytest.approx([1, *wilson])
    scores = np.arange(12.0)[None, :, None]
    assert auroc_interval(scores, scores[0] > 8, np.arange(12))[0] == pytest.approx([1, *wilson])


def test_intervals_of_shares_and_auroc_cover_with_groups():
    rng, groups = np.random.default_rng(0), np.arange(40).repeat(5)
    is_positive = np.tile((groups % 2 == 0)[:, None], 300)
    scores = rng.normal(size=(40, 300))[groups] + is_positive
    for found, true in (
        (share_interval(scores[None] > 0, is_positive[None], groups), stats.norm.cdf(1)),
        (auroc_interval(scores[None], is_positive, groups), stats.norm.cdf(0.5**0.5)),
    ):
        assert 0.92 < ((found[:, 1] < true) & (true < found[:, 2])).mean() < 0.995


def test_equal_subgroups_are_seldom_named_and_small_ones_never():
    rng, groups, truth = np.random.default_rng(0), np.arange(100).repeat(4), np.zeros(400, int)
    site = np.where(groups < 4, "tiny", (groups % 6).astype(str))
    named = 0
    for _ in range(60):
        found = subgroup_scores(truth, (rng.random(100) < 0.3)[None, groups] * 1, groups, site)
        named += (found["outcome"] == "worse").any()
    assert named <= 3
    assert found["subgroup"].tolist() == [*"012345", SMALLER]

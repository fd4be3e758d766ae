import math
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sufo_core
from sufo_core import SufoError
from sufo_core.analyses import review as team
from sufo_core.review.export import with_unjudged_hidden
from sufo_core.review.finding import Wanted, find
from sufo_core.review.session import Adjudication, ConflictError, Review
from sufo_core.review.store import VerdictStore
from sufo_core.study.reader import Study
from tests.support import edit, make_rows, shown, write_rows


def test_a_review_resumes_undoes_and_is_each_reviewers_own(study):
    review = Review(study, "colour", "Tester")
    first, second, third, *rest = review.unseen
    review.judge(first, "clear")
    review.skip(second, note="ask")
    review.judge(third, "boundary")
    review.judge(third, "inconsistent")

    resumed = Review(study, "colour", " tester ")
    assert (resumed.unseen, list(resumed.skipped), resumed.reviewed) == (rest, [second], 2)
    assert resumed.notes[second] == "ask"
    resumed.undo(resumed.last.event_id)
    assert resumed.verdicts[third].category == "boundary"
    resumed.undo(resumed.last.event_id)
    resumed.undo(resumed.last.event_id)
    assert resumed.unseen == [second, third, *rest]
    assert len(VerdictStore(study.folder).events()) == 7
    assert Review(study, "colour", "Other").unseen[0] == first
    assert Review(study, "size", "Other").last is None
    resumed.judge(second, "clear")
    assert Review(study, "size", "Tester").last == resumed.last


@pytest.mark.parametrize(
    ("report_id", "category", "corrected"),
    [
        ("absent", "clear", None),
        ("0007", "unheard of", None),
        ("0007", "wrong_label", None),
        ("0007", "wrong_label", "purple" * 40),
        ("0007", "clear", "red"),
    ],
)
def test_an_impossible_verdict_is_refused(study, report_id, category, corrected):
    with pytest.raises(SufoError):
        Review(study, "colour", "tester").judge(report_id, category, corrected_label=corrected)
    assert VerdictStore(study.folder).events() == []


def test_a_changed_report_makes_its_verdict_stale_unless_the_reviewer_corrected_it(study, project):
    review = Review(study, "colour", "tester")
    corrected, relabelled, rewritten, removed = review.unseen[:4]
    right = review.suggestion(corrected)
    review.judge(corrected, "wrong_label", corrected_label=right)
    for report_id in (relabelled, rewritten, removed):
        review.judge(report_id, "clear")

    rows = {row["id"]: row for row in make_rows()}
    rows[corrected]["colour"] = right
    rows[relabelled]["colour"] = review.suggestion(relabelled)
    rows[rewritten]["text"] += " Addendum."
    del rows[removed]
    write_rows(project / "reports.csv", list(rows.values()))
    with pytest.raises(SufoError, match=r"1 of 4 verdicts would lose .* 2 of 4 .* stale"):
        sufo_core.run(project / "study.toml", study.folder, progress=False)
    sufo_core.run(project / "study.toml", study.folder, progress=False, force=True)

    table = sufo_core.export(study.folder).query("category != ''").set_index("report_id")
    stale = dict.fromkeys([relabelled, rewritten, removed], "stale")
    assert table["review"].to_dict() == {corrected: "reviewed"} | stale
    again = Review(Study(study.folder), "colour", "tester")
    assert relabelled not in again.listed.index[:8]  # Its label is right now.
    assert again.unseen[:2] == find(again, Wanted("changed")) == [relabelled, rewritten]
    again.judge(rewritten, "boundary")
    history = sufo_core.export(study.folder, history=True)
    assert history["state"].tolist() == ["stands", "stale", "replaced", "stale", "stands"]
    assert history["previous_answer"].iloc[-1] == "Label is right and the report is clear"


def test_hard_outliers_are_counted_among_a_models_training_outliers(study):
    run = study.runs("colour")[0]
    moved = run.table("predictions")
    moved.loc[moved.query("split == 'train'").index[:2], "pc1"] = 1000
    moved.to_parquet(run.folder / "predictions.parquet")
    placed = run.placed
    flagged = placed.query("split == 'train' and status == 'outlier'")["report_id"].tolist()
    inside = placed.query("status == 'inside'")["report_id"].iloc[0]
    for report_id in (*flagged[:2], inside):
        Review(study, "colour", "one").judge(report_id, "boundary")
    Review(study, "colour", "two").judge(flagged[1], "clear")
    counts = sufo_core.show(study.folder, "hard_outliers").iloc[0]
    columns = ["flagged", "reviewed", "boundary", "unresolved", "clear"]
    assert counts[columns].tolist() == [len(flagged), 2, 1, 1, 0]


def test_a_second_tab_cannot_replace_a_verdict_that_it_has_not_seen(study):
    first, second = (Review(study, "colour", name) for name in ("Tester", "tester"))
    first.judge("0007", "boundary", event_id="kept")
    with pytest.raises(ConflictError, match="in another tab: Boundary"):
        second.judge("0007", "clear")
    first.judge("0007", "boundary", event_id="kept", replaces="")  # A retry is no conflict.
    second.judge("0007", "clear")
    events = VerdictStore(study.folder).events()
    assert [(event.category, event.replaces) for event in events] == [
        ("boundary", None),
        ("clear", "kept"),
    ]


def test_reports_are_found_by_status_model_verdict_id_and_words(compared, tmp_path):
    study = Study(shutil.copytree(compared, tmp_path / "study"))
    review = Review(study, "colour", "tester")
    first, second, *rest = review.unseen
    unflagged = next(one for one in study.labels("colour") if one not in review.queue)
    review.judge(first, "boundary")
    review.judge(unflagged, "clear")
    review.skip(second)
    Review(study, "colour", "other").judge(rest[0], "boundary")

    assert find(review, Wanted()) == rest
    assert find(review, Wanted("skipped")) == [second]
    assert find(review, Wanted("reviewed")) == [first, unflagged]
    assert find(review, Wanted("any report", category="boundary")) == [first]
    flagged = sufo_core.show(compared, "outliers").query("task == 'colour' and model == 'tiny'")
    assert set(find(review, Wanted("whole queue", model="tiny"))) == set(flagged["report_id"])
    assert sorted(find(review, Wanted("any report", search="014"))) == [
        "0014",
        *(f"014{n}" for n in range(10)),
    ]
    wanted = {row["id"] for row in make_rows() if "olive" in row["text"] and row["size"] == "large"}
    assert set(find(review, Wanted("any report", search=" OLIVE large. **"))) == wanted


def final(study, report_id):
    table = sufo_core.show(study.folder, "final_verdicts").set_index("report_id")
    return table.loc[report_id, ["review", "category", "corrected_label", "decided_by"]].tolist()


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ("boundary", ["reviewed", "boundary", "", "one reviewer"]),
        ("clear clear", ["reviewed", "clear", "", "agreement"]),
        ("clear clear boundary", ["unresolved", "", "", ""]),
        ("cannot_judge boundary", ["reviewed", "boundary", "", "one reviewer"]),
        ("cannot_judge cannot_judge", ["reviewed", "cannot_judge", "", "one reviewer"]),
        ("wrong_label:green wrong_label:green", ["reviewed", "wrong_label", "green", "agreement"]),
        ("wrong_label:green wrong_label:blue", ["unresolved", "", "", ""]),
    ],
)
def test_the_final_verdict_follows_the_rule(study, answers, expected):
    red = next(one for one, label in study.labels("colour").items() if label == "red")
    for index, answer in enumerate(answers.split()):
        category, _, corrected = answer.partition(":")
        Review(study, "colour", f"r{index}").judge(red, category, corrected_label=corrected or None)
    assert final(study, red) == expected


def test_finding_a_corrected_label_right_agrees_with_the_correction(study, project):
    review, rows = Review(study, "colour", "one"), make_rows()
    rows[7]["colour"] = right = review.suggestion("0007")
    review.judge("0007", "wrong_label", corrected_label=right)
    write_rows(project / "reports.csv", rows)
    edit(project / "study.toml", "epochs = 4", "epochs = 1")
    sufo_core.run(project / "study.toml", study.folder, progress=False)
    Review(Study(study.folder), "colour", "two").judge("0007", "clear")
    assert final(study, "0007") == ["reviewed", "wrong_label", right, "agreement"]


def test_a_lead_rules_on_a_disagreement_and_no_verdict_changes(study):
    for name, category in {"one": "clear", "lead": "boundary"}.items():
        Review(study, "colour", name).judge("0007", category)
        Review(study, "colour", name).judge("0021", "clear")
    lead, rival = (Adjudication(study, "colour", name) for name in ("lead", "other lead"))
    assert lead.unseen == ["0007"]
    assert [event.category for event in lead.others("0007")] == ["clear", "boundary"]
    assert Review(study, "colour", "three").others("0007") == []

    lead.judge("0007", "inconsistent")
    assert (lead.unseen, lead.reviewed) == ([], 1)
    assert final(study, "0007") == ["reviewed", "inconsistent", "", "adjudication"]
    assert lead.last.shown_verdicts.split() == [event.event_id for event in lead.others("0007")]
    own = Review(study, "colour", "lead")
    assert (own.verdicts["0007"].category, own.last.report_id) == ("boundary", "0021")
    with pytest.raises(ConflictError, match="by lead: Inconsistent"):
        rival.judge("0007", "clear")
    lead.undo(lead.last.event_id)
    assert final(study, "0007")[0] == "unresolved"


def test_a_verdict_against_a_ruling_goes_back_to_the_lead(study):
    for name, category in {"one": "clear", "two": "boundary"}.items():
        Review(study, "colour", name).judge("0007", category)
    Adjudication(study, "colour", "lead").judge("0007", "boundary")
    for name, category in {"three": "boundary", "four": "cannot_judge"}.items():
        Review(study, "colour", name).judge("0007", category)
    assert Adjudication(study, "colour", "lead").unseen == []

    Review(study, "colour", "two").judge("0007", "inconsistent")
    lead = Adjudication(study, "colour", "lead")
    assert lead.unseen == ["0007"]
    assert [event.reviewer for event in lead.objections("0007")] == ["two"]
    assert final(study, "0007") == ["reviewed", "boundary", "", "adjudication"]
    lead.judge("0007", "boundary")
    assert lead.unseen == []


def with_review_settings(project, settings):
    edit(project / "study.toml", "[training]", f"[review]\n{settings}\n[training]")
    return Study(sufo_core.run(project / "study.toml", project / "study", progress=False))


def test_a_blind_list_is_shuffled_with_controls_and_tells_nothing(project):
    flagged = (
        sufo_core.show(project / "study", "queue").query("task == 'colour'")["report_id"].tolist()
    )
    study = with_review_settings(project, "blind = true\ncontrols = 1")
    review = Review(study, "colour", "tester")
    controls = [one for one in review.queue if one not in flagged]
    assert len(controls) == len(flagged) == len(review.queue) / 2
    assert [one for one in review.queue if one in flagged] != flagged
    assert set(review.queue[: len(flagged)]) & set(controls)
    assert find(review, Wanted(model="tiny")) == review.queue == Review(study, "colour", "b").queue

    for one in flagged[:8]:
        review.judge(one, "boundary")
    for index, one in enumerate(controls[:6]):
        review.judge(one, "clear" if index else "boundary")
    events = VerdictStore(study.folder).events()
    assert {(e.blind, e.shown_prediction, e.shown_reason) for e in events} == {(True, None, None)}
    table = shown(study.folder, "controls")
    assert table[["listed_as", "reviewed", "hard"]].to_numpy().tolist() == [
        ["flagged", 8, 8],
        ["control", 6, 1],
    ]
    assert table["p_value"].iloc[0] == pytest.approx(9 / math.comb(14, 8))
    second = Review(study, "colour", "second")
    second.judge(flagged[0], "inconsistent")  # Both find it hard.
    second.judge(flagged[1], "clear")
    counted = shown(study.folder, "controls")[["reviewed", "hard", "unresolved"]]
    assert counted.to_numpy().tolist() == [[7, 7, 1], [6, 1, 0]]

    seen = with_unjudged_hidden(study, sufo_core.export(study.folder), "second")
    others = seen[~(seen["report_id"].isin(flagged[:2]) & (seen["task"] == "colour"))]
    telling = ["rank", "suggested_label", "reason", "hint", "status", "flagged_by", "flagged_runs"]
    assert set(others[telling].to_numpy().flat) == {""}
    assert seen.query("task == 'colour'")["report_id"].is_monotonic_increasing
    history = with_unjudged_hidden(study, sufo_core.export(study.folder, history=True), "third")
    assert set(history["listed_as"]) == {""}
    assert "Flagged reports are harder" in team.controls_sheet(study).rows[0][-1]
    assert set(
        sufo_core.export(study.folder).query("task == 'colour' and status == 'control'")[
            "report_id"
        ]
    ) == set(controls)


def test_a_study_adds_its_own_category_whose_verdicts_outlive_it(project):
    own = "categories.scan = { name = '<b>Poor</b> scan', hard = false }"
    review = Review(with_review_settings(project, own), "colour", "tester")
    assert review.categories["scan"].key == "8"
    review.judge("0007", "scan")
    edit(project / "study.toml", own, "")
    sufo_core.run(project / "study.toml", project / "study", progress=False)
    row = sufo_core.export(project / "study").query("category == 'scan'").iloc[0]
    assert row[["review", "category_name", "hard_outlier"]].tolist() == [
        "reviewed",
        "<b>Poor</b> scan",
        "no",
    ]
    assert "scan" in sufo_core.show(project / "study", "hard_outliers")
    edit(project / "study.toml", "[review]", "[review]\ncategories.clear.name = 'Mine'")
    with pytest.raises(SufoError, match="'clear' is taken"):
        sufo_core.check(project / "study.toml")


def test_agreement_is_that_of_the_definitions(study):
    codes, rng = ["clear", "boundary", "inconsistent", "cannot_judge"], np.random.default_rng(0)
    given = np.where(
        rng.random((3, 14)) < 0.6, rng.integers(3, size=14), rng.integers(4, size=(3, 14))
    )
    for name, answers in zip("abc", given, strict=True):
        review = Review(study, "colour", name)
        for report_id, answer in zip(study.labels("colour"), answers, strict=False):
            review.judge(report_id, codes[answer])
    table = sufo_core.show(study.folder, "agreement").query("question == 'category'")

    units = [own for unit in given.T if len(own := unit[unit < 3]) > 1]
    values = np.concatenate(units)
    observed = sum((unit[:, None] != unit).sum() / (len(unit) - 1) for unit in units)
    expected = (values[:, None] != values).sum() / (len(values) - 1)
    assert table["alpha"].iloc[0] == pytest.approx(1 - observed / expected)
    one, other = given[:2, (given[:2] < 3).all(axis=0)]
    alike, chance = (one == other).mean(), (one[:, None] == other).mean()
    pair = table.iloc[1]
    assert pair[["reviewer", "other", "reports"]].tolist() == ["a", "b", len(one)]
    assert pair["kappa"] == pytest.approx((alike - chance) / (1 - chance))


def test_agreement_on_one_answer_alone_is_undefined(study):
    for name in "ab":
        Review(study, "colour", name).judge("0007", "clear")
    assert team.agreement_sheet(study).rows[0][3] == "alpha undefined; the same on 100%"


STEPS = st.tuples(
    st.sampled_from("ab"),
    st.sampled_from(["0001", "0002"]),
    st.sampled_from(["clear", "boundary", "skip", "undo", "resend"]),
)


@settings(max_examples=8)
@given(st.lists(STEPS, min_size=6, max_size=12))
def test_any_history_leaves_the_verdicts_that_a_plain_list_would(trained, tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("history") / "study"
    study = Study(
        shutil.copytree(trained / "study", folder, ignore=shutil.ignore_patterns("cache"))
    )
    store, done, count = VerdictStore(folder), {"a": [], "b": []}, 0
    for name, report_id, action in steps:
        review = Review(study, "colour", name)
        if action == "resend":
            for event in store.events()[-1:]:
                store.append(event)
            continue
        if action == "undo":
            if not done[name]:
                continue
            review.undo(review.last.event_id)
            done[name].pop()
        else:
            review.skip(report_id) if action == "skip" else review.judge(report_id, action)
            done[name].append((report_id, action))
        count += 1
    for name, actions in done.items():
        verdicts = Review(study, "colour", name).verdicts
        expected = dict(action for action in actions if action[1] != "skip")
        assert {one: event.category for one, event in verdicts.items()} == expected
    assert len(store.events()) == count == (sufo_core.restore(folder) if count else 0)

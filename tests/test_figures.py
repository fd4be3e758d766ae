import base64
import gc
import io
import weakref

import numpy as np
import pandas as pd
from PIL import Image, ImageColor

from sufo_core.analyses.rsa import rsa_chart
from sufo_core.plotting import style
from sufo_core.plotting.curves import band_curves
from sufo_core.plotting.dynamics import cell_figure, grid_figure, shown_epochs
from sufo_core.plotting.outliers import outlier_figure
from sufo_core.stats.summaries import over_seeds
from sufo_core.study.reader import Study


def test_a_long_run_shows_the_papers_epochs():
    assert shown_epochs(25) == [*range(11), 15, 20, 25]
    assert shown_epochs(13) == list(range(14))


def test_each_cell_is_painted_in_its_place_with_its_labels_colours():
    grid = np.tile(np.array([[0.0, 0.0], [1.0, 1.0]]), (2, 3, 1, 1))
    grid[1, 2] *= -1
    scores = pd.DataFrame({"layer": [2], "epoch": [2], "separation": [0.5]})
    figure = grid_figure(grid, pd.Series(["a", "b"]), ["a", "b"], scores, range(3))
    png = base64.b64decode(figure.layout.images[0].source.partition(",")[2])
    pixels = np.array(Image.open(io.BytesIO(png)).convert("RGBA"))[..., :3]
    for layer, row in enumerate(np.split(pixels, 2)):
        for epoch, cell in enumerate(np.split(row, 3, axis=1)):
            a, b = (
                np.argwhere((cell == ImageColor.getrgb(style.colour(i))).all(axis=-1)).mean(axis=0)
                for i in (0, 1)
            )
            up_and_right = [1, -1] if (layer, epoch) == (1, 2) else [-1, 1]
            assert np.sign(b - a).tolist() == up_and_right
    assert list(figure.data[0].customdata[-1]) == [2, 2]
    assert figure.data[1].text[-1] == "0.50"


def test_labels_that_are_not_chosen_are_grey_and_unflagged(study):
    run = study.runs("colour")[0]
    figure = outlier_figure(run.placed, run.rectangles, ["red"])
    traces = {trace.name: trace for trace in figure.data if trace.showlegend is not False}
    assert list(traces) == ["other labels", "red", "outlier", "misplaced"]
    assert len(traces["other labels"].x) == (run.placed["label"] != "red").sum()
    assert set(traces["outlier"].customdata) <= set(run.placed.query("label == 'red'")["report_id"])
    assert len(figure.layout.shapes) == 3

    grid = np.random.default_rng(0).normal(size=(1, 1, 9, 2))
    scores = pd.DataFrame(columns=["layer", "epoch", "separation"])
    figure = grid_figure(grid, pd.Series(list("abcdefghi")), ["c"], scores, [0])
    png = base64.b64decode(figure.layout.images[0].source.partition(",")[2])
    inks = {
        ink[:3]
        for _, ink in Image.open(io.BytesIO(png)).convert("RGBA").getcolors()
        if ink[3] == 255
    }
    assert inks == {ImageColor.getrgb(one) for one in (style.colour(0), style.PALE_GREY)}


def test_the_outlier_figure_marks_flagged_reports_and_counts_all_of_them(study):
    run, names = study.runs("colour")[0], study.label_names("colour")
    figure = outlier_figure(run.placed, run.rectangles, names)
    traces = {trace.name: trace for trace in figure.data if trace.name}
    for status in ("outlier", "misplaced"):
        flagged = run.placed[run.placed["status"] == status]
        assert list(traces[status].customdata) == flagged["report_id"].tolist()
    bars = [trace for trace in figure.data if trace.type == "bar"]
    assert sum(sum(bar.x if bar.orientation == "h" else bar.y) for bar in bars) == 2 * 150
    assert len(figure.layout.shapes) == 3 * len(names)


def test_a_crowded_plane_is_thinned_but_keeps_every_flagged_report(study):
    run, names = study.runs("colour")[0], study.label_names("colour")
    crowd = pd.concat([run.placed] * 40, ignore_index=True)
    crowd["report_id"] = crowd.index.astype(str)
    figure = outlier_figure(crowd, run.rectangles, names)
    drawn = {one for trace in figure.data if trace.type == "scatter" for one in trace.customdata}
    flagged = set(crowd.query("status != 'inside'")["report_id"])
    assert flagged <= drawn
    assert 1900 < len(drawn - flagged) <= 2000


def test_tags_in_labels_and_ids_are_shown_as_typed():
    reports = pd.DataFrame({"report_id": ["<b>1"], "split": ["test"], "label": ["<i>"]})
    (trace,) = cell_figure(reports.assign(pc1=0.0, pc2=0.0), ["<i>"]).data
    assert (trace.name, trace.customdata) == ("&lt;i&gt;", ("<b>1",))
    assert trace.hovertext == ("&lt;b&gt;1<br>label &lt;i&gt;, test",)


def test_a_curve_is_the_mean_of_the_seeds_and_its_band_spans_them():
    rows = [("a", 0, 1, 1.0), ("a", 0, 1, 0.5), ("a", 1, 1, 0.25), ("b", 0, 1, 0.0)]
    table = pd.DataFrame(rows, columns=["model", "seed", "layer", "score"])
    means = over_seeds(table, ["model", "layer"], "score")
    band, a, b = band_curves(means, "layer", "score", "model", style.looks("ab"))
    assert [list(trace["y"]) for trace in (band, a, b)] == [[0.75, 0.25], [0.5], [0]]


def test_a_traced_report_is_ringed_where_it_is_painted():
    grid = np.random.default_rng(0).normal(size=(2, 3, 4, 2))
    scores = pd.DataFrame(columns=["layer", "epoch", "separation"])
    figure = grid_figure(grid, pd.Series(list("aaba")), ["a", "b"], scores, range(3), traced=2)
    png = base64.b64decode(figure.layout.images[0].source.partition(",")[2])
    pixels = np.array(Image.open(io.BytesIO(png)).convert("RGBA"))[..., :3]
    rings = np.array([figure.data[-1].x, figure.data[-1].y]).T
    rings = rings[~np.isnan(rings[:, 0])]
    assert len(rings) == 6
    for x, y in rings:
        row, column = (y - 0.5) / 2 * pixels.shape[0], (x + 0.5) / 3 * pixels.shape[1]
        assert tuple(pixels[int(row), int(column)]) == ImageColor.getrgb(style.colour(1))


def test_a_chart_is_made_once_for_a_study_and_goes_with_it(compared):
    study = Study(compared)
    chart = rsa_chart(study)
    assert rsa_chart(study) is chart
    assert len(rsa_chart(study.only("colour")).data) < len(chart.data)
    assert not rsa_chart(study, "cka").data.equals(chart.data)
    remembered = weakref.ref(chart)
    del study, chart
    gc.collect()
    assert remembered() is None

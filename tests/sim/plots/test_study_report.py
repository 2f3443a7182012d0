import io
from base64 import b64decode
from html.parser import HTMLParser

import pytest
from matplotlib.image import imread
from pictures import made_up_sweep

from kernsil.algorithms import SVC
from kernsil.sim import read_results, sweep
from kernsil.sim.plots import report, write_report


class Page(HTMLParser):
    """A report's tags with their attributes, its texts, and its table's rows."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.rows = [], [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.texts)
        self.images = [attributes["src"] for tag, attributes in self.tags if tag == "img"]

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "tr":
            self.rows.append([])

    def handle_data(self, data):
        self.texts.append(data.strip())
        if self.rows and data.strip():
            self.rows[-1].append(data.strip())


def page_of(table, folder, **options):
    write_report(table, folder / "report.html", **options)
    return Page(folder / "report.html")


def test_the_answer_is_the_cheapest_point_that_yields(tmp_path):
    table = made_up_sweep({"adc.bits": [4, 5, 6], "bits": [3, 4], "chip": ["typical"]})
    page = page_of(table, tmp_path, threshold=0.84, min_yield=0.6)
    assert (
        "60% of the dies reach 84.00% accuracy is 400 pJ a vector, at point 3 (adc.bits = 5, bits = 4)"
        in page.text
    )
    assert "Its yield is 60%, or 15% to 95%" in page.text
    assert "chip = typical" in page.text
    assert "|".join(page.rows[2 + 3]) == "3|5|4|89.50|85.00|83.00|90.00|60|15 to 95|10|400|0.250|0.500"

    assert len(page.images) == 6
    for source in page.images:
        assert imread(io.BytesIO(b64decode(source.removeprefix("data:image/png;base64,")))).std() > 0.05
    assert not [tag for tag, attributes in page.tags if tag == "script" or "href" in attributes]


def test_an_unmet_requirement_is_said(tmp_path):
    page = page_of(made_up_sweep({"bits": [4]}, metric="auc"), tmp_path)
    assert (
        "At no point do 90% of the dies reach 0.8900 AUC. The nearest is point 0, where they reach 0.8000."
        in page.text
    )


def test_users_text_stays_text_and_further_slices_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_SLICES", 1)
    evil = '"><script>$x^$ ${title}'
    table = made_up_sweep({f"a{evil}": [1, 2, 3], "b": [1, 2], f"c{evil}": [evil, "&amp;"]}, failed=[1])
    page = page_of(table, tmp_path, title=evil, about={evil: evil})
    assert not {"script", "b"} & {tag for tag, _ in page.tags}
    assert page.texts.count(evil) == 4 + 6  # the title, the heading, a fact with its name, and six points
    assert page.rows[3][-2:] == ["&amp;", "Failed: <b>broken</b>"]
    assert "12, of which 1 failed" in page.text and "1 of the 2 combinations" in page.text
    assert f"With c{evil} = {evil}" in page.texts


def test_too_many_series_become_heat_maps(tmp_path):
    page = page_of(made_up_sweep({"a": range(8), "b": range(8)}), tmp_path)
    assert "Yield, point by point" in page.texts and "Yield" not in page.texts


def test_a_saved_study_gives_the_same_page(tmp_path, digits):
    X, y, X_test, y_test = (part[:150] for part in digits)
    grid = [
        {"adc.range": ["full", [0, 63]], "n_support": [30, None]},
        {"adc.bits": [17]},
        {"adc.range": ["full"]},
    ]
    table = sweep(SVC().fit(X, y), X_test, y_test, grid, calibrate=X, dies=2, jobs=1, out=tmp_path)
    fresh, saved = page_of(table, tmp_path), page_of(read_results(tmp_path), tmp_path)
    assert (fresh.texts, fresh.images) == (saved.texts, saved.images)
    assert "6, of which 1 failed" in fresh.text


def test_nothing_is_written_if_every_point_failed(tmp_path):
    with pytest.raises(ValueError, match="every point failed"):
        page_of(made_up_sweep({"bits": [3, 4]}, failed=[0, 1]), tmp_path)
    assert not list(tmp_path.iterdir())

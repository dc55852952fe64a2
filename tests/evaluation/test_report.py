import base64
import re
from datetime import date
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest

import facefit
from facefit.cli import main
from facefit.evaluation.cases import crop_faces
from facefit.io.images.files import write_photo
from facefit.io.labels import Label
from tests.browser import chromium

# What reaches past the window's sides, and the height of the smallest text in a chart.
MEASURE = """() => {
  const all = (what) => [...document.querySelectorAll(what)], box = (one) => one.getBoundingClientRect();
  const tooWide = all("p, td, text, figure, .key").filter((one) => box(one).left < 0 || box(one).right > 375);
  return [tooWide.map((one) => one.textContent), Math.min(...all("text").map((one) => box(one).height))];
}"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["evaluate", *map(str, arguments)])
    return stop.value.code


def test_the_command_prints_a_table_and_writes_one_whole_page(labelled, tmp_path, capsys):
    assert run(labelled, "--model", "default", "--model", "sift", "--report", tmp_path / "r.html") == 0
    assert re.match(r"Model +Start +Mean.*\ndefault +detector .* 1\nsift ", capsys.readouterr().out)
    page = Page(tmp_path / "r.html")
    links = [value for _, named in page.tags for name, value in named.items() if name in ("href", "src")]
    assert len(links) == 6
    assert all(link.startswith("data:image/jpeg") for link in links)
    assert sum(named.get("class", "").startswith("curve") for _, named in page.tags) == 2
    assert "Missed two/c.png" in page.text


def test_errors_are_given_by_folder(labelled, face, table, tmp_path):
    tool = table(tmp_path / "tool.csv", [("a.png", "", face), ("b.png", "", face)])
    facefit.evaluate(labelled, tool).save_report(tmp_path / "r.html")
    rows = re.findall(
        r'clip">(\w+)</td><td.*?>(\d)</td><td.*?>(.*?)<', (tmp_path / "r.html").read_text("utf-8")
    )
    assert rows == [("one", "1", "0.00"), ("two", "2", "10.00")]


def test_a_phone_shows_the_data_the_date_the_failures_and_every_figure(tmp_path, face, table, monkeypatch):
    """Of 20 faces, 3 are fitted well, 11 badly and 6 not at all. Eight fits and four misses are drawn."""
    names = [f"{'a_long_name_' * 5}{number % 2}/{number}.png" for number in range(20)]
    for name in names:
        write_photo(tmp_path / "my set" / name, np.zeros((256, 384, 3), np.uint8))
        np.savetxt((tmp_path / "my set" / name).with_suffix(".pts"), face + 1)
    fits = [(f"my set/{name}", "", face + 9 * (number >= 3)) for number, name in enumerate(names[:14])]
    tools = [table(tmp_path / f"{'a_long_name_' * 3}{number}.csv", fits) for number in range(3)]
    monkeypatch.chdir(tmp_path / "my set")
    days = {date.today()}
    facefit.evaluate(".", tools).save_report(tmp_path / "r.html")
    days.add(date.today())

    with chromium() as browser:
        page = browser.new_page(viewport={"width": 375, "height": 667})
        page.goto((tmp_path / "r.html").as_uri())
        text, (too_wide, lowest_text) = page.inner_text("body"), page.evaluate(MEASURE)
    assert any(f"my set, evaluated on {day}" in text for day in days)
    assert "17 faces failed: 11 with an error over 8, and 6 missed. Shown here: 12. Not shown: 5." in text
    assert too_wide == []
    assert lowest_text >= 12


def test_names_stay_text(labelled, face, table, tmp_path):
    name = '"><img src=x onerror=alert(1)> $bound &amp;'
    (labelled / "one").rename(labelled / name)
    tool = table(tmp_path / f"{name}.csv", [("a.png", "", face)])
    facefit.evaluate([labelled / name, labelled / "two"], tool).save_report(tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert not {"img", "script"} & {tag for tag, _ in page.tags}
    assert f"{name}/a.png" in page.text
    assert f"{name}.csv" in page.text


@pytest.mark.filterwarnings("error")
def test_a_report_of_nothing_but_misses(labelled, tmp_path):
    facefit.evaluate(labelled / "two/c.pts").save_report(tmp_path / "r.html")
    assert not re.search(r"\bnan", re.sub(r'"data:[^"]*"', "", (tmp_path / "r.html").read_text("utf-8")))


def test_a_report_never_replaces_an_input(labelled, capsys):
    before = (labelled / "one/a.pts").read_bytes()
    assert run(labelled, "--report", labelled / "one/a.pts") == 1
    assert "ends in .html" in capsys.readouterr().err
    assert (labelled / "one/a.pts").read_bytes() == before


@pytest.mark.parametrize("side", [40, 900])
def test_points_are_drawn_where_they_lie(side, tmp_path):
    pixels = cv2.circle(np.zeros((1200, 1200, 3), np.uint8), (100, 200), side // 10, (255,) * 3, cv2.FILLED)
    write_photo(tmp_path / "dot.png", pixels)
    label = Label(tmp_path / "dot.png", np.array([[100.0, 200], [100 + side, 200 + side]]), np.ones(2, bool))
    url, to_crop = crop_faces([label])[label]
    shown = cv2.imdecode(np.frombuffer(base64.b64decode(url.split(",")[1]), np.uint8), cv2.IMREAD_GRAYSCALE)
    y, x = np.argwhere(shown > 128).mean(axis=0)
    assert abs(complex(x, y) - to_crop(100 + 200j)) < 0.3

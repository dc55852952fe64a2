import csv
import json
import socket
from http.client import HTTPConnection

import cv2
import numpy as np
import pytest

import facefit
from facefit.cli import main

client = pytest.importorskip("websockets.sync.client")
faults = pytest.importorskip("websockets.exceptions")

CAPTION = {"source": "a.mp4", "frame": 1, "time": 0, "width": 8, "height": 8, "shrink": 1}


@pytest.fixture
def port(server):
    return server.port


def connect(port, host="127.0.0.1", origin="http://{host}:{port}"):
    line = socket.create_connection(("127.0.0.1", port))
    origin = origin and origin.format(host=host, port=port)
    return client.connect(f"ws://{host}:{port}/track", sock=line, origin=origin)


def track(page, grey, **caption):
    page.send(json.dumps(CAPTION | {"width": grey.shape[1], "height": grey.shape[0]} | caption))
    page.send(grey.tobytes())
    return json.loads(page.recv())


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/", {}, 200),
        ("/main.js", {"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ("/", {"Host": "other.example"}, 403),
        ("/", {"Host": "localhost.other.example"}, 403),
        ("/", {"Origin": "http://other.example"}, 403),
        ("/../server.py", {}, 404),
    ],
)
def test_only_its_own_page_is_served(port, path, headers, status):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    connection.close()
    assert response.status == status
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    "caller",
    [
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": None},
        {"host": "other.example"},
    ],
)
def test_only_its_own_page_may_track(port, caller):
    with pytest.raises(faults.InvalidStatus, match="403"):
        connect(port, **caller)


def test_it_listens_on_loopback_only(serve):
    from facefit.live.server import listen

    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_scripts_have_their_type_whatever_the_system_says(port):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/main.js")
    assert connection.getresponse().headers.get_content_type() == "text/javascript"
    connection.close()


def test_rows_are_the_default_trackers_and_the_other_view_differs_only_in_adapt(port, astronaut):
    grey = cv2.cvtColor(astronaut, cv2.COLOR_RGB2GRAY)
    frames = [np.roll(grey, i, 1) for i in range(5)]
    with connect(port) as page:
        header = json.loads(page.recv())["header"]
        replies = [track(page, frame, frame=i + 1, time=i / 30, shrink=2) for i, frame in enumerate(frames)]
        blank = track(page, np.zeros_like(grey), source="=1+1.mp4")
    *_, last, faceless = csv.DictReader([header, *(reply["rows"] for reply in [*replies, blank])])
    for name, adapt in {"unadapted": False, "default": True}.items():
        tracker = facefit.Tracker(adapt=adapt, min_face=32 / 2)
        (expected,) = [tracker.update(frame, i / 30) for i, frame in enumerate(frames)][-1].scaled(2)
        (face,) = replies[-1][name]["faces"]
        assert face["points"] == pytest.approx(expected.points, abs=0.006)
    assert (last["frame"], last["face_id"], last["source"]) == ("5", "0", "a.mp4")
    assert [float(last[f"x_{i}"]) for i in range(68)] == pytest.approx(expected.points[:, 0], abs=0.001)
    assert (faceless["success"], faceless["x_0"]) == ("0", "")
    assert not faceless["source"].startswith("=")


@pytest.mark.parametrize("photo", [True, False])
def test_a_shrunken_picture_keeps_its_small_faces_and_its_rows_can_be_read(port, astronaut, tmp_path, photo):
    small = cv2.resize(cv2.cvtColor(astronaut, cv2.COLOR_RGB2GRAY), (90, 90), interpolation=cv2.INTER_AREA)
    assert not facefit.align(small)
    with connect(port) as page:
        header = json.loads(page.recv())["header"]
        (tmp_path / "a.csv").write_text(header + track(page, small, photo=photo, shrink=512 / 90)["rows"])
    (face,) = facefit.read(tmp_path / "a.csv")
    assert np.abs(face.points - facefit.align(astronaut).points[0]).mean() < 6


def test_a_hidden_opening_is_null_and_an_empty_cell(port, astronaut):
    grey = cv2.cvtColor(astronaut, cv2.COLOR_RGB2GRAY)
    with connect(port) as page:
        header = json.loads(page.recv())["header"]
        for i in range(8):  # The mouth slides off the bottom of the picture.
            reply = track(page, grey[42 - 6 * i : 184 - 6 * i], frame=i + 1, time=i / 30)
    (face,), (row,) = reply["default"]["faces"], csv.DictReader([header, reply["rows"]])
    assert face["openings"]["mouth_opening"] is None and row["mouth_opening"] == ""
    assert face["openings"]["right_eye_opening"] == pytest.approx(float(row["right_eye_opening"]), abs=1e-3)


@pytest.mark.parametrize(
    "caption", [{"width": 9}, {"time": float("nan")}, {"shrink": 0.5}, {"frame": "1"}, {"more": 1}]
)
def test_a_bad_message_ends_only_that_page(port, caption):
    with connect(port) as page, pytest.raises(faults.ConnectionClosedError, match="1008"):
        page.recv()
        track(page, np.zeros((8, 8), np.uint8), **caption)
    with connect(port) as page:
        assert json.loads(page.recv())["model"] == "default"


def test_a_port_in_use_is_one_line(port, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["live", "--no-browser", "--port", str(port)])
    assert f"port {port} is in use" in capsys.readouterr().err

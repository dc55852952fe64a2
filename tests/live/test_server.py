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

CAPTION = {"source": "a.mp4", "frame": 1, "time": 0, "method": "piefa", "width": 8, "height": 8, "shrink": 1}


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


@pytest.mark.parametrize("method", ["piefa", "plain"])
def test_rows_are_the_chosen_trackers_in_the_videos_pixels(port, astronaut, method):
    grey = cv2.cvtColor(astronaut, cv2.COLOR_RGB2GRAY)
    with connect(port) as page:
        header = json.loads(page.recv())["header"]
        replies = [
            track(page, np.roll(grey, i, 1), frame=i + 1, time=i / 30, method=method, shrink=2)
            for i in range(3)
        ]
        blank = track(page, np.zeros_like(grey), source="=1+1.mp4")
    *_, last, faceless = csv.DictReader([header, *(reply["rows"] for reply in [*replies, blank])])
    (face,) = replies[-1][method]["faces"]
    assert np.abs(face["points"] - facefit.align(grey).points[0] - (2, 0)).mean() < 1.5
    assert (last["frame"], last["face_id"], last["source"]) == ("3", "0", "a.mp4")
    assert float(last["x_30"]) == pytest.approx(2 * face["points"][30][0] + 0.5, abs=0.02)
    assert (faceless["success"], faceless["x_0"]) == ("0", "")
    assert not faceless["source"].startswith("=")


def test_a_hidden_opening_is_null_and_an_empty_cell(port, astronaut):
    grey = cv2.cvtColor(astronaut, cv2.COLOR_RGB2GRAY)
    with connect(port) as page:
        header = json.loads(page.recv())["header"]
        for i in range(8):  # The mouth slides off the bottom of the picture.
            reply = track(page, grey[42 - 6 * i : 184 - 6 * i], frame=i + 1, time=i / 30)
    (face,), (row,) = reply["piefa"]["faces"], csv.DictReader([header, reply["rows"]])
    assert face["openings"][2] is None and row["mouth_opening"] == ""
    assert face["openings"][0] == pytest.approx(float(row["right_eye_opening"]), abs=1e-3)


@pytest.mark.parametrize(
    "caption", [{"width": 9}, {"time": float("nan")}, {"method": "other"}, {"frame": "1"}, {"more": 1}]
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

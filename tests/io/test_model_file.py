import json
import pickle
import random
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import facefit
from facefit import FacefitError, limits, load_model

# A small file for each method and released format, and what it gave when saved. Never remake them.
RELEASED = Path(__file__).parent / "released"
EXPECTED = json.loads((RELEASED / "expected.json").read_text())
SMALL = RELEASED / "format-1-pocr.facefit"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(path, files, manifest):
    with zipfile.ZipFile(path, "w") as archive:
        for name, blob in (files | {"facefit.json": json.dumps(manifest)}).items():
            archive.writestr(name, blob)
    return path


@pytest.mark.parametrize("name", EXPECTED)
def test_released_files_open_whole(name, astronaut):
    expected, model = EXPECTED[name], load_model(RELEASED / name)
    faces = facefit.align(astronaut, expected["boxes"], model=model)
    assert faces.points == pytest.approx(np.array(expected["points"]), abs=0.3)
    assert faces.confidence == pytest.approx(expected["confidence"], abs=0.05)
    if "angles" in expected:
        assert faces.pose[:, 3:] == pytest.approx(np.array(expected["angles"]), abs=0.01)
    if "irises" in expected:
        assert faces.irises == pytest.approx(np.array(expected["irises"]), abs=0.3)
    tracked = facefit.Tracker(model).update(astronaut, boxes=expected["boxes"])
    assert tracked.points == pytest.approx(faces.points, abs=2)
    assert model.prior is not None


@pytest.mark.parametrize("name", ["default", "sift"])
def test_saving_loses_nothing(name, tmp_path, astronaut):
    load_model(name).save(tmp_path / "a.facefit")
    copy = load_model(tmp_path / "a.facefit")
    copy.save(tmp_path / "b.facefit")
    assert (tmp_path / "a.facefit").read_bytes() == (tmp_path / "b.facefit").read_bytes()
    before, after = (facefit.align(astronaut, model=model) for model in (name, copy))
    for name in ("points", "confidence", "visibility", "pose"):
        assert np.array_equal(getattr(before, name), getattr(after, name))


def test_the_embedding_of_format_2_gives_way_to_the_bundled_encoder(tmp_path, astronaut):
    name = "format-2-regions.facefit"
    files, boxes = members(RELEASED / name), EXPECTED[name]["boxes"]
    manifest = json.loads(files["facefit.json"])
    whitening = {"part": "whitening", "fields": {}}
    fields = {"encoder": {"part": "encoder", "fields": {}}, "face": whitening, "head": whitening}
    manifest["model"]["fields"]["identity"] = {"part": "embedding", "fields": fields | {"face_share": 0.6}}
    with_embedding, plain = (
        facefit.Tracker(path).update(astronaut, boxes=boxes)
        for path in (rewritten(tmp_path / name, files, manifest), RELEASED / name)
    )
    assert with_embedding.person_ids.tolist() == [0]
    assert np.array_equal(with_embedding.points, plain.points)


@pytest.mark.parametrize("content", [b"", b"hello", SMALL.read_bytes()[:-200], pickle.dumps(print)], ids=len)
def test_foreign_and_cut_files(tmp_path, content):
    (tmp_path / "m.facefit").write_bytes(content)
    with pytest.raises(FacefitError, match=r"m\.facefit: not a facefit model, or one that is cut short"):
        load_model(tmp_path / "m.facefit")


def test_a_missing_file_names_the_bundled_models():
    with pytest.raises(FacefitError, match=r"defualt: no such model file.*default and sift"):
        load_model("defualt")


def test_a_newer_format(tmp_path):
    with pytest.raises(FacefitError, match="needs a newer facefit"):
        load_model(rewritten(tmp_path / "m.facefit", {}, {"format": 999}))


def test_a_file_can_name_only_facefits_parts(tmp_path):
    manifest = {"format": 2, "model": {"part": "Path", "fields": {}}}
    with pytest.raises(FacefitError, match="not a facefit model"):
        load_model(rewritten(tmp_path / "m.facefit", {}, manifest))


def field(number, content):
    """One length-delimited field of a protocol buffer, of under 128 bytes."""
    return bytes([number << 3 | 2, len(content)]) + content


@pytest.mark.parametrize("place", ["weights", "attribute", "subgraph"])
def test_a_network_cannot_name_another_file(place, tmp_path):
    tensor = field(8, b"w") + field(13, field(1, b"location") + field(2, b"secret.txt")) + b"\x70\x01"
    graph = {
        "weights": field(5, tensor),
        "attribute": field(1, field(5, field(5, tensor))),
        "subgraph": field(1, field(5, field(6, field(5, tensor)))),
    }[place]
    model = load_model("sift")
    network = replace(model.detector.network, graph=model.detector.network.graph + field(7, graph))
    replace(model, detector=replace(model.detector, network=network)).save(tmp_path / "m.facefit")
    with pytest.raises(FacefitError, match="refers to something outside it"):
        load_model(tmp_path / "m.facefit")


def test_the_size_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_MODEL_BYTES", 1000)
    with pytest.raises(FacefitError, match="larger than the limit"):
        load_model(SMALL)


def slots(node):
    """Every (container, key) in a JSON tree."""
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from slots(node[key])


@pytest.mark.parametrize("name", EXPECTED)
def test_mutated_files_work_or_are_refused(name, tmp_path, astronaut):
    rng, files, path, n_refused = random.Random(0), members(RELEASED / name), tmp_path / "m.facefit", 0
    for number in range(700):
        if number % 4 == 0:
            blob = bytearray((RELEASED / name).read_bytes())
            blob[rng.randrange(-2000, len(blob))] = rng.randrange(256)
            path.write_bytes(blob)
        else:
            manifest = json.loads(files["facefit.json"])
            places = list(slots(manifest))
            (node, key), (other, other_key) = rng.choice(places), rng.choice(places)
            copied = json.loads(json.dumps(other[other_key]))
            node[key] = rng.choice(
                [None, -1, 0, 1, 3, 0.5, 1e30, 10**9, float("nan"), "x", [], {}, copied, copied]
            )
            rewritten(path, files, manifest)
        try:
            model = load_model(path)
        except FacefitError as error:
            n_refused += 1
            assert "\n" not in str(error)
        else:
            tracker, boxes = facefit.Tracker(model), EXPECTED[name]["boxes"]
            for faces in (tracker.update(astronaut, boxes=boxes), tracker.update(astronaut[3:, 2:])):
                assert np.isfinite(faces.points).all()
                assert np.isfinite(faces.confidence).all()
    assert 350 < n_refused < 700

import numpy as np
import pytest
from PIL import Image

from facefit import FacefitError
from facefit.io.labels import read_labels, with_pictures

PTS = "11 21\n31 22\n20 36"


@pytest.fixture
def clip_at(tmp_path, make_clip):
    """Makes a clip of four frames, each brighter than the last."""

    def clip_at(name):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        return make_clip(tmp_path / name, [np.full((48, 64), 50 * i, np.uint8) for i in range(1, 5)])

    return clip_at


def test_a_folder_is_read_at_any_depth_and_other_files_are_passed_over(write, tmp_path):
    for name in ("a", "deep/er/é b,c"):
        write(f"{name}.png"), write(f"{name}.pts", PTS)
    write("boxes.csv", "source,x0,y0,x1,y1\na.png,1,1,30,30")
    write("settings.json", {"colour": "red"})
    write("notes.xml", "<notes/>")
    write("._a.pts", b"\0\5\26\7")
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    assert [label.source.name for label in read_labels(tmp_path)] == ["a.png", "é b,c.png"]


def test_labels_kept_apart_find_their_photos(write, coco, tmp_path):
    photo = write("set/photos/b.png")
    write("set/points/b.pts", PTS)
    assert read_labels([tmp_path / "set/points", tmp_path / "set/photos"])[0].source == photo
    coco["images"][0]["file_name"] = "c.png"
    photo = write("export/images/c.png")
    assert read_labels(write("export/annotations/all.json", coco))[0].source == photo
    photo = write("coco/train2017/c.png")
    write("coco/annotations/all.json", coco)
    assert read_labels(tmp_path / "coco")[0].source == photo


def test_a_missing_photo_is_not_replaced_by_its_namesake_in_another_set(write, tmp_path):
    write("other/b.png"), write("other/a.pts", PTS)
    with pytest.raises(FacefitError, match=r"a\.pts: its photo or clip is missing"):
        read_labels(tmp_path)


@pytest.mark.parametrize(("on_disk", "written"), [("\xe9", "e\u0301"), ("e\u0301", "\xe9")])
@pytest.mark.parametrize("folder", ["labels", "images", "photos/day"])
@pytest.mark.parametrize("kind", ["csv", "pts"])
def test_accents_match_however_they_are_composed(on_disk, written, folder, kind, write, tmp_path):
    photo = write(f"{folder}/{on_disk}.png")
    write(
        f"labels/{written}.{kind}", PTS if kind == "pts" else f"source,x_0,y_0,x_1,y_1\n{written}.png,1,2,9,9"
    )
    assert read_labels(tmp_path)[0].source.samefile(photo)


def test_two_photos_of_one_name_are_ambiguous(write):
    write("a.jpg")
    with pytest.raises(FacefitError, match=r"could belong to .*a\.jpg or to .*a\.png"):
        read_labels(write("a.pts", PTS))


def test_points_are_in_the_photo_as_it_is_shown(write, coco, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (48, 64)).save(tmp_path / "a.png", exif=exif)
    ((picture, _),) = with_pictures(read_labels(write("coco.json", coco)))
    assert (picture.width, picture.height) == (64, 48)


@pytest.mark.parametrize("clip", ["talk/vid.mp4", "talk/take 1.mp4", "talk.mp4", "videos/talk.mp4"])
def test_300vw_frames_count_from_one(clip, clip_at, write, tmp_path):
    source = clip_at(clip)
    write("talk/annot/000002.pts", PTS), write("talk/annot/000004.pts", PTS)
    write("talk/annot/000004_2.pts", "41 21\n61 22\n50 36")
    found = list(with_pictures(read_labels(tmp_path)))
    assert [[label.frame for label in labels] for _, labels in found] == [[2], [4, 4]]
    assert found[0][1][0].source.samefile(source)
    np.testing.assert_allclose([picture.pixels.mean() for picture, _ in found], [100, 200], atol=14)


def test_a_table_may_label_a_folder_of_frames(write):
    write("frames/1.png"), write("frames/2.png")
    labels = read_labels(write("p.csv", "frame,source,x_0,y_0,x_1,y_1\n2,frames,1,2,9,9"))
    assert [labels[0].frame for _, labels in with_pictures(labels)] == [2]


def test_a_label_past_the_end_of_its_clip_is_reported(clip_at, write, tmp_path):
    clip_at("talk/vid.mp4")
    write("talk/annot/000009.pts", PTS)
    with pytest.raises(FacefitError, match=r"000009\.pts: it labels frame 9, but .* has only 4"):
        list(with_pictures(read_labels(tmp_path)))


def test_a_face_that_is_in_two_formats_is_read_once(samples, write, tmp_path):
    for name, text in samples.items():
        write(name, text)
    assert len(read_labels([tmp_path, tmp_path / "a.pts"])) == 1


@pytest.mark.parametrize(
    ("folder", "n_labels", "n_points"), [("300w/test", 689, 68), ("merl_rav", 2054, 68), ("mtfl", 5421, 5)]
)
def test_public_sets(folder, n_labels, n_points, data):
    labels = read_labels(data / folder)
    assert (len(labels), len(labels[0].points)) == (n_labels, n_points)

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facefit.io.addresses import is_address, public_name


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("rtsp://camera:554/user=admin&password=secret&channel=1", "rtsp://camera:554"),
        ("RTSP://me:se@cret@camera/door?key=secret", "rtsp://camera"),
        ("rtmp://[::1]:1935/live/secret", "rtmp://[::1]:1935"),
        ("udp://@:1234", "udp://"),
        ("rtsp://me:12/34@camera/door", "rtsp://"),
        ("http://camera;password=secret", "http://"),
    ],
)
def test_an_address_is_named_by_its_host(address, name):
    assert public_name(address) == name


@given(
    st.sampled_from(["me:{}@camera/door", "camera/password={}", "camera?key={}", "me:{}@camera"]),
    st.text("Z9@/?#:&", min_size=1),
)
def test_no_part_of_a_password_is_in_the_name(place, password):
    assert public_name(f"rtsp://{place.format(password)}") in ("rtsp://camera", "rtsp://")


def test_a_windows_drive_is_no_address():
    assert not is_address("C://clips/a.mp4")

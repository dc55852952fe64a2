"""`facefit live`."""

from contextlib import suppress
from functools import partial

import click

from facefit.cli import options
from facefit.cli.console import say
from facefit.errors import FacefitError


@click.command()
@options.model
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8468, help="The page's port; 0 takes any that is free."
)
@click.option("--browser/--no-browser", default=True, help="Open the page in the default browser.")
def live(model: str, port: int, browser: bool) -> None:
    """Track the camera, or a video, on a page in your browser."""
    import threading
    import webbrowser
    from importlib.util import find_spec

    if not all(map(find_spec, ("starlette", "uvicorn", "websockets"))):
        raise FacefitError('the page needs the extra "live": in facefit\'s folder, run pip install ".[live]"')

    from facefit import load_model
    from facefit.live.server import listen, make_server
    from facefit.live.session import Session

    new_session = partial(Session, load_model(model))
    with listen(port) as socket, suppress(KeyboardInterrupt):  # Ctrl-C is the ordinary way to end.
        new_session().warm_up()
        address = f"http://127.0.0.1:{socket.getsockname()[1]}/"
        say(f"the page is at {address} (Ctrl-C stops it)")
        if browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        make_server(new_session).run([socket])

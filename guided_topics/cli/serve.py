"""The function behind both `serve` commands."""

import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from flask import Blueprint

from guided_topics.folder.base import Folder
from guided_topics.workbench.app import make_app
from guided_topics.workbench.bench import Bench
from guided_topics.workbench.server import Server

from .output import say


def run_serve(
    open_folder: Callable[[Path], Folder],
    pages: Blueprint,
    folder: Path,
    port: int | None,
    no_browser: bool,
) -> None:
    bench = Bench(folder, open_folder)
    server = Server(make_app(bench, pages), port or 0)
    with suppress(KeyboardInterrupt):
        say(f"The workbench for {folder} is at {server.link}")
        say("Each step is saved as you take it. Ctrl-C stops the workbench.")
        sys.stdout.flush()
        if not no_browser:
            # Some browsers keep their caller waiting until they are closed.
            threading.Thread(target=webbrowser.open, args=[server.link], daemon=True).start()
        bench.warm_up()
        server.run()
    bench.close()
    say("Stopped.")

"""Two ways to visit a workbench: without a socket, and in Chromium against the real command."""

import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from bs4 import BeautifulSoup
from werkzeug.datastructures import MultiDict
from werkzeug.test import Client

from guided_topics.workbench.app import make_app
from guided_topics.workbench.bench import Bench
from guided_topics.workbench.guard import guarded

MARKUP = '"><img src=x onerror=alert(1)></textarea><script>alert(2)</script>'


class Visitor:
    """Reads pages and sends their forms, as a browser without scripts would."""

    def __init__(self, path, open_folder, pages):
        self.bench = Bench(path, open_folder)
        self.client = Client(guarded(make_app(self.bench, pages), "token", 80))

    def get(self, address, status=200):
        address = address if address.startswith("/token/") else f"/token/{address}"
        return _page(self.client.get(address, follow_redirects=True), status)

    def send(self, page, action, status=200, **fields):
        """Send the page's first form for `action`, and wait until its step has finished."""
        form = page.select_one(f"form[method=post][action$='{action}']")
        data = MultiDict((i["name"], i["value"]) for i in form.select("[type=hidden]"))
        data.update(fields)
        response = self.client.post(form["action"], data=data)
        if response.status_code == 303:
            if self.bench.job:
                self.bench.job.wait()
            return self.get(response.location, status)
        return _page(response, status)


def _page(response, status):
    assert response.status_code == status, response.text
    page = BeautifulSoup(response.text, "html.parser")
    assert not page.select("body script, [onerror]")
    return page


def text_of(page, selector):
    return " ".join(page.select_one(selector).text.split())


@contextmanager
def in_chromium(package, folder):
    """Yield a tab at the command's link. Nothing may go wrong in it, or be fetched from afar."""
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if not chromium:
        pytest.skip("There is no chromium on the PATH.")
    from playwright.sync_api import sync_playwright

    command = [sys.executable, "-m", package, "serve", folder, "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, preexec_fn=_heed_ctrl_c, **pipes) as server:
        try:
            with sync_playwright() as playwright:
                tab = playwright.chromium.launch(executable_path=chromium).new_page()
                link = re.search(r"http://127.0.0.1:\d+/[\w-]{22}/", server.stdout.readline())[0]
                faults, fetched = [], []
                for event in ("console", "pageerror", "dialog"):
                    tab.on(event, lambda fault: faults.append(fault))
                tab.on("request", lambda request: fetched.append(request.url))
                tab.goto(link)
                yield tab
            assert not [fault for fault in faults if "status of 40" not in str(fault)]
            assert [address for address in fetched if not address.startswith(link)] == []
            server.send_signal(signal.SIGINT)
            printed, complaints = server.communicate(timeout=30)
            assert (server.returncode, printed.splitlines()[-1], complaints) == (0, "Stopped.", "")
        finally:
            server.kill()


def _heed_ctrl_c():
    """A shell's background jobs inherit the order to ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def press(tab, key):
    """Press a key that leads to another page."""
    with tab.expect_navigation():
        tab.keyboard.press(key)


def assert_fits_a_tablet(tab):
    """And a phone, with every tab in sight."""
    for width in 768, 390:
        tab.set_viewport_size({"width": width, "height": 1024})
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        boxes = [link.bounding_box() for link in tab.locator(".top nav a").all()]
        assert max(box["x"] + box["width"] for box in boxes) <= width
    tab.set_viewport_size({"width": 1280, "height": 720})

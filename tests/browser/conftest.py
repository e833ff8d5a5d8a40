"""The built site, and a headless Chromium with scrollbars. Its tests skip where there is none."""

import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]
NAMES = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")  # Playwright's event loop must end before a notebook runs.
def browser():
    path = next(filter(None, map(shutil.which, NAMES)), None)
    if path is None:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, ignore_default_args=["--hide-scrollbars"]
        )


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = Path(sys.executable).with_name("jupyter-book")
    options = ["--config", ROOT / "book.yml", "--path-output", folder, "-W", "--keep-going", "-q"]
    done = subprocess.run([command, "build", ROOT, *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder / "_build" / "html"


@pytest.fixture(scope="module")
def address(site, serve):
    return f"{serve(site.parent)}/html"  # GitHub Pages also serves it below the root.


@pytest.fixture(scope="session")
def measure():
    """A JavaScript function that lists what is wrong with a page's layout."""
    return Path(__file__).with_name("measure.js").read_text("utf-8")


@pytest.fixture(scope="module")
def serve():
    """Serves a folder, and returns its address."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    def start(folder):
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder))
        threading.Thread(target=servers.enter_context(server).serve_forever, daemon=True).start()
        servers.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    with ExitStack() as servers:
        yield start


@pytest.fixture
def visit(browser):
    """Opens a page that can reach only its own server. Any error there fails the test."""
    faults, contexts = [], []

    def refuse(route):
        faults.append(f"asked for {route.request.url}")
        route.abort()

    def open_page(url, width=1280, scheme="light"):
        size, server = {"width": width, "height": 800}, "/".join(url.split("/")[:3])
        contexts.append(browser.new_context(viewport=size, color_scheme=scheme))
        page = contexts[-1].new_page()
        page.route(lambda other: not other.startswith((server, "data:", "blob:")), refuse)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(url)
        page.evaluate(
            "window.MathJax?.startup?.promise?.then(() => document.fonts.ready.then(() => 0))"
        )
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults

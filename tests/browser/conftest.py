"""Headless browsers with their ordinary scrollbars. The tests here skip where there is none."""

import shutil
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

NAMES = {
    "chromium": ("chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox", "firefox-esr"),
}


@pytest.fixture(scope="module")  # Playwright's event loop must end before a notebook runs.
def playwright():
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="module")
def browser(playwright, request):
    name = getattr(request, "param", "chromium")
    path = next(filter(None, map(shutil.which, NAMES[name])), None)
    if path is None:
        pytest.skip(f"needs {name} on the PATH")
    # Through that channel, Playwright drives a Firefox that it has not patched.
    own = {"channel": "moz-firefox"} if name == "firefox" else {}
    options = {"executable_path": path, "ignore_default_args": ["--hide-scrollbars"], **own}
    with getattr(playwright, name).launch(**options) as launched:
        yield launched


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
        emulates = browser.browser_type.name == "chromium"
        dark_or_light = scheme if emulates else "null"
        contexts.append(browser.new_context(viewport=size, color_scheme=dark_or_light))
        page = contexts[-1].new_page()
        if not emulates:  # Firefox cannot pretend a device's setting, so the reader chooses.
            page.add_init_script(f"if (location.host) localStorage.mode = '{scheme}'")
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

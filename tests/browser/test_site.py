"""The built book, as a reader's browser shows it."""

import re
import shutil
import subprocess
import sys
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).parents[2]
PAGES = re.findall(r"(?:root|file): (\S+)", (ROOT / "_toc.yml").read_text())
MATHJAX = "https://cdn.jsdelivr.net/npm/mathjax@3/"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = Path(sys.executable).with_name("jupyter-book")
    options = ["--config", ROOT / "book.yml", "--path-output", folder, "-W", "--keep-going", "-q"]
    done = subprocess.run([command, "build", ROOT, *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder / "_build" / "html"


@pytest.fixture(scope="module")
def address(site):
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def mathjax(tmp_path_factory):
    """The package that the site fetches from a CDN."""
    if (npm := shutil.which("npm")) is None:
        pytest.skip("needs npm, to fetch MathJax")
    folder = tmp_path_factory.mktemp("mathjax")
    subprocess.run([npm, "pack", "--silent", "mathjax@3.2.2"], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as archive:
        archive.extractall(folder, filter="data")
    return folder / "package"


def test_site_builds_with_every_page_in_its_contents(site):
    sources = [*ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb")]
    assert {path.relative_to(ROOT).with_suffix("").as_posix() for path in sources} == set(PAGES)
    assert all((site / f"{name}.html").is_file() for name in PAGES)


@pytest.mark.download
@pytest.mark.parametrize("name", PAGES)
def test_page_works_on_a_phone(name, browser, site, address, mathjax):
    page, faults = browser.new_page(viewport={"width": 375, "height": 740}), []

    def from_outside(route):
        url = route.request.url
        if url.startswith(MATHJAX):
            route.fulfill(path=mathjax / url.removeprefix(MATHJAX).partition("?")[0])
        else:
            faults.append(f"asked for {url}")
            route.abort()

    page.route(lambda url: not url.startswith(address), from_outside)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.goto(f"{address}/{name}.html")
    page.evaluate("window.MathJax?.startup?.promise")

    article = page.locator("article")
    assert article.locator(".math").count() == article.locator(".math mjx-container").count()
    assert article.locator("mjx-merror").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert article.locator("img").evaluate_all("all => all.every(i => i.naturalWidth && i.alt)")

    for link in set(page.locator("a[href]").evaluate_all("all => all.map(a => a.href)")):
        if link.startswith(address):
            parts = urlsplit(link)
            target = (site / unquote(parts.path[1:])).read_bytes()
            assert not parts.fragment or f'id="{unquote(parts.fragment)}"'.encode() in target, link

    sliders = page.locator(".irkit-slider").all()
    assert sliders or name.startswith("docs")
    for slider in sliders:
        before = slider.locator("img:visible").get_attribute("src")
        slider.locator("input").press("End")
        assert slider.locator("img:visible").get_attribute("src") != before
    assert not faults
    page.close()

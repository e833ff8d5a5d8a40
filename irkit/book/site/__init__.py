"""The Sphinx extension that ``book.yml`` loads, for what the theme has no option."""

from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

from irkit.book.site import pages, running, tables


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_config_value("irkit_solutions", True, "env")
    app.add_directive("results", tables.Results)
    app.connect("source-read", pages.remove_solutions)
    app.connect("doctree-resolved", pages.number_equations)
    app.connect("doctree-resolved", pages.keep_colours)
    app.connect("doctree-resolved", pages.unlink_task_names)
    app.connect("doctree-resolved", running.add_instructions)
    app.connect("build-finished", running.publish_files)
    return {"parallel_read_safe": True}

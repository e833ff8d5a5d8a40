"""What nbval leaves out when it compares a chapter's outputs with the stored ones."""


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):
        # HTML holds compressed pictures, and stderr holds progress bars.
        collector.skip_compare += ("text/html", "stderr")

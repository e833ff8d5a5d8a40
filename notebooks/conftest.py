"""How nbval runs a chapter, and what it leaves out when it compares the outputs."""

import pytest


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):
        # HTML holds compressed pictures, and stderr holds warnings.
        collector.skip_compare += ("text/html", "stderr")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    """Kernels start here: offline, and on the CPU, whose noise the stored outputs have."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        return (yield)

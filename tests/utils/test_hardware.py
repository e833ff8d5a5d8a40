import threading

import pytest
import torch

from irkit.utils import hardware

BUILT = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


@pytest.fixture
def gpu(monkeypatch):
    def pretend(capability, built=BUILT):
        hardware._unsupported.cache_clear()
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: built)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device=None: capability)

    yield pretend
    hardware._unsupported.cache_clear()


@pytest.mark.parametrize("capability", [(6, 1), (7, 0)], ids=["GTX 1080", "V100"])
def test_gpu_with_no_kernels_is_passed_over(capability, gpu):
    gpu(capability)
    with pytest.warns(match="Using the CPU.*no kernels"):
        assert hardware.choose_device().type == "cpu"
    with pytest.raises(ValueError, match="no kernels"):
        hardware.choose_device("cuda")


@pytest.mark.parametrize(
    ("capability", "built"),
    [((7, 5), BUILT), ((8, 9), BUILT), ((13, 0), BUILT), ((7, 0), ["sm_70"]), ((9, 0), ["gfx90a"])],
)
def test_gpu_with_kernels_is_used(capability, built, gpu):
    gpu(capability, built)
    assert hardware.choose_device().type == "cuda"


def test_threads_that_overlap_leave_tf32_as_it_was():
    switch, inside, leave = torch.backends.cudnn.conv, threading.Event(), threading.Event()
    before, seen = switch.fp32_precision, []

    def other():
        with hardware.exact_arithmetic():
            inside.set()
            leave.wait(10)
            seen.append(switch.fp32_precision)

    with hardware.exact_arithmetic():
        (thread := threading.Thread(target=other)).start()
        inside.wait(10)
    leave.set()
    thread.join()
    assert (seen, switch.fp32_precision) == (["ieee"], before)
    assert before != "ieee"

import torch

from irkit import book
from irkit.utils.hardware import choose_device


def test_only_the_bundled_prior_keeps_a_chapter_off_the_gpu(tiny, monkeypatch):
    monkeypatch.setattr(book.opening, "use_style", lambda: None)  # It would outlast the test.
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert book.start(tiny).host.type == choose_device().type == "cuda"
    book.start("tiny")
    assert choose_device().type == "cpu"
    assert choose_device("cuda").type == "cuda"

"""A check gives a verdict and a hint, whatever a student hands it."""

from fractions import Fraction

import numpy as np
import pytest
import sympy
import torch

from irkit import Result
from irkit.book import answers, check
from irkit.step import Rule

IMAGE = torch.rand(3, 4, 5, generator=torch.Generator().manual_seed(0))
CHECKS = {
    "choice": check("HINT", answers.choice("as good", "worse"))(lambda word: word == "worse"),
    "number": check("HINT", answers.number)(lambda n: answers.close(n, 2.5)),
    "numbers": check("HINT", answers.numbers(2))(lambda pair: sorted(pair) == [0, 1]),
    "image": check("HINT", answers.image(IMAGE))(lambda image: torch.allclose(image, IMAGE)),
    "function": check("HINT", answers.function("x", answers.number))(
        lambda f: answers.close(f(IMAGE), IMAGE.square().sum())
    ),
    "class": check("HINT", answers.subclass(Rule))(lambda cls: cls is Rule),
    "object": check("HINT", answers.instance(Rule))(lambda rule: True),
    "any": check("HINT")(lambda answer: answer + 1 == 99),
}
JUNK = [None, ..., "", "what", True, 1j, 10**400, np.nan, [], [[1], [2, 3]], {"a": 1}, int, print]
JUNK += [object(), torch.ones(2, 7), torch.ones(0), np.array(["a"]), sympy.Symbol("s"), lambda: 1]


def wiping(x):
    total = x.square().sum()
    x.zero_()
    return total


RIGHT = {
    "choice": ["worse", "Worse", "  WORSE. "],
    "number": [2.5, "2.5", Fraction(5, 2), sympy.Rational(5, 2), np.float32(2.5), [2.5]],
    "numbers": [[0, 1], (1.0, 0), {0, 1}, np.arange(2), torch.arange(2)],
    "image": [IMAGE.double(), IMAGE[None], IMAGE.numpy(), Result(IMAGE, 1, 1, True)],
    "function": [
        wiping,
        lambda x: float(x.square().sum()),
        lambda x: x.double().square().sum()[None].requires_grad_(),
        lambda x: (x.numpy() ** 2).sum(),
    ],
}


@pytest.mark.parametrize("kind", RIGHT)
def test_right_answer_passes_in_any_usual_form(kind, capsys):
    assert all(CHECKS[kind](answer) for answer in RIGHT[kind])
    assert capsys.readouterr().out == "Correct.\n" * len(RIGHT[kind])


@pytest.mark.parametrize("kind", CHECKS)
def test_anything_else_gets_a_verdict(kind, capsys):
    for answer in JUNK:
        assert CHECKS[kind](answer) is False
        assert "Not yet. " in capsys.readouterr().out


@pytest.mark.parametrize(
    ("kind", "answer", "hint"),
    [
        ("choice", "As good", "HINT"),
        ("choice", "bad", """expects "as good" or "worse", but got 'bad'"""),
        ("number", 2.7, "HINT"),
        ("number", -2.5, "sign"),
        ("number", 0.4, "reciprocal"),
        ("number", ..., "three dots"),
        ("numbers", [1, 2, 3], "a list of 2 numbers"),
        ("image", IMAGE.permute(1, 2, 0), "axes are in another order"),
        ("image", 255 * IMAGE, "lies on [0, 1]"),
        ("image", IMAGE / 0, "NaN or infinity"),
        ("function", 3.0, "Give the function itself"),
        ("function", lambda x, y: 0, "yours takes (x, y)"),
        ("function", lambda x: None, "returns nothing"),
        (
            "function",
            lambda x: x.square(),
            "expects one number, but got an array of shape (3, 4, 5)",
        ),
        ("function", lambda x: x.norm(), "square root"),
        ("function", lambda x: x.square().mean(), "too small by a factor of exactly 60"),
        ("function", lambda x: x.sqare(), "x.sqare()"),
        ("class", Rule(), "Give the class itself"),
    ],
)
def test_hint_fits_the_mistake(kind, answer, hint, capsys):
    assert CHECKS[kind](answer) is False
    assert hint in capsys.readouterr().out


def test_students_may_reuse_the_chapters_names(monkeypatch):
    image = IMAGE
    monkeypatch.setitem(globals(), "IMAGE", "scratch work")
    assert CHECKS["image"](image)

import pytest
import torch
import torch.nn.functional as F

from irkit.operators import Function, check_operator


def pool(x):
    return F.avg_pool2d(x, 2)


def replicate(y):
    return F.interpolate(y, scale_factor=2.0)


@pytest.mark.parametrize(
    ("A", "message"),
    [
        (Function(pool, adjoint=replicate), r"adjoint identity.*300%"),
        (Function(pool, adjoint=lambda y: replicate(y).roll(2, -1) / 4), "adjoint identity"),
        (Function(pool, adjoint=lambda y: y), "adjoint's shape"),
        (Function(lambda x: x**2), "linearity"),
        (Function(lambda x: x.clamp(0, 1)), "linearity"),
        (Function(lambda x: x + 0.1), "linearity"),
        (Function(lambda x: x - x.mean()), "independence"),
        (Function(pool, pinv=lambda y: replicate(y) / 4), "pseudo-inverse identity"),
        (Function(lambda x: x.flatten()), r"\(384,\).*batch first"),
        (Function(torch.fft.fft2), "view_as_real"),
        (Function(lambda x: x.detach()), "Autograd cannot follow"),
        (Function(lambda x: x @ torch.ones(5, 5)), "fails on"),
    ],
)
def test_check_names_what_is_wrong(A, message):
    with pytest.raises(ValueError, match=message):
        check_operator(A, (3, 8, 8))


def test_function_that_writes_to_its_argument_changes_no_input(randn):
    x = randn(2, 3, 4, 4)
    before, A = x.clone(), Function(lambda x: x.mul_(2))
    torch.testing.assert_close(A.pinv(A(x)), before)
    assert x.equal(before)


def test_missing_image_shape_is_asked_for():
    with pytest.raises(ValueError, match=r"shape=\(C, H, W\)"):
        Function(pool).pinv(torch.ones(3, 4, 4))
    with pytest.raises(ValueError, match=r"shape=\(C, H, W\)"):
        Function(lambda x: x.flatten(1)).pinv(torch.ones(48))

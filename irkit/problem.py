"""A restoration problem in the prior's units."""

from dataclasses import dataclass, replace
from typing import cast

import torch
from torch import Tensor

from irkit.operators.base import Operator
from irkit.operators.matrix import Matrix
from irkit.utils.space import Shape, Space


@dataclass(frozen=True)
class Problem:
    r"""A batch of measurements :math:`y = A x + \sigma_y n` of images :math:`x` on [-1, 1].

    Attributes:
        y: The measurements, batch first.
        A: The operator at the images' size. For a non-linear one it is only a function, which
            :meth:`irkit.method.Sampler.accept` keeps from the methods that need a matrix.
        sigma_y: The standard deviation of each image's noise, ``(B, 1, 1, 1)``.
        space: The shape, type and device of one image.
        y_given: The measurements on [0, 1], if it comes from :meth:`from_unit_range`.
    """

    y: Tensor
    A: Matrix
    sigma_y: Tensor
    space: Space
    y_given: Tensor | None = None

    @classmethod
    def of(
        cls, y: Tensor, A: Operator, sigma_y: Tensor | float = 0.0, shape: Shape | None = None
    ) -> "Problem":
        """The problem for a batch ``y``. For images on [0, 1], call the next method on it."""
        space = A.space_behind(y, shape)
        per_image = torch.as_tensor(sigma_y, dtype=y.dtype, device=y.device).expand(len(y))
        return cls(y, cast(Matrix, A.at(space)), per_image.view(-1, 1, 1, 1), space)

    def from_unit_range(self) -> "Problem":
        """The same problem for the image ``2x - 1``: what was on [0, 1] goes to [-1, 1]."""
        A, sigma_y = self.A, 2 * self.sigma_y
        if isinstance(A, Matrix):
            return replace(
                self, y=2 * self.y - A(self.space.ones()), sigma_y=sigma_y, y_given=self.y
            )
        shifted = cast(Matrix, lambda x: 2 * A((x + 1) / 2))
        return replace(self, y=2 * self.y, A=shifted, sigma_y=sigma_y, y_given=self.y)

    def is_explained_by(self, x: Tensor) -> bool:
        """Whether the images ``x`` give about ``y``, as far as its noise allows.

        Methods that only approach ``y`` always leave a residual. It must be a fraction of what a
        flat image would leave, or else too small to matter.
        """

        def rms(v: Tensor) -> Tensor:
            return v.reshape(len(v), -1).square().mean(1).sqrt()

        grey, ones = x.mean((1, 2, 3), keepdim=True), torch.ones_like(x)
        flat, full_range = self.y - self.A(grey * ones), self.A(ones) - self.A(-ones)
        allowed = 2 * self.sigma_y.flatten() + 0.25 * rms(flat) + 0.02 * rms(full_range)
        return bool((rms(self.y - self.A(x)) <= allowed).all())

r"""How a round of the parallel solver carries each state's change down to the later states.

.. math:: X_{k+1}^\text{new} = \text{step}_k(X_k) + J_k (X_k^\text{new} - X_k)

:func:`carry_down` is this equation as a loop. On a small image, that loop's time goes into
launching tiny kernels, so :class:`Scan` solves it for all the states at once.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.fft import irfft2, rfft2

from irkit.chain import Chain
from irkit.ddnm import Projection
from irkit.operators.cg import Map
from irkit.operators.matrix import Diagonalised
from irkit.schedule import Level
from irkit.spectral import GaussianModel
from irkit.step import Step
from irkit.unrolled import linear_part
from irkit.utils.seeding import PROBING, Noise

# A scan launches fewer kernels than the loop, but does more arithmetic. It takes over from this
# many states in a window, and on a CPU only up to this many values in a state.
SCAN_STATES, SCAN_VALUES = 8, 3 * 32 * 32
PROBES = 32  # Noise images that measure how much of each frequency the operator sees.
BLOCK, SMALLEST_GAIN = 32, 1e-8  # The product of a block's gains has to fit in float64.


def carry_down(jacobians: Sequence[Map], stepped: Tensor, old: Tensor) -> Tensor:
    """The new states: each one's step, plus what the change of the state before it does."""
    new = [stepped[0]]  # Its step started from a converged state, which does not change.
    for k, J in enumerate(jacobians):
        new.append(stepped[k + 1] + J(new[k] - old[k]))
    return torch.stack(new)


class Carry:
    """As it stands, this carries nothing: :math:`J_k = 0`, which is Jacobi iteration."""

    def __init__(self, chain: Chain) -> None:
        self.chain = chain

    def __call__(self, stepped: Tensor, old: Tensor, steps: range) -> Tensor:
        """The new states, from the ``old`` guesses and what the ``steps`` gave in their place."""
        return stepped

    def guess(self, x: Tensor, steps: range, draws: Sequence[Tensor]) -> Tensor:
        """First guesses of where ``steps`` lead from the state ``x``, with the noise ``draws``."""
        return x.expand(len(steps), *x.shape)

    def linear_part(self, v: Tensor, steps: range) -> Tensor:
        """What the rule's ``guide`` leaves of a change ``v`` of each step's estimate."""
        return linear_part(self.chain.step.rule, v, self.chain.levels_of(steps).stacked())


class Sweep(Carry):
    """State by state, for any step. As it stands, with the network's output held fixed.

    Attributes:
        model: The chain's own step, with something linear in place of the network.
    """

    def __init__(self, chain: Chain) -> None:
        super().__init__(chain)
        self.model = replace(chain.step, prior=lambda x_t, level: torch.zeros_like(x_t))
        self.jacobians: dict[int, Map] = {}  # Those of the window's steps only.
        self.zero: Tensor | None = None  # A state of zeros, which they all share.

    def __call__(self, stepped: Tensor, old: Tensor, steps: range) -> Tensor:
        if self.zero is None:
            self.zero = torch.zeros_like(old[0])
        self.jacobians = {
            k: self.jacobians.get(k) or jacobian(self.model, self.chain.levels[k], self.zero)
            for k in steps[1:]  # The first step has no change to carry.
        }
        return carry_down(list(self.jacobians.values()), stepped, old)


class GaussianSweep(Sweep):
    """With the Gaussian model in place of the network. Its own chain is the first guess."""

    def __init__(self, chain: Chain) -> None:
        super().__init__(chain)
        self.model = replace(chain.step, prior=GaussianModel(chain.noise.space))

    def guess(self, x: Tensor, steps: range, draws: Sequence[Tensor]) -> Tensor:
        states = [x]
        for k, z in zip(steps, draws, strict=True):
            states.append(self.model(states[-1], self.chain.levels[k], z))
        return torch.stack(states[1:])


def jacobian(model: Step, level: Level, zero: Tensor) -> Map:
    """An affine step less its value at ``zero``. For any other step, it still takes 0 to 0."""
    no_noise = model.image_of(zero)
    at_zero = model(zero, level, no_noise)
    return lambda change: model(change, level, no_noise) - at_zero


class Gains(NamedTuple):
    """The factors of :class:`Scan`'s Jacobians, with a row for each step.

    Attributes:
        diagonal: Of the Jacobian in the Fourier basis, within the null space and within the range.
    """

    alpha: Tensor
    beta: Tensor
    H: Tensor
    diagonal: Tensor


class Scan(Carry):
    r"""The Gaussian carry of noise-free DDNM, for all the states at once.

    With the Wiener filter :math:`H_k`, and the projector :math:`N` onto the null space,

    .. math:: J_k = \alpha_k N H_k + \beta_k (I - H_k), \qquad
              \alpha = a' / a, \quad \beta = \text{kept} / b

    The changes obey :math:`d_{k+1} = r_k + J_k d_k`, for the residuals :math:`r_k`. Within the null
    space, and within the range, :math:`J_k` is nearly a Fourier filter. So each frequency of each
    part nearly has a recurrence of its own, which :func:`scan` solves. One pass of iterative
    refinement then adds most of what that left out. The result is still linear in the residuals,
    and no state depends on a later one, so the solver's fixed point is the same.
    """

    def __init__(self, chain: Chain, A: Diagonalised) -> None:
        super().__init__(chain)
        space = chain.noise.space
        self.prior, self.size = GaussianModel(space), space.shape[1:]
        self.P_rgb = range_projector(A)
        probes = Noise([0], space._replace(shape=(PROBES, 1, *space.shape)), PROBING)(0)[0]
        seen = self._P_opponent(probes)
        # The work is done in opponent colours. Most operators treat any colours alike.
        self.P = self.P_rgb if seen.allclose(self.P_rgb(probes), atol=1e-4) else self._P_opponent
        power = rfft2(torch.stack([probes - seen, seen])).abs().square().sum(1)
        self.fractions = power / power.sum(0)  # Of each frequency, in the null space and the range.
        self.known = range(0)  # The steps that self.gains has rows for: one window at most.

    def __call__(self, stepped: Tensor, old: Tensor, steps: range) -> Tensor:
        if len(steps) == 1:
            return stepped
        if steps[0] not in self.known or steps[-1] not in self.known:
            self.known, self.gains = steps, self._gains(steps)
        start, stop = steps.start - self.known.start, steps.stop - self.known.start

        r = self.prior.to_opponent(stepped - old)
        Pr = self.P(r)
        d = self._nearly_solve(r - Pr, Pr, self.gains.diagonal[start:stop])

        # The first change is exact. For the later ones, solve again for the defect r + J d - d.
        alpha, beta, H, diagonal = (rows[start + 1 : stop] for rows in self.gains)
        before, later = d[:-1], d[1:]
        denoised = irfft2(H * rfft2(before), self.size)
        for_range = torch.addcmul(r[1:] - later, beta, before - denoised)
        for_null = torch.addcmul(for_range, alpha, denoised)  # The term with N has no range part.
        P_null, P_range = self.P(torch.stack([for_null, for_range])).unbind()
        correction = self._nearly_solve(for_null - P_null, P_range, diagonal)
        return old + self.prior.from_opponent(torch.cat([d[:1], later + correction]))

    def guess(self, x: Tensor, steps: range, draws: Sequence[Tensor]) -> Tensor:
        """The Gaussian model's own chain, as one round of it from guesses of zero."""
        X = torch.cat([x[None], x.new_zeros(len(steps), *x.shape)])
        model = replace(self.chain, step=replace(self.chain.step, prior=self.prior))
        return self(model.step_all(X[:-1], steps.start, torch.stack(list(draws))), X[1:], steps)

    def linear_part(self, v: Tensor, steps: range) -> Tensor:
        return v - self.P_rgb(v)

    def _P_opponent(self, v: Tensor) -> Tensor:
        return self.prior.to_opponent(self.P_rgb(self.prior.from_opponent(v)))

    def _nearly_solve(self, null_part: Tensor, range_part: Tensor, diagonal: Tensor) -> Tensor:
        """The changes for these residuals, if the steps kept parts and frequencies apart."""
        parts = rfft2(torch.stack([null_part, range_part], 1))
        in_null, in_range = irfft2(scan(diagonal, parts), self.size).unbind(1)
        return in_null + self.P(in_range - in_null)  # Filters leak, so project each part again.

    def _gains(self, steps: range) -> Gains:
        level = self.chain.levels_of(steps).stacked()
        alpha, beta = level.a_next / level.a, level.kept / level.b
        H = self.prior.gain(level.b / level.a)
        # What a projector takes from one frequency it spreads over all, where H has its mean.
        within = H.mean((-2, -1), keepdim=True)[:, None].lerp(H[:, None], self.fractions)
        diagonal = beta[:, None] + torch.stack([alpha - beta, -beta], 1) * within
        return Gains(alpha, beta, H, diagonal.clamp(min=SMALLEST_GAIN))


def range_projector(A: Diagonalised) -> Map:
    r""":math:`P = A^\dagger A`. If no singular value is 0, that is the cheaper :math:`V V^\top`."""
    return (lambda v: A.V(A.Vt(v))) if A.s.all() else (lambda v: A.pinv(A(v)))


def scan(gains: Tensor, terms: Tensor) -> Tensor:
    r"""Solve :math:`d_k = g_k d_{k-1} + t_k` elementwise, for gains of ``SMALLEST_GAIN`` or more.

    As in Proposition 1, it is a running sum: :math:`d_k = G_k \sum_{j \le k} t_j / G_j`, where
    :math:`G_k = g_0 \cdots g_k`.
    """
    if len(terms) <= BLOCK:
        G = gains.cumprod(0, dtype=torch.float64)
        return (G * (terms * G.reciprocal()).cumsum(0)).to(terms.dtype)  # Complex / is slow.
    half = len(terms) // 2
    head, rest = scan(gains[:half], terms[:half]), terms[half:].clone()
    rest[0].addcmul_(gains[half], head[-1])
    return torch.cat([head, scan(gains[half:], rest)])


def carry_for(chain: Chain, name: str, window: int) -> Carry:
    """The carry that :class:`~irkit.parallel.Parallel` calls ``name``, in the form that suits."""
    if name != "gaussian":
        return Sweep(chain) if name == "fixed" else Carry(chain)
    rule, space = chain.step.rule, chain.noise.space
    small = len(chain.noise.keys) * math.prod(space.shape) <= SCAN_VALUES
    pays = min(window, len(chain.levels)) >= SCAN_STATES and (small or space.device.type == "cuda")
    plain_step = type(chain.step) is Step
    if pays and plain_step and type(rule) is Projection and isinstance(rule.A, Diagonalised):
        return Scan(chain, rule.A)
    return GaussianSweep(chain)

import pytest
import torch
import torch.nn.functional as F

import irkit
from irkit import Fast, Plan
from irkit.fast.conditions import Conditions
from irkit.fast.plan import PLAN, Fit, bundled_plans
from irkit.fast.weights import unfitted
from irkit.metrics import psnr
from irkit.operators import BlockCS, Blur, Downsample, Function, Grayscale, Mask, kernels, masks
from irkit.priors import Prior
from irkit.priors.wrappers import Wrapper
from irkit.problem import Problem

SHAPE = 3, 96, 96


class Unknown(Wrapper):
    """A prior that irkit has no plan for."""

    identity = Prior.identity

    def denoise(self, x, sigma):
        return self.prior.denoise(x, sigma)


def problem_of(A, noise=0.0):
    return Problem.of(A(torch.zeros(1, *SHAPE)), A, noise, SHAPE).from_unit_range()


def own_plan(prior, A, steps=3):
    conditions = Conditions.of(problem_of(A))
    tables = torch.stack([unfitted(conditions, steps, t) for t in (0, 1)])
    return Plan(prior.identity(), (Fit("mine", conditions, tables),))


@pytest.mark.parametrize(
    ("A", "family", "steps"),
    [
        (Downsample(3), "downsampling", 4),
        (Function(lambda x: F.avg_pool2d(x, 4)), "downsampling", 4),
        (Blur(kernels.motion(9)), "blur", 4),
        (Function(lambda x: (x + x.roll(1, -1)) / 2), "blur", 4),
        (Mask(masks.text(96, 96)), "mask", 4),
        (Function(lambda x: x[..., ::2, ::2]), "mask", 4),
        (Mask(masks.square(96, 96, 0.6)), "mask", 8),
        (BlockCS(0.25), "sensing", 4),
        (Mask(masks.text(96, 96)) @ Blur(kernels.gaussian(1)), "other", 10),
        (Grayscale(), "colour", 8),
        (Function(lambda x: x.mean(1, keepdim=True)), "colour", 8),
    ],
    ids=str,
)
def test_weights_follow_what_the_operator_does(A, family, steps, tiny):
    method = Fast().planned(tiny, problem_of(A))
    assert (method.conditions.family, method.steps) == (family, steps)


@pytest.mark.parametrize(
    ("A", "noise"),
    [
        (Downsample(3), 0),
        (Mask(masks.random(96, 96, 0.6)), 0),
        (BlockCS(0.4), 0),
        (Blur(kernels.uniform(7), "circular"), 0.03),
    ],
    ids=str,
)
def test_bundled_plan_beats_unfitted_weights_on_operators_that_it_has_not_seen(A, noise, tiny):
    x = torch.stack([irkit.sample_photo(n)[:, 80:176, 80:176] for n in ("coffee", "astronaut")])
    y = irkit.degrade(x, A, noise=noise)
    fitted, plain = (
        psnr(irkit.restore(y, A, noise=noise, prior=prior, steps=4).image, x).mean()
        for prior in (tiny, Unknown(tiny))
    )
    assert fitted > plain + 0.15


def test_prior_with_no_plan_takes_more_steps(tiny, photo, check_restored):
    A = Downsample(4)
    result = irkit.restore(A(photo), A, noise=0, prior=Unknown(tiny))
    assert result.network_calls == 10
    check_restored(result.image, photo, A, lead=0.3)


def test_function_that_subsamples_is_as_good_as_its_mask(photo):
    keep = torch.zeros(48, 64, dtype=torch.bool)
    keep[1::3, 1::3] = True
    sample = Function(lambda x: x[..., 1::3, 1::3], photo.shape)
    as_function, as_mask = (irkit.restore(A(photo), A, noise=0).image for A in (sample, Mask(keep)))
    assert psnr(as_function, as_mask) > 45


@pytest.mark.download
def test_cifar_prior_has_a_plan():
    assert irkit.load_prior("google/ddpm-cifar10-32").identity() in bundled_plans()


def test_own_plan_is_used_from_its_file(tiny, photo, tmp_path):
    A, path = Downsample(4), tmp_path / "plan.safetensors"
    (plan := own_plan(tiny, A)).save(path)
    kept, stored = (irkit.restore(A(photo), A, noise=0, method=Fast(plan=p)) for p in (plan, path))
    assert stored.network_calls == 3
    assert stored.image.equal(kept.image)
    with pytest.raises(ValueError, match="exists"):
        plan.save(path)


def test_own_plan_is_refused_for_another_prior_and_left_for_other_damage(tiny, photo):
    A, method = Mask(masks.text(48, 64)), Fast(plan=own_plan(tiny, Downsample(4)))
    with pytest.raises(ValueError, match="fitted for another prior"):
        irkit.restore(photo, A, method=method, prior=Unknown(tiny))
    with pytest.warns(UserWarning, match="another kind of damage"):
        result = irkit.restore(photo, A, method=method)
    assert result.image.equal(irkit.restore(photo, A).image)


@pytest.mark.parametrize("fault", ["nan", "columns", "family", "missing"])
def test_damaged_plan_is_refused(fault, tiny, tmp_path):
    own_plan(tiny, Downsample(4)).save(path := tmp_path / "plan.safetensors")
    tables, settings = PLAN.load(path)
    wrong = {"nan": {"0": tables["0"] * torch.nan}, "columns": {"0": tables["0"][..., 1:]}}
    settings["fits"][0]["family"] += "?" * (fault == "family")
    PLAN.save(path, {} if fault == "missing" else wrong.get(fault, tables), settings)
    with pytest.raises(ValueError, match="damaged"):
        Fast(plan=path)


@pytest.mark.parametrize("noise", [0.03, 0.1])
@pytest.mark.parametrize(
    "A",
    [
        Downsample(2),
        Blur(kernels.gaussian(0.6), "circular"),
        Blur(kernels.uniform(7), "circular"),
        Mask(masks.random(64, 64, 0.1)),
        *map(BlockCS, (0.4, 0.6, 0.85)),
    ],
    ids=str,
)
@pytest.mark.parametrize("planned", [True, False])
def test_noise_leaves_no_grain_in_a_clear_sky(A, noise, planned, tiny):
    sky, prior = irkit.sample_photo("rocket")[:, :64, :64], tiny if planned else Unknown(tiny)
    y = irkit.degrade(sky, A, noise=noise)
    assert (irkit.restore(y, A, noise=noise, prior=prior).image - sky).diff().std() < noise / 6

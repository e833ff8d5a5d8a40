import pytest
import torch
import torch.nn.functional as F

import irkit
from irkit import Fast, Plan
from irkit.cli import main
from irkit.metrics import psnr
from irkit.operators import Downsample, Function, Mask, Nonlinear, masks
from irkit.priors import DiffusionModel
from irkit.schedule import Schedule
from irkit.training.fitting import Differentiable

QUICK = {"perceptual": 0, "size": 32, "progress": False}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for name in "cat", "coffee", "rocket":
        irkit.save_image(irkit.sample_photo(name), folder / f"{name}.png")
    return folder


def test_fitting_lowers_the_error_on_another_photo(folder, tiny, photo):
    A = Function(lambda x: F.avg_pool2d(x, 2))
    settings = QUICK | {"steps": 2, "start": Plan(tiny.identity()), "noise": 0.03}
    y, scores = irkit.degrade(photo, A, noise=0.03), []
    for iterations in 1, 60:
        method = Fast(plan=irkit.tune(folder, A, iterations=iterations, **settings))
        result = irkit.restore(y, A, noise=0.03, shape=photo.shape, method=method)
        scores.append(psnr(result.image, photo))
    assert result.network_calls == 2
    assert scores[1] > scores[0] + 0.3


def test_same_seed_gives_the_same_plan_and_the_network_stays(folder, tiny):
    before, A = [p.clone() for p in tiny.network.parameters()], Mask(masks.text(70, 90))
    with torch.no_grad():
        a, b, c = (irkit.tune(folder, A, iterations=3, seed=s, **QUICK) for s in (0, 0, 1))
    assert a.fits[0].tables.equal(b.fits[0].tables)
    assert not a.fits[0].tables.equal(c.fits[0].tables)
    assert all(map(torch.equal, before, tiny.network.parameters()))


@pytest.mark.parametrize("side", [8, 128])  # The larger is recomputed in the backward pass.
def test_gradient_by_the_noise_level_passes_through_a_whole_time(side):
    schedule = Schedule.linear()

    def network(x_t, t):
        """The noise for pixels of variance 0.1."""
        a, b = (v.to(x_t).view(-1, 1, 1, 1) for v in schedule.scales(t))
        return b * x_t / (0.1 * a**2 + b**2)

    sigma = schedule.sigmas(torch.tensor([100])).requires_grad_()
    level, x = schedule.levels_at(sigma), torch.ones(1, 3, side, side).double()
    eps = Differentiable(DiffusionModel(network), timed=True)(level.a * x, level)
    (found,) = torch.autograd.grad((x - sigma * eps).mean(), sigma)
    (exact,) = torch.autograd.grad(0.1 / (0.1 + sigma**2), sigma)
    torch.testing.assert_close(found, exact, rtol=0.1, atol=0)


@pytest.mark.parametrize(
    ("tasks", "settings", "message"),
    [
        ([], {}, "No task"),
        ("sr5", {}, "task is"),
        (["sr4", Nonlinear(torch.sin)], {}, "linear operator"),
        (Mask(masks.text(20, 20)), {}, "at least 32"),
        ("sr4", {"steps": 50}, "steps"),
        ("sr4", {"noise": 25}, "noise"),
    ],
    ids=str,
)
def test_bad_arguments_are_refused(tasks, settings, message, folder):
    with pytest.raises(ValueError, match=message):
        irkit.tune(folder, tasks, **QUICK | settings)


@pytest.mark.parametrize("task", ["sr2", "sr --scale 2"])
def test_command_writes_the_plan_that_restore_uses(task, folder, photo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tune = f"tune {folder} --task {task} --steps 3 --iterations 2 --perceptual 0 --size 32 -q"
    assert main(tune.split()) == 0
    written = (tmp_path / "plan.safetensors").read_bytes()
    assert main(tune.split()) == 1
    assert (tmp_path / "plan.safetensors").read_bytes() == written

    irkit.save_image(photo, "y.png")
    restore = "restore y.png -o x.png --task sr --scale 2 --plan plan.safetensors --temperature 0.5"
    assert main(restore.split()) == 0
    method = Fast(plan="plan.safetensors", temperature=0.5)
    expected = irkit.restore(irkit.load_image("y.png"), Downsample(2), method=method).image
    assert (irkit.load_image("x.png") - expected.clamp(0, 1)).abs().max() < 0.51 / 255


def test_command_replaces_nothing_but_a_plan(folder, capsys):
    before = (photo := folder / "cat.png").read_bytes()
    assert main(["tune", str(folder), "--task", "sr4", "-o", str(photo), "--overwrite"]) == 1
    assert "is not a plan" in capsys.readouterr().err
    with pytest.raises(ValueError, match="is not a plan"):
        Plan("").save(photo, overwrite=True)
    assert photo.read_bytes() == before


def test_prior_without_a_gradient_is_refused(folder):
    prior = DiffusionModel(lambda x_t, t: torch.from_numpy(x_t.numpy()))
    with pytest.raises(ValueError, match="autograd"):
        irkit.tune(folder, "sr4", prior=prior, **QUICK)

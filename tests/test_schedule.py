import pytest
import torch

from irkit.schedule import CLEAN, Schedule

SCHEDULE = Schedule.linear()


def test_published_values():
    a, b = SCHEDULE.scales([CLEAN, 0, 499, 990, 999])
    assert (a**2).tolist() == pytest.approx([1, 0.9999, 0.078587, 4.8370e-5, 4.0358e-5], rel=2e-5)
    torch.testing.assert_close(a**2 + b**2, torch.ones(5).double())


@pytest.mark.parametrize("steps", [1, 7, 100, 501, 1000])
def test_each_step_falls_and_lands_on_the_next(steps):
    levels = SCHEDULE.levels(SCHEDULE.uniform_grid(steps))
    assert len(levels) == steps
    assert levels.t[0] >= 1000 - 1000 / steps - 1
    assert (levels.b_next < levels.b).all()
    assert levels.a_next[:-1].equal(levels.a[1:])
    assert (levels.t[-1], levels.a_next[-1], levels.b_next[-1]) == (0, 1, 0)


@pytest.mark.parametrize("steps", [0, 1001, 2.5])
def test_bad_step_count_is_refused(steps):
    with pytest.raises(ValueError, match="from 1 to 1000"):
        SCHEDULE.uniform_grid(steps)


def test_timestep_aware_grid_is_the_published_one():
    times = Schedule.linear().tas_grid(100)
    assert (times[0], len(set(times)), times[-8:]) == (999, 97, [4, 3, 2, 1, 0, 0, 0, 0])


def test_root_grid_is_diffpirs():
    assert Schedule.linear().root_grid(5) == [999, 499, 292, 133, 0]


@pytest.mark.parametrize("times", [[], [5, 9], [1000, 0], [5.5]])
def test_grid_of_wrong_times_is_refused(times):
    with pytest.raises(ValueError, match="grid"):
        Schedule.linear().grid(times, 10)

import pytest
import torch

from irkit.operators.cg import least_squares


@pytest.mark.parametrize(("rows", "rank"), [(4, 4), (20, 9), (9, 3)])
def test_damped_and_undamped_solutions_match_dense_algebra(rows, rank, randn):
    M, y = randn(rows, rank) @ randn(rank, 9), randn(3, rows)
    y[2] = 0
    x = least_squares(
        lambda x: x.flatten(1) @ M.T,
        lambda y: (y @ M).view(-1, 1, 3, 3),
        y,
        iterations=1000,  # Far more than needed: going on must do no harm.
        damping=torch.tensor([0, 0.5, 0]).double().view(3, 1, 1, 1),
    ).flatten(1)
    torch.testing.assert_close(x[0], torch.linalg.pinv(M) @ y[0])
    torch.testing.assert_close(x[1], torch.linalg.solve(M.T @ M + torch.eye(9) / 2, M.T @ y[1]))
    assert not x[2].any()

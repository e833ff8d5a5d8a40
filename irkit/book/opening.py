"""The first call of every chapter, which holds its one setting: the prior."""

import ast
from dataclasses import dataclass, replace

import torch
from IPython.core.interactiveshell import InteractiveShell
from torch import Tensor

from irkit.book.figures import use_style
from irkit.io.files import PathLike
from irkit.priors import Prior, load_prior
from irkit.schedule import Level
from irkit.utils import hardware
from irkit.utils.space import Space


def start(prior: Prior | PathLike = "tiny") -> Prior:
    """Set the book's style, and load what :func:`irkit.load_prior` takes.

    With the bundled prior, irkit stays on the CPU by default from here on: a GPU draws other noise
    than the chapters show. Any other runs on a GPU if there is one, and at every image size. The
    chapters' thresholds are the bundled prior's, so with another a failed assertion is printed,
    and the chapter goes on.
    """
    use_style()
    hardware.prefer_gpu = prior != "tiny"
    transformers = InteractiveShell.instance().ast_transformers
    transformers[:] = [each for each in transformers if not isinstance(each, ReportClaims)]
    if prior == "tiny":
        return load_prior()
    transformers.append(ReportClaims())
    return Anywhere(load_prior(prior), hardware.choose_device())


@dataclass
class Anywhere(Prior):
    """A ``prior`` that runs on its ``host``, whatever the size and device of the images."""

    prior: Prior
    host: torch.device
    precision: str = "float32"

    def __post_init__(self) -> None:
        self.schedule = self.prior.schedule

    def __call__(self, x_t: Tensor, level: Level) -> Tensor:
        return self._for(x_t)(x_t.to(self.host), level.to(self.host, x_t.dtype)).to(x_t.device)

    def denoise(self, x: Tensor, sigma: Tensor | float) -> Tensor:
        sigma = torch.as_tensor(sigma, dtype=x.dtype, device=self.host)
        return self._for(x).denoise(x.to(self.host), sigma).to(x.device)

    def prepared(self, space: Space, precision: str = "auto") -> Prior:
        return replace(self, precision=precision)

    def fingerprint(self) -> str:
        return self.prior.fingerprint()

    def _for(self, x: Tensor) -> Prior:
        return self.prior.prepared(Space(tuple(x.shape[1:]), x.dtype, self.host), self.precision)


class ReportClaims(ast.NodeTransformer):
    """Turns ``assert claim`` into ``claim or print(...)``."""

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        message = ast.Constant(f"Not so with this prior: {ast.unparse(node.test)}")
        report = ast.Call(ast.Name("print", ast.Load()), [message], [])
        return ast.copy_location(ast.Expr(ast.BoolOp(ast.Or(), [node.test, report])), node)

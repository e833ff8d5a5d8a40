"""Chapters away from the checkout: with a pretrained prior, and with a broken sampler."""

from pathlib import Path

import nbformat
import pytest
import torch
from diffusers import DDPMPipeline, DDPMScheduler, UNet2DModel
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

CHAPTERS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
SETTING = 'prior = book.start("tiny")'


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prior")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        unet = UNet2DModel(
            sample_size=64,
            block_out_channels=(4,),
            down_block_types=("DownBlock2D",),
            up_block_types=("UpBlock2D",),
            layers_per_block=1,
            norm_num_groups=2,
            mid_block_type=None,
        )
    DDPMPipeline(unet, DDPMScheduler(prediction_type="sample")).save_pretrained(folder)
    return folder


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_chapter_runs_with_a_diffusers_folder(path, untrained, tmp_path, request):
    notebook = nbformat.read(path, 4)
    (cell,) = (cell for cell in notebook.cells if SETTING in cell.source)
    # Between them, these three use a prior in every way that any chapter does.
    if path.stem[:2] not in ("01", "03", "09") and not request.config.getoption("every_chapter"):
        pytest.skip("needs --every-chapter")
    cell.source = cell.source.replace(SETTING, f"prior = book.start({str(untrained)!r})")
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    # An untrained network restores nothing, and the first chapter must notice.
    assert path.stem[:2] != "01" or "Not so with this prior: claim(psnr(result.image" in printed


def test_broken_sampler_fails_the_first_chapter(tmp_path):
    notebook = nbformat.read(CHAPTERS[0], 4)
    sabotage = "import irkit.step; irkit.step.Step.__call__ = lambda self, x_t, level, z: x_t"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(sabotage))
    with pytest.raises(CellExecutionError, match="AssertionError"):
        NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

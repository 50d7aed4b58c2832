import numpy as np
import pytest

from tests.html.written import NAME, with_shipped_rows


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
    yield page
    page.close()
    assert faults == []


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """The pages of some shipped rows, a long run, and two of a user's own.

    One of those gives whole numbers, and is named in markup. The other has test only.
    """
    written = with_shipped_rows(tmp_path_factory.mktemp("study"))
    whole = {split: np.round(rows).clip(1, 5) for split, rows in written.noisy(NAME, 1.6).items()}
    written.imported(NAME, whole)
    written.imported("late", written.noisy("late", 0.05, ["test"]))
    settings = {
        "encoder": {"layers": 24, "frozen_layers": 0},
        "loss": {"alpha_0": 1, "alpha_T": 0.7, "beta_0": 0.1, "beta_T": 0.4, "regression": "mse"},
        "training": {"epochs": 1, "batch_size": 2, "accumulation": 1, "max_steps": 45},
    }
    epoch = {"epoch": 1, "step": 45, "train_loss": 1, "alpha": 0.7, "beta": 0.4}
    run = {"checkpoint": "a/deberta-v3-large", "curves": [epoch], "chosen_epoch": 1}
    written.trained("dynaord_full", 1.2, "dynaord", "long", settings=settings, **run)
    written.pages = written.build()
    return written

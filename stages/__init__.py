"""SemEval-2026 Task 5: the pipeline's stages, the command line and the Python API."""

import atexit
import gc
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api import Workspace, compare, evaluate, load
    from .core.errors import UserError
    from .rating.model import Model
    from .stats.scoring import Comparison, Difference, Evaluation

    __version__: str

__all__ = [
    "Comparison",
    "Difference",
    "Evaluation",
    "Model",
    "UserError",
    "Workspace",
    "compare",
    "evaluate",
    "load",
]

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# Or a checkpoint with only `.bin` weights is downloaded twice, and reported to a third service.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
# Or on a GPU, transformers downloads unpinned kernels from the hub and runs them.
os.environ.setdefault("USE_HUB_KERNELS", "0")


def _collect_seldom() -> None:
    """For our processes, not a user's program: collecting costs torch's imports a sixth."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


if __name__ == "stages":
    _collect_seldom()
    if "DVC_STAGE" in os.environ:
        from .workspace.orphans import end_with_dvc

        end_with_dvc()

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Every stage imports this package, so the API is imported only when it is used."""
        if name == "__version__":
            from .workspace.release import version

            return version()
        if name in __all__:
            from . import api

            return getattr(api if hasattr(api, name) else api.scoring, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]

"""Which committed results no longer follow from the code and parameters."""

import tempfile
from pathlib import Path

from .graph import Pipeline
from .processes import output


def stale_stages(workspace: Path, commit: str | None) -> list[str]:
    """Those that write committed files, in the working tree or at a commit. It needs no cache."""
    if commit:
        with tempfile.TemporaryDirectory() as scratch:
            output("git", "clone", "--shared", "--no-checkout", ".", scratch, cwd=workspace)
            output("git", "checkout", "--detach", commit, cwd=Path(scratch))
            return stale_stages(Path(scratch), None)
    pipeline = Pipeline(workspace)
    affected = pipeline.with_descendants(*filter(pipeline.is_stale, pipeline.order))
    return [n for n in affected if any(not out.use_cache for out in pipeline.stages[n].outs)]

"""The functions that `import spirv_mlir` offers. They read no settings file and write nothing."""

from spirv_mlir.api.models import Dispatch, ModelResult, run_model
from spirv_mlir.api.results import Coverage, Diagnostic, Error, Need, RelatedPlace, SourcePlace, Unreached
from spirv_mlir.api.running import RunResult, run
from spirv_mlir.api.texts import deserialize, lint, serialize

__all__ = [
    "Coverage",
    "Diagnostic",
    "Dispatch",
    "Error",
    "ModelResult",
    "Need",
    "RelatedPlace",
    "RunResult",
    "SourcePlace",
    "Unreached",
    "deserialize",
    "lint",
    "run",
    "run_model",
    "serialize",
]

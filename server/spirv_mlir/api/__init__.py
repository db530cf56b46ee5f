"""The functions that `import spirv_mlir` offers. They read no settings file and write nothing."""

from spirv_mlir.api.models import Dispatch, ModelResult, run_model
from spirv_mlir.api.results import Diagnostic, Error, RelatedPlace, SourcePlace
from spirv_mlir.api.running import RunResult, run
from spirv_mlir.api.texts import deserialize, lint, serialize

__all__ = [
    "Diagnostic",
    "Dispatch",
    "Error",
    "ModelResult",
    "RelatedPlace",
    "RunResult",
    "SourcePlace",
    "deserialize",
    "lint",
    "run",
    "run_model",
    "serialize",
]

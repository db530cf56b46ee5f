"""Language server, linter and binary encoder for MLIR's SPIR-V dialect.

The names in `__all__` are public. Every module in the package is internal.
"""

__version__ = "0.2.0"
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

# Every command imports this file, so it imports nothing, not even `typing`, until a name is asked for.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from spirv_mlir.api import (
        Coverage,
        Diagnostic,
        Dispatch,
        Error,
        ModelResult,
        Need,
        RelatedPlace,
        RunResult,
        SourcePlace,
        Unreached,
        deserialize,
        lint,
        run,
        run_model,
        serialize,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from spirv_mlir import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]

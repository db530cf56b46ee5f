"""Prints a model on which docs/reference/tuning.md measures `tune --all`, as input for `iree-compile`.

Usage: python benchmarks/tuning_models.py perceptron|attention|convolutions
"""

from __future__ import annotations

import sys
from typing import NamedTuple


class Tensor(NamedTuple):
    name: str
    shape: tuple[int, ...]
    element: str

    @property
    def type(self) -> str:
        return f"tensor<{'x'.join(map(str, self.shape))}x{self.element}>"


class Model:
    """Builds one function, whose weights are arguments."""

    def __init__(self, element: str) -> None:
        self._element = element
        self._inputs: list[Tensor] = []
        self._lines = [f"%zero = arith.constant 0.0 : {element}"]

    def input(self, *shape: int) -> Tensor:
        self._inputs.append(Tensor(f"%in{len(self._inputs)}", shape, self._element))
        return self._inputs[-1]

    def _new(self, shape: tuple[int, ...], text: str) -> Tensor:
        result = Tensor(f"%v{len(self._lines)}", shape, self._element)
        self._lines.append(f"{result.name} = {text.replace('RESULT', result.type)}")
        return result

    def empty(self, *shape: int) -> Tensor:
        return self._new(shape, "tensor.empty() : RESULT")

    def apply(self, op: str, inputs: list[Tensor], shape: tuple[int, ...], tail: str = "-> RESULT") -> Tensor:
        fill = f"linalg.fill ins(%zero : {self._element}) outs({self.empty(*shape).name} : RESULT) -> RESULT"
        names, types = ", ".join(each.name for each in inputs), ", ".join(each.type for each in inputs)
        return self._new(
            shape, f"{op} ins({names} : {types}) outs({self._new(shape, fill).name} : RESULT) {tail}"
        )

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        op = "linalg.batch_matmul" if len(a.shape) == 3 else "linalg.matmul"
        return self.apply(op, [a, b], (*a.shape[:-1], b.shape[-1]))

    def biased(self, x: Tensor) -> Tensor:
        outer = list(range(len(x.shape) - 1))
        bias = self.apply("linalg.broadcast", [self.input(x.shape[-1])], x.shape, f"dimensions = {outer}")
        return self._new(x.shape, f"arith.addf {x.name}, {bias.name} : RESULT")

    def dense(self, x: Tensor, width: int) -> Tensor:
        return self.biased(self.matmul(x, self.input(x.shape[-1], width)))

    def relu(self, x: Tensor) -> Tensor:
        zeros = self._new(x.shape, "arith.constant dense<0.0> : RESULT")
        return self._new(x.shape, f"arith.maximumf {x.name}, {zeros.name} : RESULT")

    def softmax(self, x: Tensor) -> Tensor:
        op = f"linalg.softmax dimension({len(x.shape) - 1}) ins({x.name} : RESULT)"
        return self._new(x.shape, f"{op} outs({self.empty(*x.shape).name} : RESULT) -> RESULT")

    def transposed(self, x: Tensor, *order: int) -> Tensor:
        shape = tuple(x.shape[axis] for axis in order)
        return self.apply("linalg.transpose", [x], shape, f"permutation = {list(order)}")

    def split(self, x: Tensor, heads: int) -> Tensor:
        shape = (x.shape[0], heads, x.shape[1] // heads)
        grouping = f"[[0], [1, 2]] output_shape {list(shape)}"
        return self._new(shape, f"tensor.expand_shape {x.name} {grouping} : {x.type} into RESULT")

    def flattened(self, x: Tensor) -> Tensor:
        width, inner = 1, list(range(1, len(x.shape)))
        for axis in inner:
            width *= x.shape[axis]
        return self._new(
            (x.shape[0], width), f"tensor.collapse_shape {x.name} [[0], {inner}] : {x.type} into RESULT"
        )

    def windowed(self, op: str, x: Tensor, window: Tensor, stride: int, channels: int) -> Tensor:
        side = (x.shape[1] - window.shape[0]) // stride + 1
        steps = f"{{dilations = dense<1> : tensor<2xi64>, strides = dense<{stride}> : tensor<2xi64>}}"
        return self.apply(f"{op} {steps}", [x, window], (x.shape[0], side, side, channels))

    def convolution(self, x: Tensor, filters: int) -> Tensor:
        weights = self.input(3, 3, x.shape[3], filters)
        return self.relu(self.biased(self.windowed("linalg.conv_2d_nhwc_hwcf", x, weights, 1, filters)))

    def pooled(self, x: Tensor, side: int) -> Tensor:
        return self.windowed("linalg.pooling_nhwc_max", x, self.empty(side, side), side, x.shape[3])

    def text(self, result: Tensor) -> str:
        arguments = ", ".join(f"{each.name}: {each.type}" for each in self._inputs)
        body = "".join(f"  {line}\n" for line in [*self._lines, f"return {result.name} : {result.type}"])
        return f"func.func @main({arguments}) -> {result.type} {{\n{body}}}\n"


def perceptron() -> str:
    model = Model("f32")
    x = model.input(512, 1024)
    for width in (2048, 1024):
        x = model.relu(model.dense(x, width))
    return model.text(model.softmax(model.dense(x, 256)))


def attention() -> str:
    model = Model("f16")
    x = model.input(1024, 768)
    queries, keys, values = (model.split(model.dense(x, 768), 12) for _ in "qkv")
    scores = model.softmax(model.matmul(model.transposed(queries, 1, 0, 2), model.transposed(keys, 1, 2, 0)))
    heads = model.matmul(scores, model.transposed(values, 1, 0, 2))
    return model.text(model.dense(model.flattened(model.transposed(heads, 1, 0, 2)), 768))


def convolutions() -> str:
    model = Model("f32")
    x = model.pooled(model.convolution(model.input(1, 66, 66, 64), 128), 2)
    x = model.pooled(model.convolution(model.convolution(x, 128), 256), 7)
    return model.text(model.softmax(model.dense(model.flattened(x), 1000)))


if __name__ == "__main__":
    models = {each.__name__: each for each in (perceptron, attention, convolutions)}
    if len(sys.argv) != 2 or sys.argv[1] not in models:
        sys.exit(__doc__)
    print(models[sys.argv[1]](), end="")

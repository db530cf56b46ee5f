"""What a kernel asks of a device, and whether a device has it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from math import prod

from spirv_mlir.analysis.bindings import slot_name, slot_of
from spirv_mlir.analysis.calls import functions_reached_from, variable_uses
from spirv_mlir.analysis.entry_points import mode_name, mode_ops, mode_values
from spirv_mlir.analysis.requirements.demands import variable_type
from spirv_mlir.analysis.requirements.needs import enum_name
from spirv_mlir.binary.reader import Operands, read
from spirv_mlir.execute.vulkan.features import FEATURES_FOR, FLOAT_CONTROLS, MODE_FEATURES
from spirv_mlir.execute.vulkan.messages import Binding, DeviceInfo, DeviceRefusal, Kernel, MatrixProduct, Slot
from spirv_mlir.ir import types as t
from spirv_mlir.ir.layout import STD430, layout_of, rounded_up
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.inputs import spec_constants_of
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.kernel.limits import workgroup_variables
from spirv_mlir.kernel.program.spellings import Spellings
from spirv_mlir.spec import khronos
from spirv_mlir.text.wording import listed

_GL_COMPUTE = 5
_SUBGROUP_CAPABILITIES = ("GroupNonUniform", "Subgroup", "CooperativeMatrix")
# By Vulkan's minor version.
_NEWEST_SPIRV = {1: (1, 3), 2: (1, 5)}


def kernel_of(launch: Launch, binary: bytes, needs_subgroup_size: bool) -> Kernel:
    """Raises `DeviceRefusal` for a kernel that we could launch on no Vulkan device."""
    contents = read(binary)
    capabilities, entries = [], []
    for instruction in contents.instructions:
        operands = Operands(instruction)
        if instruction.name == "OpCapability":
            fact = khronos.enumerants("Capability").by_value(number := operands.word())
            capabilities.append(fact.name if fact else str(number))
        elif instruction.name == "OpEntryPoint" and operands.take(2)[0] == _GL_COMPUTE:
            entries.append(operands.string())
    if not entries:
        raise DeviceRefusal("Vulkan runs only a `GLCompute` entry point, and the module has none")
    name = entries[0] if len(entries) == 1 else launch.function.form.symbol
    if name not in entries:
        raise DeviceRefusal(f"`@{launch.function.form.symbol}` is not a `GLCompute` entry point")

    functions = functions_reached_from(launch.function)
    ops = [op for function in functions for op in function.walk()]
    uses = variable_uses(launch.module)
    bindings, push_size, spellings = {}, 0, Spellings(launch.spec)
    variables = {variable: None for function in functions for variable in uses.get(function, ())}
    for variable in variables:
        pointer = variable_type(variable.form)
        assert pointer
        if pointer.storage == "PushConstant":
            push_size = max(push_size, layout_of(spellings.sized(variable, pointer.pointee), STD430).extent)
        elif pointer.storage in ("StorageBuffer", "Uniform", "UniformConstant"):
            binding = _binding(variable, pointer)
            bindings[binding.slot] = binding
    sees_subgroups = any(each.startswith(_SUBGROUP_CAPABILITIES) for each in capabilities) or any(
        op.form.attr("execution_scope") and enum_name(op, "execution_scope") == "Subgroup" for op in ops
    )
    return Kernel(
        binary,
        name,
        launch.groups,
        launch.workgroup_size,
        sees_subgroups,
        launch.subgroup_size if needs_subgroup_size and sees_subgroups else None,
        tuple(sorted(bindings.values())),
        launch.push[:push_size].ljust(rounded_up(push_size, 4), b"\0"),
        tuple(
            (n, launch.spec[n].to_bytes(each.type.width // 8 or 4, "little"))
            for n, each in spec_constants_of(launch.module).items()
        ),
        contents.version,
        tuple(capabilities),
        tuple(_needs(launch, variables)),
        sum(workgroup_variables(launch, STD430).values()),
        frozenset(_matrix_product(op) for op in ops if op.name == "spirv.KHR.CooperativeMatrixMulAdd"),
    )


def _needs(launch: Launch, variables: Iterable[Op]) -> Iterator[tuple[str, str]]:
    for mode in mode_ops(launch.function):
        name = mode_name(mode)
        if name in MODE_FEATURES:
            yield f"execution mode `{name}`", MODE_FEATURES[name]
        elif name in FLOAT_CONTROLS:
            for width in mode_values(mode):
                yield f"execution mode `{name}` for {width} bits", f"shader{name}Float{width}"
    for variable in variables:
        pointer = variable_type(variable.form)
        if pointer and pointer.storage == "Workgroup" and variable.form.attr("initializer"):
            yield f"initializer of `@{variable.form.symbol}`", "shaderZeroInitializeWorkgroupMemory"


def _binding(variable: Op, pointer: t.PointerType) -> Binding:
    form, block = variable.form, pointer.pointee
    slot = slot_of(variable)
    where = f"`@{form.symbol}` on line {variable.line + 1}"
    if not isinstance(block, t.StructType):
        raise DeviceRefusal(f"{where} is not one struct; images and arrays of buffers cannot be bound")
    if slot is None:
        raise DeviceRefusal(f"{where} has no `bind(SET, BINDING)`, which Vulkan needs")
    is_storage = pointer.storage != "Uniform" or any(d.name == "BufferBlock" for d in block.decorations)
    return Binding(slot, not is_storage)


def _matrix_product(op: Op) -> MatrixProduct:
    a, b, c = (each for each in op.form.operand_types if isinstance(each, t.CooperativeMatrixType))
    lhs, rhs, accumulator = (str(matrix.element).lstrip("su") for matrix in (a, b, c))
    return a.rows, b.columns, a.columns, lhs, rhs, accumulator


def refuse_unless_fits(kernel: Kernel, sizes: Mapping[Slot, int], device: DeviceInfo) -> None:
    """`sizes` has the bytes of each buffer."""
    lacks = [*_missing_features(kernel, device), *_exceeded_limits(kernel, sizes, device)]
    if lacks:
        raise DeviceRefusal(f"{device.name} cannot run this kernel: {'; '.join(lacks)}")


def _missing_features(kernel: Kernel, device: DeviceInfo) -> Iterator[str]:
    newest = _NEWEST_SPIRV.get(device.version[1], kernel.version)
    if "VK_KHR_spirv_1_4" in device.features:
        newest = max(newest, (1, 4))
    if kernel.version > newest:
        yield f"it is SPIR-V 1.{kernel.version[1]}, and the driver takes up to 1.{newest[1]}"
    for capability in kernel.capabilities:
        features = FEATURES_FOR.get(capability)
        if features is None:
            yield f"it declares the capability `{capability}`, which spirv-mlir cannot ask a driver for"
        elif features and device.features.isdisjoint(features):
            yield f"its capability `{capability}` needs {listed(features)}, which the driver lacks"
    for what, feature in kernel.needs:
        if feature not in device.features:
            yield f"its {what} needs {feature}, which the driver lacks"
    if kernel.subgroup_size and kernel.subgroup_size not in device.subgroup_sizes:
        offered = listed(map(str, device.subgroup_sizes))
        yield f"it needs subgroups of {kernel.subgroup_size}, and the driver has those of {offered}"
    if "cooperativeMatrix" in device.features:
        for m, n, k, a, b, c in sorted(kernel.matrix_products - device.matrix_products):
            yield f"the driver has no {m}x{n}x{k} cooperative-matrix product of {a} and {b} into {c}"


def _exceeded_limits(kernel: Kernel, sizes: Mapping[Slot, int], device: DeviceInfo) -> Iterator[str]:
    limits, invocations = device.limits, prod(kernel.workgroup_size)
    uniforms = sum(binding.is_uniform for binding in kernel.bindings)
    demands = [
        (kernel.workgroup_memory, limits.workgroup_memory, "bytes of workgroup memory"),
        (invocations, limits.invocations, "invocations in a workgroup"),
        (len(kernel.push), limits.push_constants, "bytes of push constants"),
        (len(kernel.bindings) - uniforms, limits.storage_buffers, "storage buffers"),
        (uniforms, limits.uniform_buffers, "uniform buffers"),
        (max((b.slot[0] + 1 for b in kernel.bindings), default=0), limits.descriptor_sets, "descriptor sets"),
    ]
    if kernel.subgroup_size in device.subgroup_sizes:
        demands.append(
            (-(-invocations // kernel.subgroup_size), limits.subgroups, "subgroups in a workgroup")
        )
    for axis, name in enumerate("xyz"):
        demands.append(
            (kernel.workgroup_size[axis], limits.workgroup_size[axis], f"invocations along {name}")
        )
        demands.append((kernel.groups[axis], limits.workgroup_count[axis], f"workgroups along {name}"))
    for slot, is_uniform in kernel.bindings:
        if slot not in sizes:
            yield f"it uses buffer {slot_name(slot)}, and none was given"
        else:
            most = limits.uniform_buffer if is_uniform else limits.storage_buffer
            demands.append((sizes[slot], most, f"bytes in buffer {slot_name(slot)}"))
    for wanted, most, what in demands:
        if wanted > most:
            yield f"it has {wanted} {what}, and the driver's limit is {most}"

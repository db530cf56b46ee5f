"""What Vulkan wants switched on before a compute kernel may declare a capability."""

from __future__ import annotations

from typing import NamedTuple


class Extension(NamedTuple):
    name: str
    # The minor version of Vulkan that has it built in.
    core_since: int | None = None
    # The struct with its features, without `VkPhysicalDevice`.
    features: str = ""
    # Set where the `vulkan` package lacks the struct. It then has one feature, which `features` names.
    structure_type: int | None = None


EXTENSIONS = (
    Extension("VK_KHR_16bit_storage", 1, "16BitStorageFeatures"),
    Extension("VK_KHR_variable_pointers", 1, "VariablePointersFeatures"),
    Extension("VK_KHR_8bit_storage", 2, "8BitStorageFeatures"),
    Extension("VK_KHR_shader_float16_int8", 2, "ShaderFloat16Int8Features"),
    Extension("VK_KHR_shader_atomic_int64", 2, "ShaderAtomicInt64Features"),
    Extension("VK_KHR_shader_subgroup_extended_types", 2, "ShaderSubgroupExtendedTypesFeatures"),
    Extension("VK_KHR_uniform_buffer_standard_layout", 2, "UniformBufferStandardLayoutFeatures"),
    Extension("VK_KHR_vulkan_memory_model", 2, "VulkanMemoryModelFeatures"),
    Extension("VK_EXT_scalar_block_layout", 2, "ScalarBlockLayoutFeatures"),
    Extension("VK_KHR_driver_properties", 2),
    Extension("VK_KHR_shader_float_controls", 2),
    Extension("VK_KHR_spirv_1_4", 2),
    Extension("VK_EXT_subgroup_size_control", 3, "SubgroupSizeControlFeatures"),
    Extension("VK_KHR_shader_integer_dot_product", 3, "ShaderIntegerDotProductFeatures"),
    Extension("VK_KHR_zero_initialize_workgroup_memory", 3, "ZeroInitializeWorkgroupMemoryFeatures"),
    Extension("VK_KHR_maintenance4", 3, "Maintenance4Features"),
    Extension("VK_KHR_shader_non_semantic_info", 3),
    Extension("VK_KHR_cooperative_matrix", None, "CooperativeMatrixFeaturesKHR"),
    Extension(
        "VK_KHR_shader_subgroup_uniform_control_flow", None, "ShaderSubgroupUniformControlFlowFeaturesKHR"
    ),
    Extension("VK_KHR_shader_maximal_reconvergence", None, "shaderMaximalReconvergence", 1000434000),
    Extension("VK_KHR_shader_clock", None, "ShaderClockFeaturesKHR"),
    Extension("VK_KHR_workgroup_memory_explicit_layout", None, "WorkgroupMemoryExplicitLayoutFeaturesKHR"),
    Extension("VK_EXT_shader_atomic_float", None, "ShaderAtomicFloatFeaturesEXT"),
    Extension("VK_EXT_shader_atomic_float2", None, "ShaderAtomicFloat2FeaturesEXT"),
    Extension("VK_EXT_shader_subgroup_ballot"),
    Extension("VK_EXT_shader_subgroup_vote"),
    # A driver that has this one, as on macOS, must be told that we know.
    Extension("VK_KHR_portability_subset"),
)
# Robust buffer access is left off: it would change the kernel's time.
CORE_FEATURES = ("shaderFloat64", "shaderInt64", "shaderInt16")
# In the order of their bits in `supportedOperations`.
SUBGROUP_OPERATIONS = (
    "Basic",
    "Vote",
    "Arithmetic",
    "Ballot",
    "Shuffle",
    "ShuffleRelative",
    "Clustered",
    "Quad",
)
FLOAT_CONTROLS = (
    "DenormPreserve",
    "DenormFlushToZero",
    "SignedZeroInfNanPreserve",
    "RoundingModeRTE",
    "RoundingModeRTZ",
)
_WIDTHS = (16, 32, 64)

# For each capability, the features of which a device must have one.
FEATURES_FOR: dict[str, tuple[str, ...]] = {
    "Shader": (),
    "Matrix": (),
    "DeviceGroup": (),
    "Float16": ("shaderFloat16",),
    "Float64": ("shaderFloat64",),
    "Int8": ("shaderInt8",),
    "Int16": ("shaderInt16",),
    "Int64": ("shaderInt64",),
    "Int64Atomics": ("shaderBufferInt64Atomics", "shaderSharedInt64Atomics"),
    "StorageBuffer16BitAccess": ("storageBuffer16BitAccess",),
    "UniformAndStorageBuffer16BitAccess": ("uniformAndStorageBuffer16BitAccess",),
    "StoragePushConstant16": ("storagePushConstant16",),
    "StorageInputOutput16": ("storageInputOutput16",),
    "StorageBuffer8BitAccess": ("storageBuffer8BitAccess",),
    "UniformAndStorageBuffer8BitAccess": ("uniformAndStorageBuffer8BitAccess",),
    "StoragePushConstant8": ("storagePushConstant8",),
    "VariablePointers": ("variablePointers",),
    "VariablePointersStorageBuffer": ("variablePointersStorageBuffer",),
    "VulkanMemoryModel": ("vulkanMemoryModel",),
    "VulkanMemoryModelDeviceScope": ("vulkanMemoryModelDeviceScope",),
    "CooperativeMatrixKHR": ("cooperativeMatrix",),
    "ShaderClockKHR": ("shaderSubgroupClock", "shaderDeviceClock"),
    "SubgroupBallotKHR": ("VK_EXT_shader_subgroup_ballot",),
    "SubgroupVoteKHR": ("VK_EXT_shader_subgroup_vote",),
    "GroupNonUniform": ("subgroupBasic",),
    **{f"GroupNonUniform{kind}": (f"subgroup{kind}",) for kind in SUBGROUP_OPERATIONS[1:]},
    **{
        f"DotProduct{inputs}": ("shaderIntegerDotProduct",)
        for inputs in ("", "InputAll", "Input4x8Bit", "Input4x8BitPacked")
    },
    **{
        f"WorkgroupMemoryExplicitLayout{access}KHR": (f"workgroupMemoryExplicitLayout{access}",)
        for access in ("", "8BitAccess", "16BitAccess")
    },
    **{
        f"AtomicFloat{width}{action}EXT": tuple(
            f"shader{memory}Float{width}Atomic{action}" for memory in ("Buffer", "Shared")
        )
        for width in _WIDTHS
        for action in ("Add", "MinMax")
    },
    **{control: tuple(f"shader{control}Float{width}" for width in _WIDTHS) for control in FLOAT_CONTROLS},
}
# The feature that each execution mode needs, where no capability says so.
MODE_FEATURES = {
    "LocalSizeId": "maintenance4",
    "SubgroupUniformControlFlowKHR": "shaderSubgroupUniformControlFlow",
    "MaximallyReconvergesKHR": "shaderMaximalReconvergence",
}

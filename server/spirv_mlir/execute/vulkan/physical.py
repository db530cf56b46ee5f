"""Asks the driver what devices it has, and what each can do. Only the child process imports this."""

from __future__ import annotations

from typing import Any

import vulkan as vk

from spirv_mlir.execute.vulkan.features import CORE_FEATURES, EXTENSIONS, SUBGROUP_OPERATIONS
from spirv_mlir.execute.vulkan.messages import DeviceError, DeviceInfo, Limits, MatrixProduct

_MINOR_VERSION = 3
_KINDS = {1: "integrated GPU", 2: "discrete GPU", 3: "virtual GPU", 4: "CPU"}
# By `VkComponentTypeKHR`, blind to signs.
_COMPONENTS = dict(enumerate(("f16", "f32", "f64", *("i8", "i16", "i32", "i64") * 2)))
_PORTABILITY = "VK_KHR_portability_enumeration"
_NO_DRIVER = (
    "no Vulkan driver offers a device with Vulkan 1.1 or newer; install your GPU's driver, or one that runs "
    "on the CPU (on Debian or Ubuntu: apt install mesa-vulkan-drivers)"
)


def physical_devices() -> list[Physical]:
    application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, _MINOR_VERSION, 0))
    try:
        offered = {each.extensionName for each in vk.vkEnumerateInstanceExtensionProperties(None)}
        extensions = sorted(offered & {_PORTABILITY})
        request = vk.VkInstanceCreateInfo(
            flags=vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if extensions else 0,
            pApplicationInfo=application,
            ppEnabledExtensionNames=extensions,
        )
        instance = vk.vkCreateInstance(request, None)
        handles = list(vk.vkEnumeratePhysicalDevices(instance))
    except vk.VkError:
        handles = []
    usable = [each for each in handles if _minor_version(each) >= 1 and _compute_queues(each)]
    if not usable:
        raise DeviceError(_NO_DRIVER)
    return [Physical(instance, handle, index) for index, handle in enumerate(usable)]


def _minor_version(handle: Any) -> int:
    return int(vk.VK_VERSION_MINOR(vk.vkGetPhysicalDeviceProperties(handle).apiVersion))


def _compute_queues(handle: Any) -> list[tuple[int, int]]:
    """Each family that computes, with the bits in its timestamps."""
    families = enumerate(vk.vkGetPhysicalDeviceQueueFamilyProperties(handle))
    return [(i, each.timestampValidBits) for i, each in families if each.queueFlags & vk.VK_QUEUE_COMPUTE_BIT]


def _chained(names: list[str], last: Any = None) -> dict[str, Any]:
    """Empty structs, each of which points to the one before."""
    structs = {}
    for name in names:
        structs[name] = last = getattr(vk, f"VkPhysicalDevice{name}")(pNext=last)
    return structs


def _switched_on(struct: Any) -> set[str]:
    return {name for name, _ in vk.ffi.typeof(struct).fields if getattr(struct, name) == 1} - {"sType"}


class Physical:
    def __init__(self, instance: Any, handle: Any, index: int) -> None:
        self.handle = handle
        self.family, self.timestamp_bits = max(_compute_queues(handle), key=lambda family: family[1] > 0)
        minor = min(_minor_version(handle), _MINOR_VERSION)
        offered = {each.extensionName for each in vk.vkEnumerateDeviceExtensionProperties(handle, None)}
        built_in = {each.name for each in EXTENSIONS if each.core_since and each.core_since <= minor}
        present = [each for each in EXTENSIONS if each.name in offered | built_in]
        self._extensions = [each.name for each in present if each.name not in built_in]
        features = {each.name for each in present}

        # Any struct of one feature has the shape of those that the package lacks.
        self._unknown: dict[str, Any] = {}
        last = None
        for each in present:
            if each.structure_type:
                last = vk.VkPhysicalDeviceMaintenance4Features(sType=each.structure_type, pNext=last)
                self._unknown[each.features] = last
        known = [each.features for each in present if each.features and not each.structure_type]
        self._features = _chained([*known, "Features2"], last)
        vk.vkGetPhysicalDeviceFeatures2(handle, self._features["Features2"])
        core = self._features["Features2"].features
        for name in _switched_on(core).difference(CORE_FEATURES):
            setattr(core, name, 0)
        features.update(*map(_switched_on, (core, *self._features.values())))
        features.update(name for name, struct in self._unknown.items() if struct.maintenance4)

        optional = {
            "VK_KHR_driver_properties": "DriverProperties",
            "VK_KHR_shader_float_controls": "FloatControlsProperties",
            "VK_EXT_subgroup_size_control": "SubgroupSizeControlProperties",
        }
        found = _chained(
            [*(optional[n] for n in optional if n in features), "SubgroupProperties", "Properties2"]
        )
        vk.vkGetPhysicalDeviceProperties2(handle, found["Properties2"])
        properties, subgroups = found["Properties2"].properties, found["SubgroupProperties"]
        if floats := found.get("FloatControlsProperties"):
            features |= _switched_on(floats)
        operations = subgroups.supportedOperations
        features |= {
            f"subgroup{kind}" for bit, kind in enumerate(SUBGROUP_OPERATIONS) if operations >> bit & 1
        }

        limits, control = properties.limits, found.get("SubgroupSizeControlProperties")
        self.seconds_per_tick = limits.timestampPeriod * 1e-9
        self.chooses_subgroup_size = bool(
            control
            and "subgroupSizeControl" in features
            and control.requiredSubgroupSizeStages & vk.VK_SHADER_STAGE_COMPUTE_BIT
        )
        sizes, most_subgroups = [subgroups.subgroupSize], limits.maxComputeWorkGroupInvocations
        if control and self.chooses_subgroup_size:
            sizes = [1 << n for n in range(8) if control.minSubgroupSize <= 1 << n <= control.maxSubgroupSize]
            most_subgroups = control.maxComputeWorkgroupSubgroups
        # A kernel that asks for no size may get any up to this one.
        self.widest_subgroup = control.maxSubgroupSize if control else subgroups.subgroupSize
        driver = found.get("DriverProperties")
        self.info = DeviceInfo(
            index,
            _text(properties.deviceName),
            _KINDS.get(properties.deviceType, "other"),
            f"{_text(driver.driverName)} {_text(driver.driverInfo)}" if driver else "unnamed driver",
            (1, _minor_version(handle)),
            tuple(sizes),
            Limits(
                workgroup_memory=limits.maxComputeSharedMemorySize,
                invocations=limits.maxComputeWorkGroupInvocations,
                workgroup_size=tuple(limits.maxComputeWorkGroupSize),
                workgroup_count=tuple(limits.maxComputeWorkGroupCount),
                subgroups=most_subgroups,
                push_constants=limits.maxPushConstantsSize,
                storage_buffer=limits.maxStorageBufferRange,
                uniform_buffer=limits.maxUniformBufferRange,
                storage_buffers=limits.maxPerStageDescriptorStorageBuffers,
                uniform_buffers=limits.maxPerStageDescriptorUniformBuffers,
                descriptor_sets=limits.maxBoundDescriptorSets,
            ),
            frozenset(features),
            _matrix_products(instance, handle) if "cooperativeMatrix" in features else frozenset(),
        )

    def open(self) -> Any:
        """A logical device with every feature that we know: IREE's kernels declare less than they use."""
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=self.family, pQueuePriorities=[1.0])
        request = vk.VkDeviceCreateInfo(
            pNext=self._features["Features2"],
            pQueueCreateInfos=[queue],
            ppEnabledExtensionNames=self._extensions,
        )
        return vk.vkCreateDevice(self.handle, request, None)


def _text(characters: Any) -> str:
    return str(vk.ffi.string(characters), "utf-8", "replace")


def _matrix_products(instance: Any, handle: Any) -> frozenset[MatrixProduct]:
    # The package's own wrapper leaves `sType` unset, which a driver need not accept.
    name = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"
    query = vk.ffi.cast(f"PFN_{name}", vk.lib.vkGetInstanceProcAddr(instance, name.encode()))
    count = vk.ffi.new("uint32_t*")
    query(handle, count, vk.ffi.NULL)
    blank = {"sType": vk.VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR}
    rows = vk.ffi.new("VkCooperativeMatrixPropertiesKHR[]", [blank] * count[0])
    query(handle, count, rows)
    return frozenset(
        (
            row.MSize,
            row.NSize,
            row.KSize,
            _COMPONENTS[row.AType],
            _COMPONENTS[row.BType],
            _COMPONENTS[row.CType],
        )
        for row in rows
        if row.scope == vk.VK_SCOPE_SUBGROUP_KHR and {row.AType, row.BType, row.CType} <= _COMPONENTS.keys()
    )

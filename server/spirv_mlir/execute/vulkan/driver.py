"""Buffers, pipelines and dispatches on one device. Only the child process imports this."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import vulkan as vk

from spirv_mlir.execute.vulkan.messages import DeviceInfo, Kernel, Slot
from spirv_mlir.execute.vulkan.physical import Physical, physical_devices

_COMPUTE, _BIND_POINT = vk.VK_SHADER_STAGE_COMPUTE_BIT, vk.VK_PIPELINE_BIND_POINT_COMPUTE
_ALL_COMMANDS = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
_MAPPABLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_COPIED = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
_BOUND = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
# By whether the buffer is a uniform one.
_DESCRIPTORS = {False: vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, True: vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER}


class _Buffer(NamedTuple):
    """Kernels use `local`. `first` has what it holds at the start; `last` gets what it holds after."""

    size: int
    local: Any
    first: Any
    last: Any
    last_view: Any


class _Pipeline(NamedTuple):
    handle: Any
    layout: Any
    sets: list[Any]


class Driver:
    def __init__(self) -> None:
        self._all = physical_devices()
        self._open: _OpenDevice | None = None

    def devices(self) -> list[DeviceInfo]:
        return [physical.info for physical in self._all]

    def load(self, index: int, contents: Mapping[Slot, bytes]) -> None:
        if self._open:
            self._open.close()
        self._open = _OpenDevice(self._all[index], contents)

    def run(self, kernel: Kernel, wanted: Sequence[Slot]) -> tuple[list[bytearray], float]:
        assert self._open
        return self._open.run(kernel, wanted)

    def time(self, kernel: Kernel, repeats: int, warming: float) -> list[float]:
        assert self._open
        return self._open.time(kernel, repeats, warming)


class _OpenDevice:
    def __init__(self, physical: Physical, contents: Mapping[Slot, bytes]) -> None:
        self._physical, self._device = physical, physical.open()
        self._made: list[tuple[Any, Any]] = []
        self._queue = vk.vkGetDeviceQueue(self._device, physical.family, 0)
        self._pool = self._create("CommandPool", queueFamilyIndex=physical.family)
        request = vk.VkCommandBufferAllocateInfo(commandPool=self._pool, commandBufferCount=1)
        self._commands = vk.vkAllocateCommandBuffers(self._device, request)[0]
        self._buffers = {slot: self._buffer(data) for slot, data in contents.items()}
        self._pipelines: dict[Kernel, _Pipeline] = {}

    def close(self) -> None:
        for destroy, handle in reversed(self._made):
            destroy(self._device, handle, None)
        vk.vkDestroyDevice(self._device, None)

    def run(self, kernel: Kernel, wanted: Sequence[Slot]) -> tuple[list[bytearray], float]:
        with self._recording():
            for buffer in self._buffers.values():
                self._copy(buffer.first, buffer.local, buffer.size)
        (seconds,) = self.time(kernel, 1, 0)
        results = [self._buffers[slot] for slot in wanted]
        with self._recording():
            for buffer in results:
                self._copy(buffer.local, buffer.last, buffer.size)
        return [bytearray(buffer.last_view) for buffer in results], seconds

    def time(self, kernel: Kernel, repeats: int, warming: float) -> list[float]:
        if kernel not in self._pipelines:
            self._pipelines[kernel] = self._pipeline(kernel)
        (pipeline, layout, sets), commands = self._pipelines[kernel], self._commands
        bits, stamps = self._physical.timestamp_bits, repeats + 1
        clock = self._create("QueryPool", queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=stamps)
        with self._recording():
            vk.vkCmdResetQueryPool(commands, clock, 0, stamps)
            vk.vkCmdBindPipeline(commands, _BIND_POINT, pipeline)
            if sets:
                vk.vkCmdBindDescriptorSets(commands, _BIND_POINT, layout, 0, len(sets), sets, 0, None)
            if push := kernel.push:
                vk.vkCmdPushConstants(commands, layout, _COMPUTE, 0, len(push), vk.ffi.from_buffer(push))
            for stamp in range(stamps):
                if stamp:
                    vk.vkCmdDispatch(commands, *kernel.groups)
                    self._barrier()
                if bits:
                    vk.vkCmdWriteTimestamp(commands, vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, clock, stamp)
            started = first = time.perf_counter()
        # Recording takes longer than a short kernel, and would leave the GPU idle.
        while time.perf_counter() - first < warming:
            started = time.perf_counter()
            self._submit()
        if not bits:
            return [(time.perf_counter() - started) / repeats] * repeats
        ticks = vk.ffi.new("uint64_t[]", stamps)
        flags = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        vk.vkGetQueryPoolResults(self._device, clock, 0, stamps, 8 * stamps, ticks, 8, flags)
        return [
            (end - start) % (1 << bits) * self._physical.seconds_per_tick for start, end in pairwise(ticks)
        ]

    def _create(self, kind: str, **fields: object) -> Any:
        handle = getattr(vk, f"vkCreate{kind}")(
            self._device, getattr(vk, f"Vk{kind}CreateInfo")(**fields), None
        )
        self._made.append((getattr(vk, f"vkDestroy{kind}"), handle))
        return handle

    def _allocate(self, size: int, usage: int, needed: int, preferred: int) -> tuple[Any, Any]:
        buffer = self._create("Buffer", size=size, usage=usage)
        needs = vk.vkGetBufferMemoryRequirements(self._device, buffer)
        heaps = vk.vkGetPhysicalDeviceMemoryProperties(self._physical.handle)
        flags = {i: heaps.memoryTypes[i].propertyFlags for i in range(heaps.memoryTypeCount)}
        allowed = [i for i in flags if needs.memoryTypeBits >> i & 1 and flags[i] & needed == needed]
        kind = max(allowed, key=lambda i: flags[i] & preferred)
        request = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=kind)
        memory = vk.vkAllocateMemory(self._device, request, None)
        self._made.append((vk.vkFreeMemory, memory))
        vk.vkBindBufferMemory(self._device, buffer, memory, 0)
        return buffer, memory

    def _buffer(self, data: bytes) -> _Buffer:
        # Kernels read narrow elements a word at a time, and Vulkan has no empty buffer.
        size = max(len(data) + -len(data) % 4, 4)
        local, _ = self._allocate(size, _COPIED | _BOUND, 0, vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)
        staged = [
            self._allocate(size, _COPIED, _MAPPABLE, vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT) for _ in "ab"
        ]
        first_view, last_view = (vk.vkMapMemory(self._device, memory, 0, size, 0) for _, memory in staged)
        first_view[:] = data.ljust(size, b"\0")
        return _Buffer(size, local, staged[0][0], staged[1][0], last_view)

    def _descriptor_set(self, kernel: Kernel, number: int) -> tuple[Any, Any]:
        """A set with its buffers in place, and its layout."""
        kinds = {slot: _DESCRIPTORS[is_uniform] for slot, is_uniform in kernel.bindings if slot[0] == number}
        slots = [
            vk.VkDescriptorSetLayoutBinding(
                binding=slot[1], descriptorType=kind, descriptorCount=1, stageFlags=_COMPUTE
            )
            for slot, kind in kinds.items()
        ]
        layout = self._create("DescriptorSetLayout", pBindings=slots or None)
        room = [
            vk.VkDescriptorPoolSize(type=k, descriptorCount=len(slots) + 1) for k in _DESCRIPTORS.values()
        ]
        pool = self._create("DescriptorPool", maxSets=1, pPoolSizes=room)
        request = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[layout])
        descriptors = vk.vkAllocateDescriptorSets(self._device, request)[0]
        for slot, kind in kinds.items():
            whole = vk.VkDescriptorBufferInfo(
                buffer=self._buffers[slot].local, range=self._buffers[slot].size
            )
            write = vk.VkWriteDescriptorSet(
                dstSet=descriptors,
                dstBinding=slot[1],
                descriptorCount=1,
                descriptorType=kind,
                pBufferInfo=[whole],
            )
            vk.vkUpdateDescriptorSets(self._device, 1, [write], 0, None)
        return descriptors, layout

    def _pipeline(self, kernel: Kernel) -> _Pipeline:
        count = max((binding.slot[0] + 1 for binding in kernel.bindings), default=0)
        sets = [self._descriptor_set(kernel, number) for number in range(count)]
        push = [vk.VkPushConstantRange(stageFlags=_COMPUTE, size=len(kernel.push))] if kernel.push else None
        layout = self._create(
            "PipelineLayout", pSetLayouts=[each for _, each in sets] or None, pPushConstantRanges=push
        )

        offsets = accumulate((len(bits) for _, bits in kernel.spec), initial=0)
        entries = [
            vk.VkSpecializationMapEntry(constantID=number, offset=offset, size=len(bits))
            for (number, bits), offset in zip(kernel.spec, offsets)
        ]
        data = b"".join(bits for _, bits in kernel.spec)
        constants = subgroups = None
        if entries:
            constants = vk.VkSpecializationInfo(
                pMapEntries=entries, dataSize=len(data), pData=vk.ffi.from_buffer(data)
            )
        lanes = kernel.subgroup_size or self._physical.widest_subgroup
        if kernel.subgroup_size and self._physical.chooses_subgroup_size:
            subgroups = vk.VkPipelineShaderStageRequiredSubgroupSizeCreateInfo(requiredSubgroupSize=lanes)
        # Without this a driver may leave lanes of any subgroup empty, which the simulator never does.
        can_fill = (
            "computeFullSubgroups" in self._physical.info.features and not kernel.workgroup_size[0] % lanes
        )
        is_filled = kernel.sees_subgroups and can_fill
        flags = vk.VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT if is_filled else 0
        stage = vk.VkPipelineShaderStageCreateInfo(
            pNext=subgroups,
            flags=flags,
            stage=_COMPUTE,
            module=self._create("ShaderModule", codeSize=len(kernel.binary), pCode=kernel.binary),
            pName=kernel.entry.encode("utf-8", "surrogateescape"),
            pSpecializationInfo=constants,
        )
        request = vk.VkComputePipelineCreateInfo(stage=stage, layout=layout)
        handle = vk.vkCreateComputePipelines(self._device, vk.VK_NULL_HANDLE, 1, request, None)[0]
        self._made.append((vk.vkDestroyPipeline, handle))
        return _Pipeline(handle, layout, [each for each, _ in sets])

    @contextmanager
    def _recording(self) -> Iterator[None]:
        """Runs the commands that are recorded inside, and waits for them."""
        vk.vkResetCommandPool(self._device, self._pool, 0)
        vk.vkBeginCommandBuffer(self._commands, vk.VkCommandBufferBeginInfo())
        yield
        self._barrier()
        vk.vkEndCommandBuffer(self._commands)
        self._submit()

    def _submit(self) -> None:
        work = vk.VkSubmitInfo(pCommandBuffers=[self._commands])
        vk.vkQueueSubmit(self._queue, 1, [work], vk.VK_NULL_HANDLE)
        vk.vkQueueWaitIdle(self._queue)

    def _copy(self, source: Any, target: Any, size: int) -> None:
        vk.vkCmdCopyBuffer(self._commands, source, target, 1, [vk.VkBufferCopy(size=size)])

    def _barrier(self) -> None:
        access = vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT
        barrier = vk.VkMemoryBarrier(srcAccessMask=access, dstAccessMask=access | vk.VK_ACCESS_HOST_READ_BIT)
        after = _ALL_COMMANDS | vk.VK_PIPELINE_STAGE_HOST_BIT
        vk.vkCmdPipelineBarrier(self._commands, _ALL_COMMANDS, after, 0, 1, [barrier], 0, None, 0, None)

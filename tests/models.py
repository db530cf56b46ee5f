"""Small IREE dumps, written as `iree-compile --compile-to=executable-targets` writes them."""

BUFFER = "!spirv.ptr<!spirv.struct<(!spirv.rtarray<f32, stride=4> [0])>, StorageBuffer>"
PUSH = "!spirv.ptr<!spirv.struct<(!spirv.array<2 x i32, stride=4> [0])>, PushConstant>"


def executable(name, compute="spirv.FAdd %x, %x"):
    """Each workgroup has one invocation: `out[to + id] = compute(in[from + id])`. `from` and `to` are pushed."""
    return f"""
  hal.executable private @{name}_executable {{
    hal.executable.variant public @vulkan target(<"vulkan-spirv", "vulkan-spirv-fb">) {{
      hal.executable.export public @{name} ordinal(0) layout(#hal.pipeline.layout<constants = 2>) count(%device: !hal.device, %n: index) -> (index, index, index) {{
        %c1 = arith.constant 1 : index
        %0 = affine.min affine_map<()[s0] -> (s0, 65535)>()[%n]
        hal.return %0, %c1, %c1 : index, index, index
      }}
      builtin.module {{
        spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {{
          spirv.GlobalVariable @id built_in("WorkgroupId") : !spirv.ptr<vector<3xi32>, Input>
          spirv.GlobalVariable @push : {PUSH}
          spirv.GlobalVariable @in bind(0, 0) : {BUFFER}
          spirv.GlobalVariable @out bind(0, 1) : {BUFFER}
          spirv.func @{name}() "None" {{
            %c0 = spirv.Constant 0 : i32
            %c1 = spirv.Constant 1 : i32
            %id = spirv.mlir.addressof @id : !spirv.ptr<vector<3xi32>, Input>
            %ids = spirv.Load "Input" %id : vector<3xi32>
            %i = spirv.CompositeExtract %ids[0 : i32] : vector<3xi32>
            %push = spirv.mlir.addressof @push : {PUSH}
            %p0 = spirv.AccessChain %push[%c0, %c0] : {PUSH}, i32, i32 -> !spirv.ptr<i32, PushConstant>
            %p1 = spirv.AccessChain %push[%c0, %c1] : {PUSH}, i32, i32 -> !spirv.ptr<i32, PushConstant>
            %from = spirv.Load "PushConstant" %p0 : i32
            %to = spirv.Load "PushConstant" %p1 : i32
            %in = spirv.mlir.addressof @in : {BUFFER}
            %out = spirv.mlir.addressof @out : {BUFFER}
            %j = spirv.IAdd %from, %i : i32
            %k = spirv.IAdd %to, %i : i32
            %source = spirv.AccessChain %in[%c0, %j] : {BUFFER}, i32, i32 -> !spirv.ptr<f32, StorageBuffer>
            %target = spirv.AccessChain %out[%c0, %k] : {BUFFER}, i32, i32 -> !spirv.ptr<f32, StorageBuffer>
            %x = spirv.Load "StorageBuffer" %source : f32
            %y = {compute} : f32
            spirv.Store "StorageBuffer" %target, %y : f32
            spirv.Return
          }}
          spirv.EntryPoint "GLCompute" @{name}, @id
          spirv.ExecutionMode @{name} "LocalSize", 1, 1, 1
        }}
      }}
    }}
  }}"""


def dispatch(source, target, start="%i0", to="%i0", count="%n", name="double"):
    sizes = {"%x": "%bytes", "%y": "%bytes", "%t": "%twice"}
    return f"""
      stream.cmd.dispatch @{name}_executable::@vulkan::@{name}[{count}]({start}, {to} : i32, i32) {{
        ro {source}[%c0 for {sizes[source]}] : !stream.resource<external>{{{sizes[source]}}},
        wo {target}[%c0 for {sizes[target]}] : !stream.resource<external>{{{sizes[target]}}}
      }}"""


def execute(commands, result="%done", after="%ready"):
    return f"""
    {result} = stream.cmd.execute await({after}) => with(%input as %x: !stream.resource<external>{{%bytes}}, %output as %y: !stream.resource<external>{{%bytes}}, %scratch as %t: !stream.resource<transient>{{%twice}}) {{{commands}
    }} => !stream.timepoint"""


def model(commands=None, *, host=None, extent="arith.constant 4 : index", top=""):
    """`@main` takes `n` floats as `%x` and returns `%y`. `%t` is a transient of twice that size.

    By default it doubles them twice, through `%t`.
    """
    host = host or execute(commands or dispatch("%x", "%t") + dispatch("%t", "%y"))
    return f"""module {{{top}{executable("double")}{executable("square", "spirv.FMul %x, %x")}
  util.func public @main(%arg0: !hal.buffer_view) -> !hal.buffer_view {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %i0 = arith.constant 0 : i32
    %i1 = arith.constant 1 : i32
    %n = {extent}
    %in = arith.index_castui %n : index to i32
    %bytes = arith.muli %n, %c4 : index
    %twice = arith.addi %bytes, %bytes : index
    %f32 = hal.element_type<f32> : i32
    %dense = hal.encoding_type<dense_row_major> : i32
    hal.buffer_view.assert<%arg0 : !hal.buffer_view> message("input0") shape([%n]) type(%f32) encoding(%dense)
    %input = stream.tensor.import %arg0 : !hal.buffer_view -> tensor<?xf32>{{%n}} in !stream.resource<external>{{%bytes}}
    %output, %t0 = stream.resource.alloca uninitialized : !stream.resource<external>{{%bytes}} => !stream.timepoint
    %scratch, %t1 = stream.resource.alloca uninitialized : !stream.resource<transient>{{%twice}} => !stream.timepoint
    %ready = stream.timepoint.join max(%t0, %t1) => !stream.timepoint{host}
    %freed = stream.resource.dealloca await(%done) => %scratch : !stream.resource<transient>{{%twice}} => !stream.timepoint
    %result = stream.timepoint.await %freed => %output : !stream.resource<external>{{%bytes}}
    %view = stream.tensor.export %result : tensor<?xf32>{{%n}} in !stream.resource<external>{{%bytes}} -> !hal.buffer_view
    util.return %view : !hal.buffer_view
  }}
}}
"""


DYNAMIC = "hal.buffer_view.dim<%arg0 : !hal.buffer_view>[0] : index"

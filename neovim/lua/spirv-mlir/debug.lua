-- The debugger, through nvim-dap.
local server = require('spirv-mlir.server')

local M = {}

local TYPE = 'spirv-mlir'

--- The buffer's file, or for a shader's source, the binary beside it.
local function program()
  local file = vim.api.nvim_buf_get_name(0)
  if vim.bo.filetype == 'mlir' then
    return file
  end
  local binaries = { file .. '.spv', vim.fn.fnamemodify(file, ':r') .. '.spv' }
  return vim.iter(binaries):find(vim.uv.fs_stat) or binaries[2]
end

--- Adds the adapter, and a configuration for the filetypes that have none of ours. Returns nvim-dap, or nil.
function M.setup()
  local has_dap, dap = pcall(require, 'dap')
  if not has_dap then
    return server.complain('debugging needs the plugin nvim-dap')
  end
  dap.adapters[TYPE] = dap.adapters[TYPE]
    or function(start)
      local words = server.program()
      if not words then
        return server.complain('the server cannot be run; see :checkhealth spirv-mlir')
      end
      local args = vim.list_extend(vim.list_slice(words, 2), { 'debug' })
      -- A search for a launch may take longer than nvim-dap waits by default.
      start({ type = 'executable', command = words[1], args = args, options = { initialize_timeout_sec = 120 } })
    end
  for _, filetype in ipairs({ 'mlir', 'glsl', 'hlsl', 'shaderslang' }) do
    local configurations = dap.configurations[filetype] or {}
    if not vim.iter(configurations):any(function(each)
      return each.type == TYPE
    end) then
      local launch = { type = TYPE, request = 'launch', name = 'Kernel', program = program }
      table.insert(configurations, vim.tbl_extend('error', launch, { stopOnEntry = true, stopAtEnd = true }))
    end
    dap.configurations[filetype] = configurations
  end
  return dap
end

--- `command` is `debug` or `debugHazard`.
---@param target spirv_mlir.Target
function M.start(command, target)
  local dap = M.setup()
  if not dap then
    return
  elseif vim.bo[target.buffer].filetype ~= 'mlir' then
    return dap.run({ type = TYPE, request = 'launch', name = 'Kernel', program = program(), stopOnEntry = true, stopAtEnd = true })
  elseif vim.bo[target.buffer].modified and vim.bo[target.buffer].buftype == '' then
    return server.complain('the debugger reads the file; write it first')
  end
  server.execute(command, target, { starts = true }, function(launch)
    dap.run(vim.tbl_extend('force', launch, { stopOnEntry = true, stopAtEnd = true }))
  end)
end

return M

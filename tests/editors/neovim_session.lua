-- Run by test_neovim.py, in a folder with a copy of examples/broken.mlir. It uses Neovim as a person would.
local messages = {}
vim.notify = function(message)
  table.insert(messages, message)
end

local function text_of(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), '\n')
end

local function await(what, condition)
  if not vim.wait(120000, condition, 20) then
    error(('timed out waiting for %s\n%s\n%s'):format(what, vim.inspect(messages), vim.inspect(vim.diagnostic.get())))
  end
  io.stdout:write('saw ', what, '\n')
end

local function window_with(text)
  return vim.iter(vim.api.nvim_list_wins()):find(function(window)
    return window ~= vim.g.source_window and text_of(vim.api.nvim_win_get_buf(window)):find(text, 1, true)
  end)
end

local function go_to(word)
  vim.cmd('1')
  assert(vim.fn.search(word) > 0, word)
end

local function diagnostic_at(word)
  go_to(word)
  return vim.diagnostic.get(0, { lnum = vim.fn.line('.') - 1, severity = { min = vim.diagnostic.severity.WARN } })[1]
end

local function quick_fix(word, title)
  await('a diagnostic at ' .. word, function()
    return diagnostic_at(word)
  end)
  local before = text_of(0)
  vim.ui.select = function(items, _, choose)
    choose(items[1])
  end
  vim.lsp.buf.code_action({
    context = { only = { 'quickfix' } },
    filter = function(action)
      return action.title:find(title, 1, true)
    end,
    apply = true,
  })
  await('the fix for ' .. word, function()
    return text_of(0) ~= before
  end)
end

local function said(text)
  return function()
    return table.concat(messages, '\n'):find(text, 1, true)
  end
end

local function session()
  vim.cmd.edit('broken.mlir')
  vim.g.source_window = vim.api.nvim_get_current_win()
  await('the error in the matrix', function()
    local found = diagnostic_at('-1.0, 0.0, 0.0')
    return found and found.source == 'spirv-mlir' and found.severity == vim.diagnostic.severity.ERROR
  end)
  vim.cmd('SpirvSerialize')
  await('serialize refuse', said('error'))
  assert(not vim.uv.fs_stat('broken.spv'))

  quick_fix('CompositeExtrakt', 'spirv.CompositeExtract')
  quick_fix('no_signed_wrap', 'SPV_KHR_no_integer_wrap_decoration')
  vim.cmd([[%s/, 0.0\]> : vector<3xf32>/]> : vector<2xf32>/]])
  await('the diagnostics clear', function()
    return #vim.diagnostic.get(0, { severity = { min = vim.diagnostic.severity.WARN } }) == 0
  end)

  go_to('no_signed_wrap')
  vim.lsp.buf.hover()
  await('the hover', function()
    return window_with('NoSignedWrap')
  end)
  vim.api.nvim_win_close(window_with('NoSignedWrap'), true)

  vim.cmd('SpirvSerialize')
  await('serialize succeed', function()
    return vim.uv.fs_stat('broken.spv')
  end)

  vim.cmd('SpirvInstructions')
  await('the instructions', function()
    return window_with('LocalSize 64 1 1')
  end)
  vim.cmd([[%s/"LocalSize", 64/"LocalSize", 32/]])
  await('the instructions follow an edit', function()
    return window_with('LocalSize 32 1 1')
  end)
  vim.cmd([[%s/spirv.IAdd/spirv.IAd/]])
  await('the instructions go stale', function()
    return window_with('; Out of date') and window_with('LocalSize 32 1 1')
  end)

  vim.cmd('SpirvDeserialize broken.spv')
  await('the binary as MLIR', function()
    return window_with('spirv.MatrixTimesVector')
  end)

  await('a server for the binary', function()
    return vim.lsp.buf_request_sync(0, 'textDocument/documentSymbol', { textDocument = { uri = vim.uri_from_bufnr(0) } }, 60000)[1].result[1]
  end)

  vim.cmd('checkhealth spirv-mlir')
  await('a healthy report', function()
    return window_with('running for')
  end)
  assert(not window_with('ERROR'))
end

local function missing_server()
  vim.lsp.config('spirv-mlir', { cmd = { 'no-such-spirv-mlir', 'serve' } })
  vim.cmd('SpirvSerialize')
  await('a pointer to the health check', said(':checkhealth spirv-mlir'))
  vim.cmd('checkhealth spirv-mlir')
  await('how to install', function()
    return window_with('pipx install')
  end)
end

local function editor_settings()
  vim.lsp.config('spirv-mlir', { settings = { ['spirv-mlir'] = { targetEnv = 'vulkan1.1' } } })
  vim.cmd.edit('broken.mlir')
  await('the warning become an error', function()
    local found = diagnostic_at('no_signed_wrap')
    return found and found.severity == vim.diagnostic.severity.ERROR
  end)
end

local function edit(name)
  vim.cmd('silent tabonly! | silent only! | edit! ' .. name)
  vim.g.source_window = vim.api.nvim_get_current_win()
  await('a server for ' .. name, function()
    return vim.lsp.get_clients({ bufnr = 0 })[1]
  end)
end

local function act(title)
  vim.lsp.buf.code_action({
    filter = function(action)
      return action.title == title
    end,
    apply = true,
  })
end

local function shows(text)
  return function()
    return window_with(text)
  end
end

local function compiler_files()
  edit('log.mlir')
  go_to('IR Dump After ConvertToSPIRVPass')
  local header = vim.fn.line('.')
  vim.cmd('SpirvPreviousChange')
  await('the previous change', function()
    return vim.fn.line('.') < header and vim.fn.getline('.'):find('IR Dump')
  end)
  vim.cmd('SpirvNextChange')
  await('the next change', function()
    return vim.fn.line('.') == header
  end)
  act('Show what this pass did')
  await('the diff', function()
    return vim.wo.diff and window_with('spirv.FAdd') and window_with('arith.addf')
  end)
  local name = vim.api.nvim_buf_get_name(0)
  vim.cmd('SpirvNextChange')
  await('the next diff', function()
    return vim.wo.diff and vim.api.nvim_buf_get_name(0) ~= name and #vim.api.nvim_list_tabpages() == 2
  end)

  edit('test.mlir')
  go_to('ISub')
  await('colours in a CHECK line', function()
    vim.cmd('redraw')
    return (vim.lsp.semantic_tokens.get_at_pos() or {})[1]
  end)
  local questions = 0
  vim.ui.select = function(items, _, choose)
    questions = questions + 1
    choose(items[1])
  end
  act('Run this piece of the test')
  await('the failed check, and the output', function()
    local found = diagnostic_at('ISub')
    return found and found.code == 'run-line' and window_with('spirv.IAdd')
  end)
  vim.cmd('SpirvWriteChecks')
  await('the new checks', function()
    return text_of(0):find('spirv.IAdd %[[ARG0]]', 1, true)
  end)
  go_to('arith.addi')
  vim.cmd('SpirvRunPiece')
  await('the piece pass', said('this piece passes'))
  assert(questions == 1)

  edit('held.mlir')
  vim.cmd('SpirvDeserialize')
  await('the held binary', shows('spirv.func @twice'))
end

local function reload()
  local function write(...)
    local modules = vim.tbl_map(function(function_and_size)
      return ([[
spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader], []> {
  spirv.func @%s() "None" { spirv.Return }
  spirv.EntryPoint "GLCompute" @%s
  spirv.ExecutionMode @%s "LocalSize", %d, 1, 1
}]]):format(function_and_size[1], function_and_size[1], function_and_size[1], function_and_size[2])
    end, { ... })
    vim.fn.writefile(vim.split(table.concat(modules, '\n'), '\n'), 'modules.mlir')
  end
  write({ 'a', 1 }, { 'b', 2 })
  edit('modules.mlir')
  go_to('@b')
  vim.cmd('SpirvInstructions')
  await('the second module', shows('LocalSize 2 1 1'))
  write({ 'new', 3 }, { 'a', 1 }, { 'b', 4 })
  vim.cmd('edit!')
  await('it after a reload', shows('LocalSize 4 1 1'))
  write({ 'b', 16 }, { 'a', 1 })
  vim.cmd('set autoread | checktime')
  await('it after a change on disk', shows('LocalSize 16 1 1'))

  local lines = vim.api.nvim_buf_get_lines(0, 0, 5, false)
  vim.cmd('enew')
  vim.api.nvim_buf_set_lines(0, 0, -1, false, lines)
  vim.bo.filetype = 'mlir'
  vim.cmd('SpirvSerialize')
  await('an unnamed buffer refused', said('save '))
  assert(not vim.uv.fs_stat('.spv'))
end

local function kernel()
  local function hint_at(word)
    go_to(word)
    local line = vim.fn.line('.') - 1
    return vim.iter(vim.lsp.inlay_hint.get({ bufnr = 0 })):map(function(each)
      return each.inlay_hint.position.line == line and each.inlay_hint.label or nil
    end):last()
  end
  edit('race.mlir')
  go_to('%mirror =')
  act('Run this kernel')
  await('the race, and the values', function()
    local found = diagnostic_at('%reversed =')
    return found and found.severity == vim.diagnostic.severity.ERROR and hint_at('%mirror =') == '= 63'
  end)
  vim.cmd('SpirvInvocation 5')
  await('another invocation', function()
    return hint_at('%mirror =') == '= 58'
  end)
  vim.lsp.buf.hover()
  await('the subgroup', shows('lanes 24-31'))

  vim.cmd('SpirvProfile')
  await('a heat map', function()
    return #vim.api.nvim_buf_get_extmarks(0, vim.api.nvim_create_namespace('spirv-mlir.heat'), 0, -1, {}) > 5
  end)

  vim.cmd([[%s/--buffer 0=64xi32=iota/--groups 65535,60/]])
  await('the results go', function()
    local found = diagnostic_at('%reversed =')
    return found and found.severity == vim.diagnostic.severity.WARN and hint_at('%mirror =') ~= '= 58'
  end)
  local stages = {}
  vim.api.nvim_create_autocmd('LspProgress', {
    callback = function(event)
      stages[event.data.params.value.kind] = true
    end,
  })
  messages = {}
  vim.cmd('SpirvRun')
  await('progress', function()
    return stages.report
  end)
  vim.cmd('SpirvCancel')
  await('a run cancelled', function()
    return stages['end']
  end)
  assert(#messages == 0, vim.inspect(messages))
end

--- With a stand-in for nvim-dap.
local function debugger()
  local launch, adapter
  package.loaded.dap = { adapters = {}, configurations = {} }
  package.loaded.dap.run = function(given)
    launch = given
  end
  edit('race.mlir')
  vim.cmd('SpirvDebug')
  await('the launch', function()
    return launch
  end)
  assert(launch.program == vim.api.nvim_buf_get_name(0) and launch.args[2] == '--entry=reverse', vim.inspect(launch))
  package.loaded.dap.adapters[launch.type](function(given)
    adapter = given
  end)
  assert(adapter.command == 'spirv-mlir' and adapter.args[1] == 'debug', vim.inspect(adapter))
  assert(#package.loaded.dap.configurations.mlir == 1)
end

local function named_log()
  vim.fn.writefile({ 'Compiling', '*** IR Dump After InstCombinePass ***' }, 'build.log')
  vim.cmd('edit build.log')
  assert(vim.bo.filetype ~= 'mlir')
  vim.fn.writefile({ 'warning: first', '// -----// IR Dump After CSE (cse) //----- //', 'module {', '}' }, 'passes.log')
  vim.cmd('edit passes.log')
  await('a server for the log', function()
    return vim.lsp.get_clients({ bufnr = 0 })[1]
  end)
end

local scenarios = {
  named_log = named_log,
  debugger = debugger,
  kernel = kernel,
  session = session,
  missing_server = missing_server,
  editor_settings = editor_settings,
  compiler_files = compiler_files,
  reload = reload,
}
scenarios[arg[1]]()
vim.cmd('qall!')

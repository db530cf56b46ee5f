if vim.g.loaded_spirv_mlir then
  return
end
vim.g.loaded_spirv_mlir = true

if vim.fn.has('nvim-0.11') == 0 then
  vim.notify('spirv-mlir needs Neovim 0.11 or newer', vim.log.levels.WARN)
  return
end

vim.lsp.enable('spirv-mlir')

-- A log is MLIR if it holds a pass's dump near its start. Any other is left to Neovim's own rules.
vim.filetype.add({
  pattern = {
    ['.*%.log'] = function(_, buffer)
      for _, line in ipairs(buffer and vim.api.nvim_buf_get_lines(buffer, 0, 200, false) or {}) do
        if line:find('// -----', 1, true) and line:find('IR Dump', 1, true) then
          return 'mlir'
        end
      end
    end,
  },
})

for name, entry in pairs({
  SpirvSerialize = { 'serialize', 'Write the spirv.module at the cursor as a SPIR-V binary' },
  SpirvDebug = { 'debug', 'Step through the kernel at the cursor, with nvim-dap' },
  SpirvPassDiff = { 'passDiff', 'Show what the pass at the cursor did' },
  SpirvProfile = { 'profile', 'Count what each line of the kernel at the cursor costs' },
  SpirvNextChange = { 'nextChange', 'Go to the next pass that changed something' },
  SpirvPreviousChange = { 'previousChange', 'Go to the previous pass that changed something' },
  SpirvRunPiece = { 'runPiece', 'Run the RUN lines on the piece of the test at the cursor' },
  SpirvWriteChecks = { 'writeChecks', "Write this piece's CHECK lines from its output" },
}) do
  vim.api.nvim_create_user_command(name, function()
    require('spirv-mlir')[entry[1]](require('spirv-mlir.server').cursor())
  end, { desc = entry[2] })
end

vim.api.nvim_create_user_command('SpirvRun', function(command)
  require('spirv-mlir').run(require('spirv-mlir.server').cursor(), command.args ~= '' and command.args or nil)
end, { nargs = '?', desc = 'Run the kernel at the cursor on the simulator' })

vim.api.nvim_create_user_command('SpirvInvocation', function(command)
  require('spirv-mlir').chooseInvocation(require('spirv-mlir.server').cursor(), command.args ~= '' and command.args or nil)
end, { nargs = '?', desc = "Show another invocation's values" })

vim.api.nvim_create_user_command('SpirvCancel', function()
  require('spirv-mlir.server').cancel()
end, { desc = 'Stop a run' })

vim.api.nvim_create_user_command('SpirvInstructions', function()
  require('spirv-mlir.instructions').show()
end, { desc = 'Show the encoded instructions beside the source, updated as you type' })

vim.api.nvim_create_user_command('SpirvDeserialize', function(command)
  local target = require('spirv-mlir.server').cursor()
  if command.args ~= '' then
    target = { uri = vim.uri_from_fname(vim.fn.fnamemodify(command.args, ':p')) }
  elseif vim.bo.filetype ~= 'mlir' then
    target.position = nil
  end
  require('spirv-mlir').deserialize(target)
end, { nargs = '?', complete = 'file', desc = 'Show a SPIR-V binary as MLIR' })

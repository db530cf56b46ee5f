-- The commands of lenses and code actions whose results the plugin shows.
local commands = {}
for _, name in ipairs({ 'deserialize', 'passDiff', 'runPiece', 'run', 'runWithFlags', 'debug', 'debugHazard', 'profile', 'chooseInvocation' }) do
  commands['spirv-mlir.' .. name] = function(command, context)
    local uri, position = unpack(command.arguments)
    require('spirv-mlir')[name]({ uri = uri, position = position, buffer = context.bufnr })
  end
end

---@type vim.lsp.Config
return {
  cmd = { 'spirv-mlir', 'serve' },
  filetypes = { 'mlir' },
  root_markers = { 'spirv-mlir.toml', '.git', 'pyproject.toml' },
  commands = commands,
}

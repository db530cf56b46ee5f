-- What the user's commands, code lenses and code actions do. Each takes a `spirv_mlir.Target`.
local passes = require('spirv-mlir.passes')
local server = require('spirv-mlir.server')
local views = require('spirv-mlir.views')

local M = { passDiff = passes.show_diff }

--- By the URI of the file that was run.
local outputs, launches = {}, {}

function M.serialize(target)
  -- The server itself tells what it wrote.
  server.execute('serialize', target)
end

function M.deserialize(target)
  server.execute('deserialize', target, nil, function(result, client)
    -- With the whole path in the view's name, the server finds the sources beside the binary.
    local view = views.open_beside(target.uri:gsub('^%a[%w+.-]*:/*', '') .. '.mlir', 'mlir', true)
    views.fill(view, result.text)
    -- Neovim by itself attaches only to files.
    vim.lsp.buf_attach_client(view, client.id)
  end)
end

local function show_output(target, text)
  if not vim.api.nvim_buf_is_valid(outputs[target.uri] or -1) then
    outputs[target.uri] = views.open_beside('output', 'mlir', false)
  end
  views.fill(outputs[target.uri], text)
end

local function show_values(target)
  return function(result)
    launches[target.uri] = result.flags
    if result.text ~= '' then
      show_output(target, result.text)
    end
    if vim.api.nvim_buf_is_valid(target.buffer) then
      vim.lsp.inlay_hint.enable(true, { bufnr = target.buffer })
    end
  end
end

function M.run(target, flags)
  server.execute('run', target, flags and { flags = flags }, show_values(target))
end

--- A view of a binary has no place for a `run` comment.
function M.runWithFlags(target)
  vim.ui.input({ prompt = 'Flags of `spirv-mlir run`: ', default = launches[target.uri] }, function(typed)
    return typed and M.run(target, typed)
  end)
end

function M.chooseInvocation(target, invocation)
  if invocation then
    return server.execute('chooseInvocation', target, { invocation = invocation }, show_values(target))
  end
  vim.ui.input({ prompt = 'Invocation, as X,Y,Z@X,Y,Z with its workgroup last: ' }, function(typed)
    return typed and typed ~= '' and M.chooseInvocation(target, typed)
  end)
end

function M.debug(target)
  require('spirv-mlir.debug').start('debug', target)
end

function M.debugHazard(target)
  require('spirv-mlir.debug').start('debugHazard', target)
end

function M.profile(target)
  server.execute('profile', target, nil, function(result)
    require('spirv-mlir.heat').show(target.buffer, result.heat)
  end)
end

function M.nextChange(target)
  passes.step(1, target)
end

function M.previousChange(target)
  passes.step(-1, target)
end

function M.runPiece(target)
  server.execute('runPiece', target, nil, function(result)
    show_output(target, result.text)
  end)
end

function M.writeChecks(target)
  server.execute('writeChecks', target)
end

return M

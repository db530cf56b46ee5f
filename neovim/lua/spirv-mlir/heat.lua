-- Draws the heat of a profile in the sign column, until the buffer is edited. The counts come as hovers.
local M = {}

local NAMESPACE = vim.api.nvim_create_namespace('spirv-mlir.heat')
local SIGNS = { '▏', '▎', '▌', '▊', '█' }
local HIGHLIGHTS = { 'NonText', 'DiagnosticHint', 'DiagnosticInfo', 'DiagnosticWarn', 'DiagnosticError' }

local function clear(buffer)
  vim.api.nvim_buf_clear_namespace(buffer, NAMESPACE, 0, -1)
end

function M.show(buffer, heat)
  if not vim.api.nvim_buf_is_valid(buffer) then
    return
  end
  clear(buffer)
  for _, each in ipairs(heat) do
    -- Diagnostics keep their own signs.
    local sign = { sign_text = SIGNS[each.level], sign_hl_group = HIGHLIGHTS[each.level], priority = 5, strict = false }
    vim.api.nvim_buf_set_extmark(buffer, NAMESPACE, each.line, 0, sign)
  end
  vim.api.nvim_buf_attach(buffer, false, {
    on_lines = function()
      clear(buffer)
      return true
    end,
  })
end

return M

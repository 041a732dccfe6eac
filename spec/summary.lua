-- busted's plain output, closed by one line of totals. A run with no specs fails.

return function(options)
  local busted = require "busted"
  local handler = require "busted.outputHandlers.plainTerminal"(options)

  busted.subscribe({ "exit" }, function()
    local failed = handler.failuresCount + handler.errorsCount
    print(("%d passed, %d failed"):format(handler.successesCount, failed))
    if handler.successesCount + failed == 0 then
      os.exit(1)
    end
    return nil, true
  end)

  return handler
end

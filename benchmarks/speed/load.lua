-- For wrk: POST the lines of a file in turn, and print the figures as JSON.
-- Each "#ID#" becomes an id that no other request has.

local bodies, sent, run = {}, 0, nil

function init(args)
  for line in io.lines(args[1]) do table.insert(bodies, line) end
  run = args[2]
end

function request()
  sent = sent + 1
  local body, item = bodies[sent % #bodies + 1], 0
  body = body:gsub('#ID#', function()
    item = item + 1
    return run .. '-' .. sent .. '-' .. item
  end)
  return wrk.format('POST', nil, { ['Content-Type'] = 'application/json' }, body)
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format('\n[%f, %f, %f, %d]', summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    errors.status + errors.connect + errors.read + errors.write + errors.timeout))
end

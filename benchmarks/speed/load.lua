-- For wrk: POST the lines of a file in turn, and print the figures as JSON.
-- Each "#ID#" becomes an id that no other request has.

local bodies, sent, run = {}, 0, nil

-- A body is cut at its ids beforehand, since wrk shares its core with what it measures.
function init(args)
  for line in io.lines(args[1]) do
    local pieces = {}
    for piece in (line .. '#ID#'):gmatch('(.-)#ID#') do table.insert(pieces, piece) end
    table.insert(bodies, pieces)
  end
  run = args[2]
end

function request()
  sent = sent + 1
  local pieces, prefix = bodies[sent % #bodies + 1], run .. '-' .. sent .. '-'
  local body = { pieces[1] }
  for item = 2, #pieces do
    body[2 * item - 2], body[2 * item - 1] = prefix .. item, pieces[item]
  end
  return wrk.format('POST', nil, { ['Content-Type'] = 'application/json' }, table.concat(body))
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format('\n[%f, %f, %f, %d]', summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    errors.status + errors.connect + errors.read + errors.write + errors.timeout))
end

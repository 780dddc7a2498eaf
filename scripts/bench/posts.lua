-- Arguments: minutebook or aw-server, events in a post, and the first instant. Every event is a new minute.
local target, size, first, sent

function init(arguments)
  target, size, first, sent = arguments[1], tonumber(arguments[2]), tonumber(arguments[3]), 0
end

function request()
  local session, events = sent % 16, {}
  local start = first + math.floor(sent / 16) * size * 60
  local shape = target == "minutebook" and '!{"ts":"%Y-%m-%dT%H:%M:00Z"}'
    or '!{"timestamp":"%Y-%m-%dT%H:%M:00Z","duration":0,"data":{}}'
  for index = 1, size do
    events[index] = os.date(shape, start + (index - 1) * 60)
  end
  sent = sent + 1
  local list, headers = "[" .. table.concat(events, ",") .. "]", { ["Content-Type"] = "application/json" }
  if target == "minutebook" then
    return wrk.format("POST", "/sessions/s" .. session .. "/activity", headers, '{"events":' .. list .. "}")
  end
  return wrk.format("POST", "/api/0/buckets/s" .. session .. "/events", headers, list)
end

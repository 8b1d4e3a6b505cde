-- Asks for the policies whose numbers are in the file that wrk is given, in turn.
local requests, at = {}, 0

function init(args)
  for key in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("GET", "/v1/documents/policy/" .. key)
  end
end

function request()
  at = at % #requests + 1
  return requests[at]
end

function done(summary, latency)
  local e = summary.errors
  local failures = e.connect + e.read + e.write + e.status + e.timeout
  print("result", summary.requests / summary.duration * 1e6, latency:percentile(99), failures)
end

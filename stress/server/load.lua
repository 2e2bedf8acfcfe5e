-- For wrk: posts an order of about BYTES bytes and checks every reply. Each request has one key
-- that is new, so that the server's table fills and rolls. The first WAITERS requests of each
-- thread wait for RAMP seconds, which lets all the connections open before the load begins.
-- Arguments: BYTES WAITERS RAMP NUMBER, the last different for each run against one server.
-- Prints: requests, requests per second, p99 in ms, failures.

local threads = {}
local before, after, expected, waiters
local serial = 0

function setup(thread)
  table.insert(threads, thread)
  thread:set("id", #threads)
end

local function item(n)
  return string.format('{"id":%d,"sku":"A%04d","quantity":%d,"cents":%d,"gift":%s,' ..
    '"tags":["red","sale"],"size":{"w":%d,"h":%d}}',
    n, n * 37 % 10000, n % 9 + 1, n * 131 % 5000, tostring(n % 7 == 0), n % 40, n % 25)
end
local VALUES_PER_ITEM = 12

function init(args)
  local items, length = {}, 40
  repeat
    table.insert(items, item(#items + 1))
    length = length + #items[#items] + 1
  until length >= tonumber(args[1])

  local stamp = "@@@@@@@@@@@@@@@@"
  local body = '{"' .. stamp .. '":null,"items":[' .. table.concat(items, ",") .. "]}"
  local message = wrk.format("POST", "/", { ["Content-Type"] = "application/json" }, body)
  before, after = message:match("^(.-)" .. stamp .. "(.*)$")
  expected = '^{"values":' .. (3 + VALUES_PER_ITEM * #items) .. ',"seen":{"%x+":1,"items":[1-9]%d*}}$'
  waiters, ramp, wrong = tonumber(args[2]), tonumber(args[3]), 0
  before = before .. string.format("%05x%03x", tonumber(args[4]), id)
end

function delay()
  waiters = waiters - 1
  return waiters >= 0 and ramp * 1000 or 0
end

function request()
  serial = serial + 1
  return before .. string.format("%08x", serial) .. after
end

function response(status, _, body)
  if status ~= 200 or not body:match(expected) then
    wrong = wrong + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  local failures = errors.connect + errors.read + errors.write + errors.timeout
  for _, thread in ipairs(threads) do
    failures = failures + thread:get("wrong")
  end
  local seconds = summary.duration / 1e6 - threads[1]:get("ramp")
  print(string.format("%d %.0f %.2f %d", summary.requests, summary.requests / seconds,
    latency:percentile(99) / 1000, failures))
end

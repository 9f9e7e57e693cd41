#!lua flags=no-writes
-- ARGV: incarnation, the hash to start from

local head, hash = open_head(), tonumber(ARGV[2]) or 0
if ARGV[1] ~= head.incarnation then fail('stale') end

local page = {}
while hash < HASHES and #page < PRUNE_AT_ONCE do
  local bucket
  bucket, hash = bucket_at(head, hash)
  table.insert(page, records_in(bucket))
end
return { table.concat(page), hash < HASHES and decimal(hash) or '' }

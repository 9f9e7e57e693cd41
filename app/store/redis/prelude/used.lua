-- The records of used_ids.py. A field of its own would cost each one five times its size, so they
-- share buckets, the newest first, by linear hashing: n buckets are the leaves n to 2n - 1 of a
-- binary heap over the first 32 bits of the digests, and one is split or merged at a time.

local HASHES, RECORD_BYTES = 2 ^ 32, DIGEST_BYTES + 6
local FEWEST_A_BUCKET, MOST_A_BUCKET = 8, 16

local buckets, changed_buckets, bucket_fields = {}, {}, {}

-- Slow, so the ids of a commit come with theirs.
local function digest_of(id)
  local hex = string.sub(redis.sha1hex(id), 1, 2 * DIGEST_BYTES)
  return (string.gsub(hex, '..', function(byte) return string.char(tonumber(byte, 16)) end))
end

local function field_of(bucket)
  bucket_fields[bucket] = bucket_fields[bucket] or decimal(bucket)
  return bucket_fields[bucket]
end

local function records_in(bucket)
  buckets[bucket] = buckets[bucket] or redis.call('HGET', USED, field_of(bucket)) or ''
  return buckets[bucket]
end

local function set_records(bucket, records)
  buckets[bucket], changed_buckets[bucket] = records, true
end

local narrowest, narrowest_for -- the width of the buckets that were split last, and at which count

-- The bucket of a hash, and the first hash of the next bucket.
local function bucket_at(head, hash)
  local count = head.splits + 1
  if count ~= narrowest_for then
    narrowest, narrowest_for = HASHES / 2 ^ select(2, math.frexp(count)), count
  end
  local place = HASHES + hash
  local width = place < 2 * count * narrowest and narrowest or 2 * narrowest
  local start = place - place % width
  return start / width, start + width - HASHES
end

local function bucket_of(head, digest)
  return (bucket_at(head, (struct.unpack('>I4', digest))))
end

local function fetch_buckets(head, digests)
  local wanted, fields = {}, {}
  for i, digest in ipairs(digests) do
    wanted[i] = bucket_of(head, digest)
    fields[i] = field_of(wanted[i])
  end
  for i, records in ipairs(call_with_all('HMGET', USED, fields)) do buckets[wanted[i]] = records or '' end
end

local function label_of(head, digest)
  local records = records_in(bucket_of(head, digest))
  local at = string.find(records, digest, 1, true)
  return at and (struct.unpack('>I2', records, at + RECORD_BYTES - 2))
end

local function add_record(head, digest, serial, label)
  local bucket = bucket_of(head, digest)
  set_records(bucket, struct.pack('>c0I4I2', digest, serial % SERIALS, label) .. records_in(bucket))
  head.used = head.used + 1
end

local function add_used(head, digest, label)
  head.serial = head.serial + 1
  add_record(head, digest, head.serial, label)
end

-- The records that pass, and the others.
local function divide(records, passes)
  local passed, others = {}, {}
  for at = 1, #records, RECORD_BYTES do
    local record = string.sub(records, at, at + RECORD_BYTES - 1)
    table.insert(passes(record) and passed or others, record)
  end
  return table.concat(passed), table.concat(others)
end

local function keep_records(head, bucket, passes)
  local kept, dropped = divide(records_in(bucket), passes)
  if dropped ~= '' then set_records(bucket, kept) end
  head.used = head.used - #dropped / RECORD_BYTES
end

local function amend_used(head, digest, label)
  add_used(head, digest, label)
  local own = 0
  keep_records(head, bucket_of(head, digest), function(record)
    if string.sub(record, 1, DIGEST_BYTES) ~= digest then return true end
    own = own + 1
    return own <= RECORDS_OF_AN_ID
  end)
end

-- Returns whether more may be left to forget.
local function forget_spare(head, room, most)
  local fitting = math.floor(room / USED_ID_BYTES)
  local certain = math.min(head.max_labelled, math.floor(CERTAIN_SHARE * fitting))
  local function is_certain(record)
    return (head.serial - struct.unpack('>I4', record, DIGEST_BYTES + 1)) % SERIALS < certain
  end
  for _ = 1, most / 4 do
    if head.used <= math.min(2 * head.max_labelled, fitting) then return false end
    local bucket
    bucket, head.hand = bucket_at(head, head.hand % HASHES)
    keep_records(head, bucket, is_certain)
  end
  return true
end

-- To suit so many records. Returns whether there may be more to do.
local function resize_used(head, records, most)
  for _ = 1, most / 4 do
    local count = head.splits + 1
    if records > MOST_A_BUCKET * count then
      head.splits = count
      local left, right = divide(records_in(count), function(record)
        return bucket_of(head, record) == 2 * count
      end)
      set_records(count, '')
      set_records(2 * count, left)
      set_records(2 * count + 1, right)
    elseif count > 1 and records < FEWEST_A_BUCKET * count then
      local parent = count - 1
      head.splits = parent - 1
      set_records(parent, records_in(2 * parent) .. records_in(2 * parent + 1))
      set_records(2 * parent, '')
      set_records(2 * parent + 1, '')
    else
      return false
    end
  end
  return true
end

local function save_used()
  local changes = {}
  for bucket in pairs(changed_buckets) do
    if buckets[bucket] == '' then
      redis.call('HDEL', USED, field_of(bucket))
    else
      changes[#changes + 1] = field_of(bucket)
      changes[#changes + 1] = buckets[bucket]
    end
  end
  call_with_all('HSET', USED, changes)
end

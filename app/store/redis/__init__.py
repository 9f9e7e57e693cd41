"""The Redis store. Each operation is one Lua script over keys that share the hash tag {model}."""

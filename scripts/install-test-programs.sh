#!/bin/sh
# Installs the programs that the tests need, where that is allowed without a password.
# Tests that still lack one are skipped, or fail under CI.

has() { command -v "$1" >/dev/null; }
has_redis() { redis-server --version 2>/dev/null | grep -Eq 'v=([7-9]|[1-9][0-9])\.'; }
has_all() { has curl && has chromium && has npm && has_redis; }

has_all && exit 0

as_root=""
[ "$(id -u)" = 0 ] || as_root="sudo -n"

# A Node.js from elsewhere is left alone.
npm=""
has npm || npm=npm

# Chromium goes apart, since not every system has it.
if has apt-get; then
    $as_root apt-get update -qq &&
        for packages in "redis-server curl $npm" chromium; do
            $as_root env DEBIAN_FRONTEND=noninteractive \
                apt-get install -qq -y --no-install-recommends $packages
        done
elif has dnf; then
    $as_root dnf install -y /usr/bin/redis-server /usr/bin/curl ${npm:+/usr/bin/npm}
    $as_root dnf install -y chromium
elif has brew; then
    has_redis || brew install redis
    has npm || brew install node
fi

has_all || cat >&2 <<END
The tests need curl, chromium, npm, and redis-server 7 or later. Try: sudo sh $0
If your system has no such Redis: conda install --channel conda-forge redis-server
END

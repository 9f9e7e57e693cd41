#!/bin/sh
# Installs the programs that the tests need, where that is allowed without a password.
# Tests that still lack one are skipped, or fail under CI.

has() { command -v "$1" >/dev/null; }
has_all() { has curl && has chromium && redis-server --version 2>/dev/null | grep -Eq 'v=([7-9]|[1-9][0-9])\.'; }

has_all && exit 0

as_root=""
[ "$(id -u)" = 0 ] || as_root="sudo -n"

if has apt-get; then
    $as_root apt-get update -qq &&
        $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y redis-server curl chromium
elif has dnf; then
    $as_root dnf install -y /usr/bin/redis-server /usr/bin/curl chromium
elif has brew; then
    brew install redis
fi

has_all || cat >&2 <<END
The tests need curl, chromium and redis-server 7 or later. Try: sudo sh $0
If your system has no such Redis: conda install --channel conda-forge redis-server
END

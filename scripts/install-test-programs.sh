#!/bin/sh
# Installs the programs that the tests need, where that is allowed without a password.
# Tests that still lack one are skipped, or fail under CI.

has() { command -v "$1" >/dev/null; }

has redis-server && has curl && exit 0

as_root=""
[ "$(id -u)" = 0 ] || as_root="sudo -n"

if has apt-get; then
    $as_root apt-get update -qq &&
        $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y redis-server curl
elif has dnf; then
    $as_root dnf install -y /usr/bin/redis-server /usr/bin/curl
elif has brew; then
    brew install redis
else
    false
fi || echo "Could not install redis-server and curl. Install them, or run: sudo sh $0" >&2

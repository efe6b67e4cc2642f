#!/bin/sh
# Prints the deployment target from which MLX builds its kernels for the neural accelerators of an M5 or later.
# Prints nothing unless this Mac has such a chip, and a system and SDK that are new enough.
set -eu

is_new() {
    awk -F . '{ is_new = $1 * 100 + $2 >= 2602 } END { exit !is_new }'
}

if sysctl -n machdep.cpu.brand_string | grep -Eq '^Apple M([5-9]|[1-9][0-9])' &&
    sw_vers -productVersion | is_new &&
    xcrun -sdk macosx --show-sdk-version 2>/dev/null | is_new; then
    echo 26.2
fi

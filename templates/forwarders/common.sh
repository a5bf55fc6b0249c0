#!/usr/bin/env bash
# shellcheck source=../hooks/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../alfred/common.sh"

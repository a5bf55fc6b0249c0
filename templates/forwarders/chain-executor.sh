#!/usr/bin/env bash
_alfred_executor=$(dirname "${BASH_SOURCE[0]}")/../alfred/chain-executor.sh
[[ ${BASH_SOURCE[0]} != "$0" ]] || exec "$BASH" "$_alfred_executor" "$@"
# shellcheck source=../hooks/chain-executor.sh
source "$_alfred_executor"

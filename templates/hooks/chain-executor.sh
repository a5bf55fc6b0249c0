#!/usr/bin/env bash
# chain-executor.sh execute CHAIN | list | validate
#
# The shell executor's commands, answered by `alfred-hooks chain`. `alfred-hooks sync` rewrites
# this file.

folder=.
[[ ${BASH_SOURCE[0]} != */* ]] || folder=${BASH_SOURCE[0]%/*}

if [[ ${BASH_SOURCE[0]} != "$0" ]]; then
  # shellcheck source=common.sh
  source "$folder/common.sh"
  return
fi

program=${ALFRED_HOOKS_BIN:-}
[[ -x $program ]] || program=$folder/alfred-hooks
[[ -x $program ]] || program=alfred-hooks

# Called from outside the project, it still means the configuration beside it.
if [[ -z ${CLAUDE_PROJECT_DIR:-} && -f $folder/../_orchestration/chain-config.json ]]; then
  CLAUDE_PROJECT_DIR=$(cd "$folder/../../.." && pwd)
  export CLAUDE_PROJECT_DIR
fi

case ${1:-} in
  execute | list | validate | show | status | replay | reset) exec "$program" chain "$@" ;;
  *)
    echo "Usage: chain-executor.sh {execute CHAIN|list|validate}"
    exit 1
    ;;
esac

#!/usr/bin/env bash
# Helpers for hook scripts. `alfred-hooks sync` rewrites this file, so keep your own code elsewhere.
#
#   source "$(dirname "$0")/../_lib/common.sh"
#
# It runs on bash 3.2, and under `set -euo pipefail`.
# shellcheck disable=SC2034  # The colours are for the scripts that load this file.

if [[ -t 2 ]]; then
  RED=$'\e[0;31m' GREEN=$'\e[0;32m' YELLOW=$'\e[1;33m' BLUE=$'\e[0;34m' CYAN=$'\e[0;36m' NC=$'\e[0m'
else
  RED='' GREEN='' YELLOW='' BLUE='' CYAN='' NC=''
fi

HOOK_LOG_DIR=${CLAUDE_PROJECT_DIR:-$PWD}/.claude/logs
METRICS_FILE=${METRICS_FILE:-$HOOK_LOG_DIR/metrics.json}
[[ -e $HOOK_LOG_DIR/.gitignore ]] || {
  mkdir -p "$HOOK_LOG_DIR" && echo '*' >"$HOOK_LOG_DIR/.gitignore"
} 2>/dev/null || true

# The chain engine names its own program. Otherwise the launcher beside this file finds one.
if [[ ! -x ${ALFRED_HOOKS_BIN:-} ]]; then
  ALFRED_HOOKS_BIN=${BASH_SOURCE[0]%common.sh}alfred-hooks
  [[ $ALFRED_HOOKS_BIN == /* ]] || ALFRED_HOOKS_BIN=$PWD/$ALFRED_HOOKS_BIN
  [[ -x $ALFRED_HOOKS_BIN ]] || ALFRED_HOOKS_BIN=alfred-hooks
fi
export ALFRED_HOOKS_BIN HOOK_LOG_DIR

_alfred() { "$ALFRED_HOOKS_BIN" "$@"; }

# --- The hook's input -----------------------------------------------------------------------------

# init_hook_input [DATA]: keeps DATA, or else stdin, in _HOOK_INPUT.
# shellcheck disable=SC2120  # Scripts pass the argument.
init_hook_input() {
  if [[ -n ${1:-} ]]; then
    _HOOK_INPUT=$1
  elif [[ -z ${_HOOK_INPUT:-} && -z ${_alfred_stdin_tried:-} && ! -t 0 ]]; then
    _alfred_stdin_tried=1
    # `read` can give up on a silent stdin, but takes a byte at a time, so `cat` takes any rest.
    if IFS= read -r -d '' -n 4096 -t 2 _HOOK_INPUT 2>/dev/null; then
      _HOOK_INPUT+=$(cat)
    fi
    # The script may still want to read its stdin itself.
    [[ -z ${_HOOK_INPUT:-} ]] || exec <<<"${_HOOK_INPUT%$'\n'}"
  fi
  _HOOK_INPUT=${_HOOK_INPUT:-}
  # With a variable over 128 KB exported, no program would start. A character is up to 4 bytes.
  if ((${#_HOOK_INPUT} <= 32000)); then export _HOOK_INPUT; else export -n _HOOK_INPUT; fi
}

read_hook_input() {
  printf '%s\n' "${_HOOK_INPUT%$'\n'}"
}

# get_field FILTER: a value of the input, bare; nothing for null or false. Paths, and `//` between
# them, need no jq.
get_field() {
  local status=0
  _alfred chain helper field -- "$1" <<<"$_HOOK_INPUT" 2>/dev/null || status=$?
  ((status != 0)) || return 0
  if command -v jq >/dev/null; then
    jq -r "($1) // empty" <<<"$_HOOK_INPUT" 2>/dev/null
  else
    error "get_field: install jq to use the filter $1"
    return 1
  fi
}

get_tool_name() { get_field .tool_name; }

get_session_id() { get_field .session_id; }

# command_matches REGEX: tests the command of a Bash call.
command_matches() {
  [[ $(get_field .tool_input.command) =~ $1 ]]
}

# --- Chains ---------------------------------------------------------------------------------------

# execute_chain NAME [INPUT]: 0 if it completed, 1 if it failed, 2 if a step blocked.
execute_chain() {
  _alfred chain execute -- "${1:-}" <<<"${2:-${_HOOK_INPUT%$'\n'}}"
}

is_chain_enabled() { _alfred chain helper enabled -- "${1:-}"; }

# get_chain_config NAME FIELD: FIELD may be a path, such as sequence[0].
get_chain_config() { _alfred chain helper config -- "${1:-}" "${2:-}"; }

# get_chain_status NAME: success, failed, unknown (never ran) or no_data (no chain has).
get_chain_status() { _alfred chain helper status -- "${1:-}"; }

# pass_output_to_next FIELD VALUE: prints the input with FIELD set to the string VALUE.
pass_output_to_next() {
  # The value travels on stdin, because an argument's size is limited.
  printf '%s\0%s' "${2:-}" "$_HOOK_INPUT" | _alfred chain helper set -- "$1"
}

list_chains() { _alfred chain list; }

# --- Logs and counters ----------------------------------------------------------------------------

# log_hook MESSAGE: appends to hooks.log, cleared of secrets. A log that fails does not fail a hook.
log_hook() {
  local caller=${BASH_SOURCE[1]:-$0}
  caller=${caller##*/}
  _alfred chain helper log -- "$HOOK_LOG_DIR/hooks.log" "${caller%.sh}" <<<"${1:-}" || true
}

# rotate_log_file FILE [KB]
rotate_log_file() { _alfred chain helper rotate -- "$1" "${2:-200}" || true; }

# increment_metric TOOL: adds one to .tools[TOOL] in METRICS_FILE.
increment_metric() { _alfred chain helper count -- "$METRICS_FILE" "$1" || true; }

# --- Messages -------------------------------------------------------------------------------------

info() { printf '%s %b\n' "${BLUE}ℹ${NC}" "${1:-}" >&2; }

success() { printf '%s %b\n' "${GREEN}✓${NC}" "${1:-}" >&2; }

warn() { printf '%s %b\n' "${YELLOW}⚠${NC}" "${1:-}" >&2; }

error() { printf '%s %b\n' "${RED}✗${NC}" "${1:-}" >&2; }

_alfred_frame() {
  printf '╭─ %s\n│ %s\n╰─\n' "$1" "${2//$'\n'/$'\n'│ }" >&2
}

# block_with_error TITLE MESSAGE: ends the script with the status that blocks.
block_with_error() {
  _alfred_frame "${RED}BLOCKED${NC}: ${1:-}" "${2:-}"
  exit 2
}

# warn_with_box TITLE MESSAGE
warn_with_box() { _alfred_frame "${YELLOW}WARNING${NC}: ${1:-}" "${2:-}"; }

# --- Git ------------------------------------------------------------------------------------------

get_current_branch() {
  git -C "${CLAUDE_PROJECT_DIR:-.}" branch --show-current 2>/dev/null
}

is_protected_branch() {
  [[ $(get_current_branch) =~ ^(dev|main|master)$ ]]
}

# Read now, since a `$(get_field …)` runs in a subshell and could not keep what it read.
init_hook_input

export -f _alfred init_hook_input read_hook_input get_field get_tool_name get_session_id \
  log_hook rotate_log_file info success warn error

# Every hook starts here, in every conversation. With no loop it must cost next to nothing: no Node, no other program.
# Usage: sh launch.sh command|stop|tool|session

# An agent that "ralph run" started is in a loop already.
[ -z "$RALPH_AGENT" ] || exit 0

# Anything but a state that starts with "active": false needs a closer look, a damaged one too.
state_is_live() {
  state="${CLAUDE_PROJECT_DIR:-.}/.msw/ralph-state.json"
  [ -e "$state" ] || return 1
  { read -r line && read -r line; } 2>/dev/null <"$state"
  [ "$line" != '"active": false,' ]
}

loop_is_expected() {
  [ -f "$CLAUDE_PLUGIN_DATA/sessions/$CLAUDE_CODE_SESSION_ID" ]
}

case $1 in
  command) ;;
  stop) state_is_live || loop_is_expected || exit 0 ;;
  *) state_is_live || exit 0 ;;
esac

if command -v node >/dev/null 2>&1; then
  exec node "${0%launch.sh}launch.cjs" "$1"
fi

problem='ralph needs Node.js 20.12 or later, and found no node on the PATH. Install it from https://nodejs.org and restart Claude Code.'
case $1 in
  command) printf '{"continue":false,"stopReason":"%s"}\n' "$problem" ;;
  stop) printf '{"systemMessage":"%s"}\n' "$problem" ;;
esac

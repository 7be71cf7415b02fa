#!/usr/bin/env bash
# Runs `ralph plan` with these arguments: the ralph beside this script if it is built, or else the one on PATH.
set -eu

# Git Bash may be handed a path with backslashes.
script=${BASH_SOURCE[0]//\\//}
# Links are followed by hand, as older macOS has no `readlink -f`.
while [ -L "$script" ]; do
  target=$(readlink -- "$script")
  case $target in
    /*) script=$target ;;
    *) script=$(dirname -- "$script")/$target ;;
  esac
done
here=$(CDPATH= cd -P -- "$(dirname -- "$script")" && pwd)
if [ -f "$here/dist/cli.js" ] && grep -qs '"name": "ralph"' "$here/package.json"; then
  exec node "$here/dist/cli.js" plan "$@"
fi

found=$(command -v ralph || true)
if [ -z "$found" ] || [ "$found" -ef "${BASH_SOURCE[0]}" ]; then
  echo 'ralph.sh: ralph is not installed. Run "npm ci" in its checkout, and use the ralph.sh there.' >&2
  exit 1
fi
exec "$found" plan "$@"

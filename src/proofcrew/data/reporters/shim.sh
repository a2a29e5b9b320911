#!/bin/sh
# Stands in for one program on PATH, so that a command which sets PYTHONPATH or NODE_OPTIONS is still observed.
name=${0##*/}

# Leave PATH first: version managers look the program up again, and would come back here for ever.
rest= IFS=:
set -f
for entry in $PATH; do
  [ "$entry" = "${0%/*}" ] || rest=${rest:+$rest:}$entry
done
unset IFS
PATH=$rest

if [ -n "$CREW_GATE" ]; then
  case $name in
    go | cargo) exec "$CREW_GATE_PYTHON" -I -S "$CREW_GATE_DATA/reporters/toolchain.py" "$name" "$@" ;;
    node)
      case $NODE_OPTIONS in
        *"$CREW_GATE_DATA"*) ;;
        *) export NODE_OPTIONS="--require \"$CREW_GATE_DATA/reporters/node.cjs\" $NODE_OPTIONS" ;;
      esac ;;
    *)
      case $PYTHONPATH in
        "$CREW_GATE_DATA/redirect"*) ;;
        *) export PYTHONPATH="$CREW_GATE_DATA/redirect${PYTHONPATH:+:$PYTHONPATH}" ;;
      esac ;;
  esac
fi
exec "$name" "$@"

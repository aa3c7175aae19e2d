#!/bin/sh
# Sends {"title": "...", "message": "..."} from stdin to every configured notification target.
script=$0
while [ -L "$script" ]; do
    target=$(readlink "$script")
    case $target in
        /*) script=$target ;;
        *) script=$(dirname "$script")/$target ;;
    esac
done
exec python3 "$(dirname "$script")/run.py" notify "$@"

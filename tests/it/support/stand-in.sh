#!/bin/sh
# Plays launchctl, codesign, systemctl, tail or journalctl, by the name of its link, and records the call.
# It uses no other program, so that PATH can hold the stand-ins alone.

call="${0##*/} $*"
printf '%s\n' "$call" >>"$HOME/calls"
state=stopped
[ ! -f "$HOME/state" ] || read -r state <"$HOME/state"
become() { echo "$1" >"$HOME/state"; }

case $call in
"codesign --force --sign Expired "*)
    echo "Expired: no identity found" >&2
    exit 1
    ;;
"launchctl bootstrap "*) [ "$state" = stopped ] && [ -f "$3" ] && become running ;;
"launchctl bootout "*) [ "$state" = running ] && become stopping ;;
"launchctl print "*)
    # An agent lingers for a moment after its bootout.
    [ "$state" != stopping ] || become stopped
    [ "$state" != stopped ] && printf '\tstate = running\n\tpid = 4242\n'
    ;;
"systemctl --user start "* | "systemctl --user restart "*) become running ;;
"systemctl --user stop "* | "systemctl --user disable --now "*) become stopped ;;
"systemctl --user show "*) if [ "$state" = running ]; then echo MainPID=4242; else echo MainPID=0; fi ;;
"tail "* | "journalctl "*) printf 'listening\033[2J\n' ;;
esac

#!/bin/sh
# Stands in for any program, and saves its environment beside the link by which it was started.
env >"$0.new" && mv "$0.new" "$0.env"

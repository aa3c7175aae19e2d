#!/bin/sh
# Fills a task's working folder. Every task gets the same project.
set -e
evals=$(dirname "$(readlink -f "$0")")
cp -R "$evals/project/." "$evals/../examples/runs" .

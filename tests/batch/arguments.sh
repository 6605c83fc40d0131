#!/bin/sh
# arguments: one {index} %j -n
printf '[%s]\n' "$@"
cat

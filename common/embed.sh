#!/bin/sh
# embed.sh NAME FILE: prints C source that defines NAME as the file's text.
set -eu
printf 'extern const char %s[];\nconst char %s[] =\n' "$1" "$1"
sed -e 's/[\\"?]/\\&/g' -e 's/^/"/' -e 's/$/\\n"/' "$2"
echo ';'

#!/bin/sh
# Runs its arguments in one transaction, on a new connection.
exec psql --no-psqlrc --quiet --tuples-only --no-align --command "$*" "$(cat /run/secrets/database-url)"

#!/bin/sh
# The role `shop` owns the tables. The login role `blue` acts as it.
set -e
export PGDATA=/data/cluster
if [ ! -d "$PGDATA" ]; then
  initdb --no-sync --no-locale --auth-local=trust
  echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"
  postgres --single postgres <<SQL
CREATE ROLE shop
CREATE DATABASE shop OWNER shop
CREATE ROLE blue LOGIN PASSWORD 'first' IN ROLE shop
ALTER ROLE blue SET role = shop
SQL
fi
exec postgres -c listen_addresses='*' -c fsync=off -c jit=off

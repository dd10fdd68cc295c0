#!/bin/sh
# Adds the column that this version reads. It is slow, so that a web which didn't wait for it would be noticed.
set -e
/shop/sql.sh "
  CREATE TABLE IF NOT EXISTS items AS SELECT 1 AS id;
  CREATE TABLE IF NOT EXISTS work (version int, login text);
  CREATE TABLE IF NOT EXISTS pauses ();"
while [ "$(/shop/sql.sh "SELECT count(*) FROM pauses")" != 0 ]; do sleep 0.2; done
if [ "$FAULT" = migration ]; then mistake="SELECT * FROM no_such_table"; fi
/shop/sql.sh "SELECT pg_sleep(3); ALTER TABLE items ADD IF NOT EXISTS v$VERSION int DEFAULT $VERSION; $mistake"

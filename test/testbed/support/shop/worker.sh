#!/bin/sh
trap "exit 0" TERM
while /shop/sql.sh "INSERT INTO work SELECT v$VERSION, session_user FROM items"; do
  sleep 1 &
  wait
done
exit 1

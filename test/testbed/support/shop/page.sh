#!/bin/sh
# Answers with this version and its login role, as "2 blue", both read from the database.
if body=$(/shop/sql.sh "SELECT v$VERSION || ' ' || session_user FROM items" 2>&1); then
  status="200 OK"
else
  status="500 Internal Server Error"
fi
printf 'Status: %s\r\nContent-Type: text/plain\r\n\r\n%s\n' "$status" "$body"

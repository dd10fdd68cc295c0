#!/bin/sh
if [ "$FAULT" = web ]; then
  # Only once the worker has this version too, so that a rollback always has a worker to take back.
  until [ "$(/shop/sql.sh "SELECT count(*) > 0 FROM work WHERE version = $VERSION")" = t ]; do sleep 0.2; done
  echo "web: can't load its templates" >&2
  exit 1
fi
mkdir -p /www/cgi-bin
echo yes >/www/alive
ln -sf /shop/page.sh /www/cgi-bin/index.cgi
trap "exit 0" TERM
httpd -f -h /www &
wait

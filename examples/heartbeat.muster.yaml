# yaml-language-server: $schema=../docs/muster.schema.json
# Muster's own format: a job that runs on every node, each minute.
name: heartbeat
mode: global-job
schedule:
  cron: "* * * * *"
image: busybox:1.37
command: [echo, "{{.Node.Hostname}} is alive"]

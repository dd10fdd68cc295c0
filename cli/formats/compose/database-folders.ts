// A database's folder has files once the project has been run on this machine, and is data all the same.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Field } from "../reader/field.ts";
import { isFolder } from "./local-files.ts";

/** Where the usual images keep their data. What is below these may well be settings, such as Grafana's dashboards. */
const DATA_PATHS = [
  /^\/var\/lib\/postgresql(?:\/\d+)?(?:\/data|\/docker)?(?:\/pgdata)?$/,
  /^\/var\/lib\/(?:mysql|mongodb|redis|cassandra|scylla|clickhouse|influxdb[23]?|rabbitmq|etcd|grafana|kafka\/data)$/,
  /^\/bitnami\/(?:postgresql|mysql|mariadb|mongodb|redis|valkey|cassandra|kafka|etcd)(?:\/data)?$/,
  /^\/usr\/share\/(?:elasticsearch|opensearch)\/data$/,
  /^\/(?:data\/(?:db|configdb)|var\/opt\/mssql(?:\/data)?|opt\/couchdb\/data|cockroach\/cockroach-data)$/,
  /^\/(?:prometheus|meili_data|qdrant\/storage)$/,
];

/** With any other image, /data may hold anything. */
const KEEPS_IN_DATA = /(?:^|\/)(?:redis|redis-stack|redis-stack-server|valkey|keydb|dragonfly|minio|neo4j)(?:[:@]|$)/;

/** Of PostgreSQL, MySQL and MongoDB, wherever they are told to keep their data. */
const DATA_FILES = ["PG_VERSION", "ibdata1", "WiredTiger"];

export function isDatabaseFolder(service: Field, path: string, target: string): boolean {
  if (!isFolder(path)) return false;
  if (target === "/data" && service.get("image")?.find(KEEPS_IN_DATA)) return true;
  return DATA_PATHS.some((known) => known.test(target)) || DATA_FILES.some((name) => existsSync(join(path, name)));
}

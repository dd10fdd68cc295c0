import { expect, it } from "vitest";
import { relianceOnNames } from "./stack-advice.ts";

const db = { name: "shop_db", networks: [{ name: "back", aliases: ["db"] }] };
const web = (fields) => ({ name: "shop_web", networks: [{ name: "back" }], ...fields });

it.each([
  { env: { URL: "postgres://me:secret@db:5432/shop" } },
  { env: { HOST: "DB" } },
  { command: ["serve", "--store=http://shop_db/"] },
  { healthcheck: { command: ["sh", "-c", "nc -z db 5432"] } },
  { dependsOn: [{ service: "shop_db" }] },
])("a service relies on a name with %j", (fields) => {
  expect(relianceOnNames([db, web(fields)])).toEqual(["shop_web", "shop_db"]);
});

it.each([
  {},
  { env: { DB: "/var/db", HOST: "db.example.com", KIND: "mariadb" } },
  { env: { HOST: "db" }, networks: [{ name: "front" }] },
])("a service relies on no name with %j", (fields) => {
  expect(relianceOnNames([db, web(fields)])).toBeUndefined();
});

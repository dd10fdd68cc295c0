// npm run schema: writes the JSON Schema of Muster's own file format.
import { writeFileSync } from "node:fs";
import { nativeJsonSchema } from "../cli/formats/native.ts";

writeFileSync("docs/muster.schema.json", `${JSON.stringify(nativeJsonSchema(), null, 2)}\n`);

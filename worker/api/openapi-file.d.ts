// What scripts/embedded.mjs writes, so that types can be checked before anything is built.
declare module "*/openapi-text.json" {
  const built: { text: string };
  export default built;
}

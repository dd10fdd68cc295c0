// What dashboard/build.mjs writes, so that types can be checked before anything is built.
declare module "*/dashboard.json" {
  const built: { page: string; assets: { name: string; type: string; text: string }[] };
  export default built;
}

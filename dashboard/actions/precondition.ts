import type { Service } from "../../schemas/api/service.ts";

/** Has the API refuse if another service has taken the name. */
export const ifSame = ({ id }: Service) => ({ ifId: id });

/** Has it also refuse if the service has been changed. */
export const ifUnchanged = ({ id, version }: Service) => ({ ifId: id, ifVersion: version });

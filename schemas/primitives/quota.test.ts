import { expect, it } from "vitest";
import { explainQuotaPage } from "./quota.ts";

it.each([
  [429, "error code: 1027", true],
  [429, '<h1>Error <span class="cf-error-code">1027</span></h1>', true],
  [429, "<h2>Error 1027</h2> This website has been temporarily rate limited", true],
  [429, "error code: 1015", false],
  [502, "upstream 10.0.0.1:1027 is away", false],
  [200, "error code: 1027", false],
])("takes HTTP %i with %j for a spent quota: %s", (status, text, isQuota) => {
  expect(explainQuotaPage(status, text) !== undefined).toBe(isQuota);
});

/** Equal to package.json's, which a test checks. */
export const VERSION = "0.2.0";

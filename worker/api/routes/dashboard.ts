// Serves the dashboard's files from the bundle. A static-assets binding would slow every request of the API.
import built from "../../../dist/dashboard.json";
import { router } from "../http/route.ts";

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  // This holds for the terminal too: see dashboard/terminal/xterm-within-policy.mjs.
  "style-src 'self'",
  "img-src 'self'",
  // It covers the WebSockets of sessions, on the same host and port.
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // Turning text into markup, by innerHTML or any other way, is then an error.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

const headers = (type: string, caching: string) => ({
  "Content-Type": `${type}; charset=utf-8`,
  "Cache-Control": caching,
  "Content-Security-Policy": POLICY.join("; "),
  "Cross-Origin-Opener-Policy": "same-origin",
  "Referrer-Policy": "no-referrer",
  "X-Content-Type-Options": "nosniff",
  "X-Frame-Options": "DENY",
});

export const dashboardRoutes = router();

dashboardRoutes.on("GET", ["/", "/clusters/*"], (c) => c.body(built.page, 200, headers("text/html", "no-cache")));

for (const { name, type, text } of built.assets) {
  // The name holds a hash of the content.
  dashboardRoutes.get(`/assets/${name}`, (c) => c.body(text, 200, headers(type, "max-age=31536000, immutable")));
}

// Only the control plane's clock counts, and this is finer than a Date header.
dashboardRoutes.get("/clock", (c) => c.json({ now: new Date().toISOString() }, 200, { "Cache-Control": "no-store" }));

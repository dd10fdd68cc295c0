// The options that labels may set, as of Traefik 3.7. Traefik refuses a whole configuration for one option
// that it doesn't know or can't read, so nothing else may reach it.

export type Shape =
  | { kind: "text" | "flag" | "integer" | "duration" | "port" | "anything" }
  /** A switch is a group that may be set to true or false, as `tls` may. */
  | { kind: "group"; fields: Record<string, Shape>; isSwitch?: true }
  | { kind: "list" | "named"; of: Shape };

type Fields = Record<string, Shape>;

const TEXT: Shape = { kind: "text" };
const group = (...parts: Fields[]): Shape => ({ kind: "group", fields: Object.assign({}, ...parts) });
const toggle = (...parts: Fields[]): Shape => ({ kind: "group", fields: Object.assign({}, ...parts), isSwitch: true });
const list = (of: Shape): Shape => ({ kind: "list", of });
const named = (of: Shape): Shape => ({ kind: "named", of });

const each = (shape: Shape) => (names: string) => Object.fromEntries(names.split(/\s+/).map((name) => [name, shape]));
const texts = each(TEXT);
const lists = each(list(TEXT));
const tables = each(named(TEXT));
const flags = each({ kind: "flag" });
const integers = each({ kind: "integer" });
const durations = each({ kind: "duration" });

const DOMAIN = group(texts("main"), lists("sans"));
const ROUTER = { ...lists("entryPoints middlewares"), ...texts("service rule ruleSyntax"), ...integers("priority") };
const ROUTER_TLS = { ...texts("options certResolver"), domains: list(DOMAIN) };
const CLIENT_TLS = { ...texts("ca cert key"), ...flags("insecureSkipVerify") };
const PORT: Fields = { port: { kind: "port" } };
const HEALTH_CHECK = { ...integers("port"), ...durations("interval unhealthyInterval timeout") };
const IP_STRATEGY = { ...integers("depth ipv6Subnet"), ...lists("excludedIPs") };
const IP_LIST = { ...lists("sourceRange"), ipStrategy: toggle(IP_STRATEGY) };
const SOURCE = group({ ipStrategy: group(IP_STRATEGY) }, texts("requestHeaderName"), flags("requestHost"));
const PASSWORDS = group(lists("users"), texts("usersFile realm headerField"), flags("removeHeader"));
const ISSUER = flags("country province locality organization commonName serialNumber domainComponent");

const HTTP_BALANCER = group(texts("strategy serversTransport"), flags("passHostHeader"), {
  server: group(PORT, texts("scheme url"), integers("weight"), flags("preservePath")),
  sticky: toggle({ cookie: toggle(texts("name sameSite path domain"), flags("secure httpOnly"), integers("maxAge")) }),
  healthCheck: group(
    HEALTH_CHECK,
    texts("scheme mode path method hostname"),
    integers("status"),
    flags("followRedirects"),
    tables("headers"),
  ),
  passiveHealthCheck: group(durations("failureWindow"), integers("maxFailedAttempts")),
  responseForwarding: group(durations("flushInterval")),
});

const HTTP_MIDDLEWARE = group({
  addPrefix: group(texts("prefix")),
  basicAuth: PASSWORDS,
  buffering: group(
    integers("maxRequestBodyBytes memRequestBodyBytes maxResponseBodyBytes memResponseBodyBytes"),
    texts("retryExpression"),
  ),
  chain: group(lists("middlewares")),
  circuitBreaker: group(
    texts("expression"),
    durations("checkPeriod fallbackDuration recoveryDuration"),
    integers("responseCode"),
  ),
  compress: toggle(
    lists("excludedContentTypes includedContentTypes encodings"),
    integers("minResponseBodyBytes"),
    texts("defaultEncoding"),
  ),
  contentType: toggle(flags("autoDetect")),
  digestAuth: PASSWORDS,
  encodedCharacters: group(
    flags(`allowEncodedSlash allowEncodedBackSlash allowEncodedNullCharacter allowEncodedSemicolon allowEncodedPercent
      allowEncodedQuestionMark allowEncodedHash`),
  ),
  errors: group(lists("status errorRequestHeaders"), texts("service query"), {
    statusRewrites: named({ kind: "integer" }),
  }),
  forwardAuth: group(
    texts("address authResponseHeadersRegex headerField authSigninURL"),
    flags("trustForwardHeader forwardBody preserveLocationHeader preserveRequestMethod"),
    lists("authResponseHeaders authRequestHeaders addAuthCookiesToResponse"),
    integers("maxResponseBodySize maxBodySize"),
    { tls: group(CLIENT_TLS, flags("caOptional")) },
  ),
  grpcWeb: group(lists("allowOrigins")),
  headers: group(
    tables("customRequestHeaders customResponseHeaders sslProxyHeaders"),
    lists(`accessControlAllowHeaders accessControlAllowMethods accessControlAllowOriginList
      accessControlAllowOriginListRegex accessControlExposeHeaders allowedHosts hostsProxyHeaders`),
    flags(`accessControlAllowCredentials addVaryHeader stsIncludeSubdomains stsPreload forceSTSHeader frameDeny
      contentTypeNosniff browserXssFilter isDevelopment sslRedirect sslTemporaryRedirect sslForceHost`),
    texts(`customFrameOptionsValue customBrowserXSSValue contentSecurityPolicy contentSecurityPolicyReportOnly publicKey
      referrerPolicy permissionsPolicy featurePolicy sslHost`),
    integers("accessControlMaxAge stsSeconds"),
  ),
  inFlightReq: group(integers("amount"), { sourceCriterion: SOURCE }),
  ipAllowList: group(IP_LIST, integers("rejectStatusCode")),
  ipWhiteList: group(IP_LIST),
  passTLSClientCert: group(flags("pem"), {
    info: group(flags("notAfter notBefore sans serialNumber"), {
      subject: group(ISSUER, flags("organizationalUnit")),
      issuer: group(ISSUER),
    }),
  }),
  plugin: named(named({ kind: "anything" })),
  rateLimit: group(integers("average burst"), durations("period"), {
    sourceCriterion: SOURCE,
    redis: group(
      lists("endpoints"),
      texts("username password"),
      integers("db poolSize minIdleConns maxActiveConns"),
      durations("readTimeout writeTimeout dialTimeout"),
      { tls: group(CLIENT_TLS) },
    ),
  }),
  redirectRegex: group(texts("regex replacement"), flags("permanent")),
  redirectScheme: group(texts("scheme port"), flags("permanent")),
  replacePath: group(texts("path")),
  replacePathRegex: group(texts("regex replacement")),
  retry: group(
    integers("attempts maxRequestBodyBytes"),
    durations("timeout initialInterval"),
    lists("status"),
    flags("disableRetryOnNetworkError retryNonIdempotentMethod"),
  ),
  stripPrefix: group(lists("prefixes"), flags("forceSlash")),
  stripPrefixRegex: group(lists("regex")),
});

const TCP_BALANCER = group(texts("serversTransport"), integers("terminationDelay"), {
  server: group(PORT, flags("tls")),
  proxyProtocol: toggle(integers("version")),
  healthCheck: toggle(HEALTH_CHECK, texts("send expect")),
});

export const OPTIONS = group({
  http: group({
    routers: named(
      group(ROUTER, {
        tls: toggle(ROUTER_TLS),
        observability: group(flags("accessLogs metrics tracing"), texts("traceVerbosity")),
      }),
    ),
    services: named(group(lists("middlewares"), { loadBalancer: HTTP_BALANCER })),
    middlewares: named(HTTP_MIDDLEWARE),
  }),
  tcp: group({
    routers: named(group(ROUTER, { tls: toggle(ROUTER_TLS, flags("passthrough")) })),
    services: named(group({ loadBalancer: TCP_BALANCER })),
    middlewares: named(
      group({
        inFlightConn: group(integers("amount")),
        ipAllowList: group(lists("sourceRange")),
        ipWhiteList: group(lists("sourceRange")),
      }),
    ),
  }),
  udp: group({
    routers: named(group(lists("entryPoints"), texts("service"))),
    services: named(group({ loadBalancer: group({ server: group(PORT) }) })),
  }),
  tls: group({ stores: named(group({ defaultGeneratedCert: group(texts("resolver"), { domain: DOMAIN }) })) }),
});

// On a busy machine, a test's `fetch` would now and then use a connection just as workerd closes it.
import { fetchAfresh } from "./fetch-afresh.ts";

globalThis.fetch = fetchAfresh;

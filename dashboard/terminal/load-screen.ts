import type { Screen } from "./screen.ts";

/** Addresses, which build.mjs fills in. */
declare const SCREEN_SCRIPT: string;
declare const SCREEN_STYLES: string;

let styles: Promise<unknown> | undefined;

function loadStyles(): Promise<unknown> {
  styles ??= new Promise((resolve, reject) => {
    const link = Object.assign(document.createElement("link"), { rel: "stylesheet", href: SCREEN_STYLES });
    link.addEventListener("load", resolve);
    link.addEventListener("error", () => {
      link.remove();
      styles = undefined;
      reject(new Error("the styles didn't load"));
    });
    document.head.append(link);
  });
  return styles;
}

/** xterm.js is larger than all the rest of the dashboard, so only a terminal fetches it. */
export async function loadScreen(): Promise<typeof Screen> {
  try {
    const script: Promise<{ Screen: typeof Screen }> = import(SCREEN_SCRIPT);
    return (await Promise.all([script, loadStyles()]))[0].Screen;
  } catch (cause) {
    const why = "the control plane is out of reach, or has been upgraded";
    throw new Error(`the terminal's files didn't load, so ${why}: reload the page`, { cause });
  }
}

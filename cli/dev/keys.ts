const CTRL_C = "\x03";
const CTRL_D = "\x04";

export interface KeyHandlers {
  onDigit(digit: number): void;
  onQuit(): void;
}

export const hasKeyboard = () => process.stdin.isTTY && process.stdout.isTTY;

/** Reads single keys until the returned function is called. */
export function readKeys({ onDigit, onQuit }: KeyHandlers): () => void {
  if (!hasKeyboard()) return () => {};
  const { stdin } = process;
  stdin.setRawMode(true).setEncoding("utf8");
  stdin.on("error", onQuit).on("data", (keys: string) => {
    // Function keys and the like send sequences that hold digits.
    if (keys.startsWith("\x1b")) return;
    for (const key of keys) {
      if ([CTRL_C, CTRL_D, "q"].includes(key)) onQuit();
      else if (/[1-9]/.test(key)) onDigit(Number(key));
    }
  });
  return () => stdin.setRawMode(false).pause();
}

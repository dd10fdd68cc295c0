import { useState } from "preact/hooks";

export function Command({ line }: { line: string }) {
  const [copied, setCopied] = useState<string>();
  return (
    <div class="command">
      <code>{line}</code>
      {/* A page served over plain HTTP has no clipboard. */}
      {isSecureContext && (
        <button type="button" onClick={() => navigator.clipboard.writeText(line).then(() => setCopied(line))}>
          {copied === line ? "Copied" : "Copy"}
        </button>
      )}
    </div>
  );
}

/** The flag that aims a command at this cluster, if it needs one. */
export const inCluster = (name: string) => (name === "default" ? "" : ` --cluster ${name}`);

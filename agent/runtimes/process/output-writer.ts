import type * as Fs from "node:fs";

/**
 * Appends to the files of a task's latest run. A record is `<time> <stream> <F|P> <text>`, as in Kubernetes' logs,
 * where P means that the line goes on. This is part of the recorder's text, so it may use only its arguments.
 */
export function openOutput(fs: typeof Fs, folder: string, stamp: () => string) {
  const FILE_BYTES = 2 * 2 ** 20;
  const FILES = 4;
  let run = 0;
  let part = 0;
  let file: number | undefined;
  let size = 0;
  /** The file may end within a record. */
  let isTorn = false;
  let hasLost = false;

  for (const name of fs.readdirSync(folder)) {
    const [, itsRun = 0, itsPart = 0] = /^output-(\d+)-(\d+)\.log$/.exec(name)?.map(Number) ?? [];
    if ((itsRun - run || itsPart - part) > 0) [run, part] = [itsRun, itsPart];
  }
  const pathOf = (number: number) => `${folder}/output-${run}-${number}.log`;

  function close(): void {
    if (file !== undefined) fs.closeSync(file);
    file = undefined;
  }

  function fileWithRoom(): number {
    if (file !== undefined && size < FILE_BYTES) return file;
    const next = file === undefined ? part : part + 1;
    fs.rmSync(pathOf(next - FILES), { force: true });
    const opened = fs.openSync(pathOf(next), "a", 0o600);
    close();
    [file, part, size] = [opened, next, fs.fstatSync(opened).size];
    isTorn = size > 0;
    return opened;
  }

  /** Never throws: what the disk won't take is dropped, so that the program goes on. */
  function write(stream: string, latin1: string): void {
    try {
      const target = fileWithRoom();
      const lines = latin1.split("\n");
      const rest = lines.pop();
      let records = isTorn ? "\n" : "";
      if (hasLost) records += `${stamp()} stderr F muster: some output is missing here: the disk couldn't be written\n`;
      for (const line of lines) records += `${stamp()} ${stream} F ${line}\n`;
      if (rest) records += `${stamp()} ${stream} P ${rest}\n`;
      const written = fs.writeSync(target, records, null, "latin1");
      size += written;
      isTorn = hasLost = written < records.length;
    } catch {
      hasLost = true;
    }
  }

  // Opened now, because the folder may be renamed or removed by the time that a line comes.
  write("stdout", "");
  return { write, close };
}

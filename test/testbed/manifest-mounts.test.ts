import { expect, it } from "vitest";
import { readWorkload } from "../../cli/formats/read.ts";
import { templateFor } from "../../schemas/spec/fields.ts";
import { describeOnEachEngine } from "./support/engines.ts";
import { WEB } from "./support/testbed.ts";

const POD = `
apiVersion: v1
kind: ConfigMap
metadata: {name: site}
data: {only: this}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  securityContext: {runAsUser: 1234}
  containers:
  - {name: web, image: "${WEB}", command: [sleep, "600"], securityContext: {readOnlyRootFilesystem: true}, volumeMounts: MOUNTS}
  volumes:
  - {name: disk, emptyDir: {}}
  - {name: memory, emptyDir: {medium: Memory, sizeLimit: 8Mi}}
  - {name: site, configMap: {name: site}}
  - {name: claim, persistentVolumeClaim: {claimName: claim}}
`;

const RUNS = (folder: string) => `echo 'echo ran' > ${folder}/x && chmod +x ${folder}/x && ${folder}/x`;

describeOnEachEngine("what a file's mounts come to", "mounts", (rig) => {
  let count = 0;

  /** The image has files at /www. Anonymous volumes are named here, as the agent names them before the runtime is asked. */
  async function run(text: string) {
    const { services } = await readWorkload([{ path: "file", content: Buffer.from(text) }], { environment: {} });
    const template = templateFor(services[0], { versionOf: (_kind, name) => name, isMeshOn: false });
    const mounts = template.mounts.map((mount) =>
      mount.type === "volume" ? { ...mount, source: mount.source ?? `anonymous${++count}` } : mount,
    );
    const files = template.configs?.map(({ target }) => ({ target, mode: 0o444, content: () => Buffer.from("this") }));
    return rig.run({ ...template, mounts, networks: undefined }, { files, slot: String(++count) });
  }
  const pod = (mounts: string) => run(POD.replace("MOUNTS", `[${mounts}]`));

  it("hides the folder beneath a ConfigMap, and lets nothing be written there", async () => {
    const { sh } = await pod("{name: site, mountPath: /www}, {name: memory, mountPath: /fast}");
    expect(await sh("ls /www; cat /www/only; echo; touch /www/new 2>&1; true")).toMatch(/^only\nthis\n.*Read-only/);
    expect(await sh(RUNS("/fast"))).toBe("ran");
  });

  it.each(["disk", "memory"])(
    "makes one empty folder, open to all, of an emptyDir on %s mounted twice",
    async (name) => {
      const { sh } = await pod(`{name: ${name}, mountPath: /seen, readOnly: true}, {name: ${name}, mountPath: /www}`);
      expect(await sh(`${RUNS("/www")}; ls /seen; touch /seen/new 2>&1; true`)).toMatch(/^ran\nx\n.*Read-only/);
    },
  );

  it("leaves a new claim empty and open to all, and an old one as it is", async () => {
    const { sh } = await pod("{name: claim, mountPath: /www}");
    expect(await sh("touch /www/mine; ls /www")).toBe("mine");
    const path = await rig.host.docker("volume", "inspect", "--format={{.Mountpoint}}", "claim");
    await rig.host.run("chmod", "751", path);
    expect(await (await pod("{name: claim, mountPath: /www}")).sh("stat -c %a /www")).toBe("751");
  });

  it("gives a tmpfs its options", async () => {
    const tmpfs = '["/a:exec,uid=12,gid=34,mode=750,size=1m", /b]';
    const { sh } = await run(`{name: app, services: {web: {image: "${WEB}", tmpfs: ${tmpfs}}}}`);
    expect(await sh(`${RUNS("/a")}; stat -c '%u %g %a' /a; grep ' /a ' /proc/mounts`)).toMatch(
      /^ran\n12 34 750\n.*size=1024k/,
    );
    if (rig.engine === "Docker") await expect(sh(RUNS("/b"))).rejects.toThrow("Permission denied");
  });

  it("never runs a task without the runtime or the devices that it asks for", async () => {
    const refusal = (docker: string) => (rig.engine === "Docker" ? docker : "Podman's API takes no runtime");
    await expect(rig.run({ containerRuntime: "absent" })).rejects.toThrow(refusal("runtime specified absent"));
    await expect(rig.run({ deviceRequests: [{ driver: "absent", capabilities: ["gpu"] }] })).rejects.toThrow(
      refusal('could not select device driver "absent" with capabilities: [[gpu]]'),
    );
  });
});

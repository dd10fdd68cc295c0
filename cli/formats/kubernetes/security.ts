// The pod's and the container's security contexts. Where both say something, the container's holds.

import type { Field, KeyHandlers } from "../reader/field.ts";
import { all, noted, readElsewhere, refused, unlessDefault } from "../reader/key-handlers.ts";
import { type Pod, section } from "./context.ts";

export function readSecurity({ draft, spec, container }: Pod): void {
  const [outer, inner] = [spec.get("securityContext"), container.get("securityContext")];
  const setting = (name: string) => inner?.get(name) ?? outer?.get(name);
  const [user, group, nonRoot] = [setting("runAsUser"), setting("runAsGroup"), setting("runAsNonRoot")];

  const profile = (name: string, option: string) => (field: Field) => {
    field.read({
      type: readElsewhere,
      localhostProfile: refused("profiles on the node aren't read, so use RuntimeDefault"),
    });
    const isUnconfined = field.need("type").oneOf("RuntimeDefault", "Unconfined", "Localhost") === "Unconfined";
    if (isUnconfined && field === setting(name)) draft.put(field, { securityOptions: [`${option}=unconfined`] });
  };
  const shared: KeyHandlers = {
    ...all("runAsUser runAsGroup runAsNonRoot", readElsewhere),
    seccompProfile: profile("seccompProfile", "seccomp"),
    appArmorProfile: profile("appArmorProfile", "apparmor"),
    seLinuxOptions: section(
      Object.fromEntries(
        ["user", "role", "type", "level"].map((part) => [
          part,
          draft.take((field) => ({ securityOptions: [`label=${part}:${field.text()}`] })),
        ]),
      ),
    ),
    windowsOptions: noted("nodes run Linux"),
  };
  outer?.read({
    ...shared,
    supplementalGroups: draft.take((field) => ({ groups: field.texts() })),
    fsGroup: draft.take((field) => {
      field.note("the task joins this group, but its volumes' files keep their owners");
      return { groups: [field.text()] };
    }),
    sysctls: draft.takeEach((field) => {
      field.read(all("name value", readElsewhere));
      return { sysctls: { [field.need("name").text()]: field.need("value").text() } };
    }),
    ...all(
      "fsGroupChangePolicy supplementalGroupsPolicy seLinuxChangePolicy",
      noted("volumes' files keep their owners"),
    ),
  });
  inner?.read({
    ...shared,
    privileged: draft.take((field) => ({ privileged: field.boolean() })),
    readOnlyRootFilesystem: draft.take((field) => ({ readOnly: field.boolean() })),
    allowPrivilegeEscalation: draft.take((field) => ({
      securityOptions: field.boolean() ? [] : ["no-new-privileges"],
    })),
    capabilities: section({
      add: draft.take((field) => ({ capAdd: field.texts() })),
      drop: draft.take((field) => ({ capDrop: field.texts() })),
    }),
    procMount: unlessDefault(refused("remove it, or make the container privileged"), "Default"),
  });

  if (user) draft.put(user, { user: [user, group].flatMap((id) => id?.integer() ?? []).join(":") });
  else group?.refuse("needs runAsUser here: the engine takes a group only with a user");
  if (nonRoot?.boolean() && user?.integer() === 0) nonRoot.refuse("contradicts runAsUser: 0");
  if (nonRoot?.boolean() && !user)
    nonRoot.note("isn't checked: the task runs as the image's user, so set runAsUser to be sure");
}

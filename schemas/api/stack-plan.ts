import type { StackPlan } from "./stack.ts";

export const changesNothing = ({ services, secrets, configs }: Pick<StackPlan, "services" | "secrets" | "configs">) =>
  [...services, ...secrets, ...configs].every(({ action }) => action === "none");

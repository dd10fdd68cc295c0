/** A link or a button that leaves the page would take the keyboard's place with it. */
export function keepFocus(): void {
  if (document.activeElement === document.body) document.querySelector("main")?.focus({ preventScroll: true });
}

/** A submit handler that keeps the page, and is given a way to read the form's fields. */
export function onSubmit(handle: (field: (name: string) => string) => void) {
  return (event: Event & { currentTarget: HTMLFormElement }) => {
    event.preventDefault();
    const data = new FormData(event.currentTarget);
    handle((name) => String(data.get(name) ?? "").trim());
  };
}

/** A roll call, with one absent. */
export const Logo = () => (
  <svg class="logo" viewBox="0 0 16 16" aria-hidden="true">
    <circle cx="4" cy="4" r="3.2" />
    <circle cx="12" cy="4" r="3.2" />
    <circle cx="4" cy="12" r="3.2" />
    <circle cx="12" cy="12" r="2.5" fill="none" stroke="currentColor" stroke-width="1.4" />
  </svg>
);

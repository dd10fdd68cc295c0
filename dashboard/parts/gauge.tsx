/** Only a picture: the numbers have to stand beside it. */
export const Gauge = ({ part, whole }: { part: number; whole: number }) => (
  <span class="gauge">
    <span style={{ width: `${whole && Math.min(100, (100 * part) / whole)}%` }} />
  </span>
);

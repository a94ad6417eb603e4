const WIDEST_WAVE = 8;

/** Fails only once all have ended, so that a retry does not join a read that is about to fail. */
export async function allEnded<T>(tasks: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}

/**
 * Visits the items in order, a few at a time. A search that may need only `some` starts with one
 * and doubles, so that what it finds first can rule out the rest.
 */
export async function inWaves<T>(
  items: T[],
  needs: "some" | "all",
  visit: (item: T) => Promise<void>,
): Promise<void> {
  let width = needs === "all" ? WIDEST_WAVE : 1;
  for (let start = 0; start < items.length; ) {
    await allEnded(items.slice(start, start + width).map(visit));
    start += width;
    width = Math.min(2 * width, WIDEST_WAVE);
  }
}

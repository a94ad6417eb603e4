// Times as nanoseconds since the epoch, and as text.

export const NANOS_PER_MILLI = 1_000_000n;
export const NANOS_PER_DAY = 86_400_000_000_000n;
const MILLIS_PER_DAY = 86_400_000;
const NANOS_PER_SECOND = 1_000_000_000n;
// The calendar repeats every 400 years, which brings any year within the reach of Date.
const DAYS_PER_ERA = 146_097;

function floorDivide(value: bigint, divisor: bigint): bigint {
  return value / divisor - (value % divisor < 0n ? 1n : 0n);
}

/** A time to the nanosecond, which a `Date` cannot hold. */
export class Timestamp {
  /**
   * @param zoned False for a column with no time zone. Its clock time is counted as if in UTC.
   */
  constructor(
    readonly epochNanoseconds: bigint,
    readonly zoned = true,
  ) {}

  /** Rounded down. */
  get epochMicroseconds(): bigint {
    return floorDivide(this.epochNanoseconds, 1000n);
  }

  /** Rounded down. */
  get epochMilliseconds(): number {
    return Number(floorDivide(this.epochNanoseconds, NANOS_PER_MILLI));
  }

  /** Rounded down to the millisecond. */
  toDate(): Date {
    return new Date(this.epochMilliseconds);
  }

  /** ISO 8601, with as many digits as it needs: `2024-01-01T06:00:00.000001Z`. */
  toString(): string {
    const days = floorDivide(this.epochNanoseconds, NANOS_PER_DAY);
    const clock = formatClock(this.epochNanoseconds - days * NANOS_PER_DAY);
    return `${formatDate(Number(days))}T${clock}${this.zoned ? "Z" : ""}`;
  }

  toJSON(): string {
    return this.toString();
  }
}

export function formatDate(days: number): string {
  const eras = Math.floor(days / DAYS_PER_ERA);
  const date = new Date((days - eras * DAYS_PER_ERA) * MILLIS_PER_DAY);
  const year = date.getUTCFullYear() + 400 * eras;
  const sign = year < 0 ? "-" : year > 9999 ? "+" : "";
  return (
    sign + String(Math.abs(year)).padStart(sign ? 6 : 4, "0") + date.toISOString().slice(4, 10)
  );
}

export function formatClock(nanos: bigint): string {
  const seconds = new Date(Number(nanos / NANOS_PER_MILLI)).toISOString().slice(11, 19);
  const fraction = String(nanos % NANOS_PER_SECOND).padStart(9, "0");
  return `${seconds}.${fraction}`.replace(/\.0{9}$|(000)+$/, "");
}

/** Reads `06:00`, `06:00:00` or `06:00:00.5` as nanoseconds. */
export function parseClock(text: string): bigint | undefined {
  const match = /^([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,9}))?)?$/.exec(text);
  if (!match) return undefined;
  const [, hours, minutes, seconds = "0", fraction = ""] = match;
  const whole = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
  return BigInt(whole) * NANOS_PER_SECOND + BigInt(fraction.padEnd(9, "0"));
}

/** Reads an ISO 8601 date, with or without a time and an offset. */
export function parseTime(text: string): Timestamp | undefined {
  const match = /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+)(?:(Z)|([+-])(\d\d):?(\d\d)?)?)?$/.exec(text);
  if (!match) return undefined;
  const [, date = "", clock = "00:00", utc, sign, hours = "00", minutes = "00"] = match;
  const days = Date.parse(date) / MILLIS_PER_DAY;
  const time = parseClock(clock);
  const offset = parseClock(`${hours}:${minutes}`);
  // Date takes 30 February for a day in March.
  if (Number.isNaN(days) || formatDate(days) !== date) return undefined;
  if (time === undefined || offset === undefined) return undefined;
  const nanos = BigInt(days) * NANOS_PER_DAY + time + (sign === "-" ? offset : -offset);
  return new Timestamp(nanos, Boolean(utc ?? sign));
}

/** The first instant at which the zone's clocks show `local` or later. */
export function fromLocal(local: bigint, timeZone: string): bigint {
  const format = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  const offsetAt = (millis: number): number => {
    const [, sign, clock = "00:00"] = /GMT(?:([+-])([\d:]+))?/.exec(format.format(millis)) ?? [];
    return (sign === "-" ? -1 : 1) * Number((parseClock(clock) ?? 0n) / NANOS_PER_MILLI);
  };
  const millis = Number(floorDivide(local, NANOS_PER_MILLI));
  const before = offsetAt(millis - MILLIS_PER_DAY);
  const after = offsetAt(millis + MILLIS_PER_DAY);
  const offset = [before, after].find((each) => offsetAt(millis - each) === each);
  if (offset !== undefined) return local - BigInt(offset) * NANOS_PER_MILLI;

  // The clocks skip that time, so the answer is the moment of the jump.
  let [early, late] = [millis - after, millis - before];
  while (late - early > 1) {
    const middle = Math.floor((early + late) / 2);
    if (offsetAt(middle) === before) early = middle;
    else late = middle;
  }
  return BigInt(late) * NANOS_PER_MILLI;
}

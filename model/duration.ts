const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** As kubectl writes them: 90s, 10m, 1h30m. Undefined for anything else. */
export function millisecondsOf(text: string): number | undefined {
  if (text === '0') return 0;
  const parts = [...text.matchAll(/(\d+(?:\.\d+)?)(ms|s|m|h|d)/g)];
  if (parts.length === 0 || parts.map(([part]) => part).join('') !== text) return undefined;
  return Math.round(parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * (UNITS[unit ?? ''] ?? 0), 0));
}

/** The other way round. */
export function durationOf(ms: number): string {
  let rest = ms;
  const parts = Object.entries(UNITS)
    .reverse()
    .flatMap(([unit, size]) => {
      const amount = Math.floor(rest / size);
      rest -= amount * size;
      return amount > 0 ? [`${amount}${unit}`] : [];
    });
  return parts.join('') || '0s';
}

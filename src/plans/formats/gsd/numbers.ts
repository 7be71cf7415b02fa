/** A phase number: 3, 03.1, 3A, 03.1.2. */
export const PHASE = String.raw`\d{1,9}[A-Za-z]?(?:\.\d{1,9}){0,9}`;

/** One spelling for each number, so that 03.10 is 3.10 and not 3.1. */
export function canonical(number: string): string {
  return number.toUpperCase().replace(/(?<!\d)0+(?=\d)/g, "");
}

/** GSD's order: 2, 2.1, 2.2, 2.10, 2A, 3, 10. */
export function compareNumbers(a: string, b: string): number {
  const [left, right] = [partsOf(a), partsOf(b)];
  for (let index = 0; index < Math.max(left.length, right.length); index++) {
    const difference = (left[index] ?? -1) - (right[index] ?? -1);
    if (difference !== 0) return difference;
  }
  return 0;
}

function partsOf(number: string): number[] {
  const [head = "", ...dotted] = number.toUpperCase().split(".");
  const letter = /[A-Z]/.exec(head)?.[0].charCodeAt(0) ?? 0;
  return [Number.parseInt(head, 10) || 0, letter, ...dotted.map(Number)];
}

/** Makes this the map's newest entry, and drops the oldest once there are more than `most`. */
export function keepRecent<K, V>(map: Map<K, V>, [key, value]: [K, V], most: number): void {
  map.delete(key);
  map.set(key, value);
  const [oldest] = map.keys();
  if (oldest !== undefined && map.size > most) map.delete(oldest);
}

import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { ageText } from '../format.js';

/** How long ago a time was, by this browser's clock. It counts on by itself. */
export function Age({ since }: { since: number }): VNode {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return <span aria-live="off">{ageText(now - since)}</span>;
}

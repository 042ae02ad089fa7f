import { useRef } from 'preact/hooks';

/** The value or, while it is missing, the last that there was. It keeps a part in place while the next page loads. */
export function useLast<T>(value: T | undefined): T | undefined {
  const last = useRef(value);
  last.current = value ?? last.current;
  return last.current;
}

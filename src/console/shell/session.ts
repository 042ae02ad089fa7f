import { createContext } from 'preact';
import { useContext } from 'preact/hooks';

export const IsAdmin = createContext(false);

/** The name of the token, if the project has tokens. */
export const UserName = createContext('');

export function useIsAdmin(): boolean {
  return useContext(IsAdmin);
}

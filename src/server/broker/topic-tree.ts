import { networkLimits } from '../../net/limits.js';

interface Level<T> {
  value: T | undefined;
  children: Map<string, Level<T>> | undefined;
}

function emptyLevel<T>(): Level<T> {
  return { value: undefined, children: undefined };
}

/**
 * Values by topic or by filter, level by level, so that matching takes time for what matches and not for all there is.
 * As MQTT has it, a wildcard in the first level does not match a topic that starts with `$`.
 */
export class TopicTree<T> {
  private readonly root = emptyLevel<T>();
  private levels = 0;

  /** While it is, add no new key. */
  get isFull(): boolean {
    return this.levels >= networkLimits.topicTreeLevels;
  }

  get(key: string): T | undefined {
    let level: Level<T> | undefined = this.root;
    for (const name of key.split('/')) level = level?.children?.get(name);
    return level?.value;
  }

  set(key: string, value: T): void {
    let level = this.root;
    for (const name of key.split('/')) {
      level.children ??= new Map();
      let child = level.children.get(name);
      if (!child) {
        child = emptyLevel();
        level.children.set(name, child);
        this.levels++;
      }
      level = child;
    }
    level.value = value;
  }

  delete(key: string): void {
    const names = key.split('/');
    const prune = (level: Level<T>, depth: number): void => {
      if (depth === names.length) level.value = undefined;
      const child = level.children?.get(names[depth]);
      if (!child) return;
      prune(child, depth + 1);
      if (child.value !== undefined || child.children?.size) return;
      level.children?.delete(names[depth]);
      this.levels--;
    };
    prune(this.root, 0);
  }

  /** Where the keys are filters: the values of those that match a topic. */
  matching(topic: string): T[] {
    const names = topic.split('/');
    const found: T[] = [];
    const visit = (level: Level<T> | undefined, depth: number): void => {
      if (!level) return;
      const { value, children } = level;
      const allowsWildcard = depth > 0 || !topic.startsWith('$');
      const rest = allowsWildcard ? children?.get('#')?.value : undefined;
      if (rest !== undefined) found.push(rest);
      if (depth < names.length) {
        visit(children?.get(names[depth]), depth + 1);
        if (allowsWildcard) visit(children?.get('+'), depth + 1);
      } else if (value !== undefined) found.push(value);
    };
    visit(this.root, 0);
    return found;
  }

  /** Where the keys are topics: the values of those that a filter matches. */
  matchedBy(filter: string): T[] {
    const names = filter.split('/');
    const found: T[] = [];
    const visit = (level: Level<T> | undefined, depth: number): void => {
      if (!level) return;
      const name = names.at(depth);
      if ((name === undefined || name === '#') && level.value !== undefined) found.push(level.value);
      if (name === '#' || name === '+') {
        for (const [childName, child] of level.children ?? [])
          if (level !== this.root || !childName.startsWith('$')) visit(child, name === '#' ? depth : depth + 1);
      } else if (name !== undefined) visit(level.children?.get(name), depth + 1);
    };
    visit(this.root, 0);
    return found;
  }
}

const LEVELS = [
  /^(?:emergency|fatal|critical|crit|alarm|urgent)$/i,
  /^(?:error|high|major|severe)$/i,
  /^(?:warning|warn|medium|minor)$/i,
  /^(?:info|informational|information|notice|low)$/i,
  /^(?:verbose|debug)$/i,
];
const WARNING = 2;

/** Lower is more serious, as in syslog and Azure Monitor. A word of the user's own, or none, comes right after warnings. */
export function severityRank(severity: string | number | undefined): number {
  if (/^-?\d+$/.test(String(severity))) return Number(severity);
  const level = LEVELS.findIndex((words) => words.test(String(severity)));
  return level < 0 ? WARNING + 0.5 : level;
}

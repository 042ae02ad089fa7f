import * as z from 'zod';
import { EdgehouseError } from '../../core/errors.js';
import { durationSchema } from '../../rules/duration.js';
import { allOf, SettingsFile } from '../../settings/settings-file.js';
import type { ProjectFiles } from '../files.js';

const FOLDER = 'tests';
const SETTINGS = /^[^.].*\.(?:ya?ml|json)$/i;

const row = z.record(z.string(), z.unknown());

const alertSchema = z
  .strictObject({
    rule: z.string(),
    object: z.union([z.string(), z.number(), z.boolean()]),
    time: z.string(),
    value: z.unknown(),
    message: z.string(),
    state: z.enum(['firing', 'resolved']),
    severity: z.union([z.string(), z.number()]).transform(String),
    subject: z.string(),
    headline: z.string(),
    row,
  })
  .partial();

const keys = z
  .strictObject({
    at: z.string({ error: "'at' is a date and time, or a duration since the start, such as 5m." }),
    advance: durationSchema,
    table: z.string(),
    rows: z.array(row),
    source: z.string(),
    topic: z.string(),
    message: z.unknown(),
    alerts: z.array(alertSchema),
    query: z.string(),
    result: z.array(row),
  })
  .partial();

/** What a test can expect of an alert. */
export const ALERT_KEYS = alertSchema.keyof().options;

export type TestStep = z.infer<typeof keys>;
export type ExpectedAlert = z.infer<typeof alertSchema>;

const NEEDS: readonly (readonly [keyof TestStep, keyof TestStep])[] = [
  ['table', 'rows'],
  ['rows', 'table'],
  ['source', 'message'],
  ['message', 'source'],
  ['topic', 'source'],
  ['query', 'result'],
  ['result', 'query'],
];

const stepSchema = keys.superRefine((step, context) => {
  for (const [key, needed] of NEEDS) {
    if (key in step && !(needed in step))
      context.addIssue({ code: 'custom', path: [key], message: `'${key}' needs '${needed}'.` });
  }
  if (step.at !== undefined && step.advance !== undefined) {
    context.addIssue({ code: 'custom', path: ['advance'], message: "A step takes 'at' or 'advance', and not both." });
  }
});

const caseSchema = z.strictObject({
  name: z.string().min(1),
  start: z.string().optional(),
  steps: z
    .array(stepSchema)
    .refine(
      (steps) => steps.some(({ alerts, result }) => alerts || result),
      "A test needs a step with 'alerts' or 'result'.",
    ),
});

const fileSchema = z.strictObject({ tests: z.array(caseSchema).min(1, 'List at least one test.') });

export interface TestCase extends z.infer<typeof caseSchema> {
  readonly file: SettingsFile;
  readonly index: number;
}

/** Those of the files in `tests`, and of files beside the project's that are named as `alerts.test.yaml`. */
export function loadTests(files: ProjectFiles): TestCase[] {
  const top = files.list().sort();
  const inFolder = top.includes(FOLDER) ? files.list(FOLDER).sort() : [];
  const paths = [
    ...top.filter((name) => SETTINGS.test(name) && name.includes('.test.')),
    ...inFolder.filter((name) => SETTINGS.test(name)).map((name) => `${FOLDER}/${name}`),
  ];
  const errors: EdgehouseError[] = [];
  const cases = paths.flatMap((path) => {
    try {
      const file = new SettingsFile(path, files.read(path));
      return file.read(fileSchema).tests.map((test, index) => ({ ...test, file, index }));
    } catch (error) {
      if (!(error instanceof EdgehouseError)) throw error;
      errors.push(error);
      return [];
    }
  });
  if (errors.length > 0) throw allOf(errors);
  return cases;
}

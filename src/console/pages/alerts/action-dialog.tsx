import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Choice } from '../../parts/choice.js';
import { Modal } from '../../parts/modal.js';
import { Problem } from '../../parts/states.js';
import { request } from '../../server/http.js';
import { useTask } from '../../server/task.js';
import { actionPath } from './actions.js';

interface Field {
  readonly label: string;
  readonly hint?: string;
  readonly isRequired?: boolean;
  readonly type?: 'password' | 'number' | 'template';
  readonly options?: readonly string[];
}

const LOGIN = { username: { label: 'User name' }, password: { label: 'Password', type: 'password' } } as const;
const EXPIRY = { label: 'Send no later than', hint: 'Such as 30s, after the alert' } as const;

/** By kind of action, and then by key. */
const FIELDS = {
  webhook: {
    url: { label: 'URL', hint: 'https://example.com/alerts', isRequired: true },
    authorization: { label: 'Authorization header', hint: 'Bearer …', type: 'password' },
    secret: { label: 'Signing secret', hint: 'whsec_…', type: 'password' },
    body: { label: 'Body', hint: 'The alert as JSON, or such as {"text": "{message}"}', type: 'template' },
    resolvedBody: { label: 'Body when it recovers', type: 'template' },
    expiry: EXPIRY,
  },
  mqtt: {
    topic: { label: 'Topic', hint: 'alerts/{object}', isRequired: true },
    payload: { label: 'Payload', hint: 'The alert as JSON, or such as OFF', type: 'template' },
    resolvedPayload: { label: 'Payload when it recovers', type: 'template' },
    expiry: EXPIRY,
    url: { label: 'Broker', hint: 'The embedded one, or mqtts://…' },
    ...LOGIN,
  },
  email: {
    to: { label: 'To', hint: 'Addresses, with commas between', isRequired: true },
    from: { label: 'From', isRequired: true },
    host: { label: 'Mail server', hint: 'smtp.example.com', isRequired: true },
    port: { label: 'Port', hint: '587', type: 'number' },
    security: { label: 'Security', options: ['starttls', 'tls', 'none'] },
    ...LOGIN,
  },
} as const satisfies Record<string, Record<string, Field>>;

type Kind = keyof typeof FIELDS;

export function isFormKind(kind: string | undefined): kind is Kind {
  return kind !== undefined && kind in FIELDS;
}

function settingsOf(kind: Kind, typed: Readonly<Record<string, string>>): object {
  const entries = Object.keys(FIELDS[kind]).flatMap((key): [string, unknown][] => {
    const text = (key === 'password' ? typed[key] : typed[key]?.trim()) ?? '';
    if (text === '') return [];
    if (key === 'authorization') return [['headers', { authorization: text }]];
    return [[key, key === 'port' ? Number(text) : key === 'to' ? text.split(/\s*[,;]\s*/).filter(Boolean) : text]];
  });
  return { [kind]: Object.fromEntries(entries) };
}

/** The server's errors name keys, and a line of a file that was put back. */
function inFormWords({ message }: Error, fields: Readonly<Record<string, Field>>): { message: string } {
  const labelOf = (key: string): string | undefined => (Object.hasOwn(fields, key) ? fields[key].label : undefined);
  const worded = message
    .replace(/^edgehouse\.\w+:\d+:\d+: /m, '')
    .replace(/^The request is wrong at '\w+\.(\w+)'\./, (start, key) => (labelOf(key) ? `${labelOf(key)}:` : start))
    .replace(/'(\w+)'/g, (quoted, key) => (labelOf(key) ? `“${labelOf(key)}”` : quoted));
  return { message: worded };
}

interface ActionDialogProps {
  /** Its settings are not shown, as they may be secret, so all are typed anew. */
  readonly replaced?: { readonly name: string; readonly kind: Kind };
  /** It is given the action's name, if that was saved. */
  onClose(saved?: string): void;
}

export function ActionDialog({ replaced, onClose }: ActionDialogProps): VNode {
  const [kind, setKind] = useState<Kind>(replaced?.kind ?? 'webhook');
  const [typed, setTyped] = useState<Record<string, string>>({});
  const name = replaced?.name ?? typed.name?.trim() ?? '';
  const own = Object.fromEntries(Object.keys(FIELDS[kind]).map((key) => [key, typed[`${kind} ${key}`]]));
  const body = settingsOf(kind, own);
  const saving = useTask(JSON.stringify([name, body]));
  const save = (event: Event): void => {
    event.preventDefault();
    void saving.run(async () => {
      await (replaced
        ? request(actionPath(name), { method: 'PUT', body })
        : request('api/actions', { body: { name, ...body } }));
      onClose(name);
    });
  };
  const input = (key: string, { label, hint, isRequired, type, options }: Field): VNode => {
    const onInput = ({ currentTarget: { value } }: { currentTarget: { value: string } }): void =>
      setTyped((old) => ({ ...old, [key]: value }));
    if (options) {
      return (
        <label key={key} class="field">
          {label}
          <select value={typed[key] ?? ''} onChange={onInput}>
            <option value="">As the port says</option>
            {options.map((option) => (
              <option key={option}>{option}</option>
            ))}
          </select>
        </label>
      );
    }
    if (type === 'template') {
      return (
        <label key={key} class="field">
          {label}
          <textarea rows={2} value={typed[key] ?? ''} placeholder={hint} spellcheck={false} onInput={onInput} />
        </label>
      );
    }
    return (
      <label key={key} class={isRequired ? 'field whole' : 'field'}>
        {label}
        <input
          {...(type === 'password' ? ({ type } as const) : ({ type: 'text' } as const))}
          inputMode={type === 'number' ? 'numeric' : undefined}
          pattern={type === 'number' ? '[0-9]+' : undefined}
          value={typed[key] ?? ''}
          placeholder={hint}
          required={isRequired}
          autofocus={isRequired}
          autocomplete={type === 'password' ? 'new-password' : 'off'}
          spellcheck={false}
          onInput={onInput}
        />
      </label>
    );
  };
  return (
    <Modal
      title={replaced ? `Replace ${name}` : 'Add an action'}
      isFilled={Object.values(typed).some(Boolean)}
      onClose={() => onClose()}
    >
      <form class="content" onSubmit={save}>
        <div class="prose fields-in-pairs">
          {!replaced && input('name', { label: 'Name', hint: 'Such as ops', isRequired: true })}
          <Choice<Kind>
            label="Kind"
            value={kind}
            options={[
              ['webhook', 'Webhook'],
              ['mqtt', 'MQTT'],
              ['email', 'E-mail'],
            ]}
            onChange={setKind}
          />
          {Object.entries<Field>(FIELDS[kind]).map(([key, field]) => input(`${kind} ${key}`, field))}
        </div>
        {saving.error && <Problem error={inFormWords(saving.error, FIELDS[kind])} />}
        <footer class="bar">
          <small class="grow">
            {replaced && 'None of its old settings stay. '}
            URLs, passwords and keys go to a private file on the gateway, and are never shown again. The rest goes to
            edgehouse.yaml.
          </small>
          <button type="submit" class="primary" disabled={saving.isBusy}>
            Save action
          </button>
        </footer>
      </form>
    </Modal>
  );
}

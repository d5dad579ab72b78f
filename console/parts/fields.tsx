import { Search as SearchIcon } from 'lucide-react';
import { type ReactNode, useEffect, useEffectEvent, useState } from 'react';
import * as aria from 'react-aria-components';

export type Values = Partial<Record<string, string>>;

interface FormProps {
  /** An empty field is left out. */
  onSubmit: (values: Values) => void;
  onChange?: () => void;
  className?: string;
  children: ReactNode;
}

export function Form({ onSubmit, onChange, className = 'stack', children }: FormProps): ReactNode {
  return (
    <div onChange={onChange}>
      <aria.Form
        className={className}
        onSubmit={(event) => {
          event.preventDefault();
          const entries = [...new FormData(event.currentTarget)].map(([name, value]) => [
            name,
            (value as string).trim(),
          ]);
          onSubmit(Object.fromEntries(entries.filter(([, value]) => value)) as Values);
        }}
      >
        {children}
      </aria.Form>
    </div>
  );
}

interface FieldProps extends Omit<aria.TextFieldProps, 'children'> {
  label: ReactNode;
  help?: string;
  placeholder?: string;
}

export function Field({ label, help, placeholder, ...props }: FieldProps): ReactNode {
  return (
    <aria.TextField {...props} className="field">
      <aria.Label>{label}</aria.Label>
      <aria.Input placeholder={placeholder} autoCapitalize="none" autoCorrect="off" />
      {help && <aria.Text slot="description">{help}</aria.Text>}
      <aria.FieldError />
    </aria.TextField>
  );
}

export function ReasonField({ isRequired }: { isRequired?: boolean }): ReactNode {
  const label = isRequired ? 'Reason' : 'Reason (optional)';
  const validate = (text: string): string | null => (isRequired && !text.trim() ? 'Say why.' : null);
  return (
    <Field name="reason" label={label} help="It goes on the record." {...{ isRequired, validate }} maxLength={2000} />
  );
}

export function Check({ children, ...props }: Omit<React.ComponentProps<'input'>, 'type'>): ReactNode {
  return (
    <label className="check">
      <input type="checkbox" {...props} />
      <span>{children}</span>
    </label>
  );
}

interface ChoiceProps extends React.ComponentProps<'select'> {
  label: string;
  options: readonly (readonly [value: string, label: string])[];
}

/** The browser's own, which a phone shows best. */
export function Choice({ label, options, ...props }: ChoiceProps): ReactNode {
  return (
    <label className="field">
      <span>{label}</span>
      <select {...props}>
        {options.map(([value, name]) => (
          <option key={value} value={value}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}

const TYPING_PAUSE_MS = 200;

export function Search({
  label,
  value,
  onChange,
}: {
  label: string;
  value: string;
  onChange: (text: string) => void;
}): ReactNode {
  const [text, setText] = useState(value);
  const settle = useEffectEvent(() => text !== value && onChange(text));
  useEffect(() => {
    const timer = setTimeout(settle, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return (
    <aria.SearchField className="search" aria-label={label} value={text} onChange={setText}>
      <SearchIcon aria-hidden size={16} />
      <aria.Input placeholder={label} maxLength={200} />
    </aria.SearchField>
  );
}

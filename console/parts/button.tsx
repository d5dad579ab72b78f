import { LoaderCircle } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button as AriaButton, type ButtonProps } from 'react-aria-components';

interface Props extends Omit<ButtonProps, 'children'> {
  look?: 'primary' | 'danger' | 'quiet';
  small?: boolean;
  children: ReactNode;
}

export function Button({ look, small, isPending, children, ...props }: Props): ReactNode {
  return (
    // React Aria's own `isPending` leaves a label behind that points at a button which has gone.
    <AriaButton
      {...props}
      aria-disabled={isPending || undefined}
      className={['button', look, small && 'small'].filter(Boolean).join(' ')}
    >
      {isPending && <LoaderCircle aria-hidden size={16} className="spin" />}
      {children}
    </AriaButton>
  );
}

import { LoaderCircle } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button as AriaButton, type ButtonProps } from 'react-aria-components';

interface Props extends Omit<ButtonProps, 'children'> {
  look?: 'primary' | 'danger' | 'quiet';
  small?: boolean;
  children: ReactNode;
}

export function Button({ look, small, children, ...props }: Props): ReactNode {
  return (
    <AriaButton {...props} className={['button', look, small && 'small'].filter(Boolean).join(' ')}>
      {props.isPending && <LoaderCircle aria-hidden size={16} className="spin" />}
      {children}
    </AriaButton>
  );
}

import { type ReactNode, useState } from 'react';
import { Dialog, Heading, Modal, ModalOverlay } from 'react-aria-components';
import { useAction } from '../api/queries.js';
import { Button } from './button.js';
import { Field, Form, type Values } from './fields.js';
import { Failure, useIsLive } from './states.js';

export interface Question {
  title: string;
  /** On the button that does it. */
  verb: string;
  danger?: boolean;
  /** For what cannot be undone. */
  nameToType?: string;
  send: (values: Values) => Promise<unknown>;
  children?: ReactNode;
}

export function Confirm({ onClose, ...question }: Question & { onClose: () => void }): ReactNode {
  const { title, verb, danger, nameToType, send, children } = question;
  const action = useAction(send, onClose);
  const [typed, setTyped] = useState('');
  const isReady = useIsLive() && (nameToType === undefined || typed.trim() === nameToType);
  return (
    <ModalOverlay isOpen onOpenChange={onClose} isKeyboardDismissDisabled={action.isPending} className="overlay">
      <Modal className="modal">
        <Dialog>
          <Form onSubmit={(values) => isReady && action.run(values)}>
            <Heading slot="title">{title}</Heading>
            {children}
            {nameToType !== undefined && (
              <Field
                label={
                  <>
                    This cannot be undone. Type <code>{nameToType}</code> to go on
                  </>
                }
                value={typed}
                onChange={setTyped}
                autoComplete="off"
              />
            )}
            {action.error && <Failure error={action.error} />}
            <div className="actions end">
              <Button onPress={onClose} isDisabled={action.isPending}>
                Back
              </Button>
              <Button
                type="submit"
                look={danger ? 'danger' : 'primary'}
                isDisabled={!isReady}
                isPending={action.isPending}
              >
                {verb}
              </Button>
            </div>
          </Form>
        </Dialog>
      </Modal>
    </ModalOverlay>
  );
}

interface Props extends Question, Pick<React.ComponentProps<typeof Button>, 'look' | 'small' | 'aria-label'> {
  label: ReactNode;
}

/** A button that asks before it acts. */
export function ConfirmButton({ label, look, small, 'aria-label': name, ...question }: Props): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const isLive = useIsLive();
  return (
    <>
      <Button {...{ look, small }} aria-label={name} isDisabled={!isLive} onPress={() => setOpen(true)}>
        {label}
      </Button>
      {isOpen && <Confirm {...question} onClose={() => setOpen(false)} />}
    </>
  );
}

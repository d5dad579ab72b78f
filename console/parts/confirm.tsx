import { type ReactNode, useState } from 'react';
import { Dialog, Heading, Modal, ModalOverlay } from 'react-aria-components';
import { useAction } from '../api/queries.js';
import type { Teardown } from '../api/types.js';
import { Button } from './button.js';
import { Field, Form, type Values } from './fields.js';
import { Notice } from './notice.js';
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

/** What the CLI would warn of, such as that no worker is there to take the request in. */
const notesOf = (result: unknown): string[] => (result as Partial<Teardown> | undefined)?.notes ?? [];

export function Confirm({ onClose, ...question }: Question & { onClose: () => void }): ReactNode {
  const { title, verb, danger, nameToType, send, children } = question;
  const action = useAction(send, (result) => notesOf(result).length === 0 && onClose());
  const notes = notesOf(action.data);
  const [typed, setTyped] = useState('');
  const isReady = useIsLive() && notes.length === 0 && (nameToType === undefined || typed.trim() === nameToType);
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
            {notes.map((note) => (
              <Notice key={note} tone="warn" title={`It was sent. ${note}`} live />
            ))}
            {action.error && <Failure error={action.error} />}
            <div className="actions end">
              <Button onPress={onClose} isDisabled={action.isPending}>
                {notes.length > 0 ? 'Close' : 'Back'}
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

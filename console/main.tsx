import { QueryClientProvider } from '@tanstack/react-query';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { queryClient } from './api/queries.js';
import { takeArrival } from './api/session.js';
import { App } from './shell/app.js';
import './styles/base.css';
import './styles/shell.css';
import './styles/controls.css';
import './styles/lists.css';
import './styles/run.css';

// A link that is pasted into an open console changes only the fragment.
addEventListener('hashchange', () => location.hash.startsWith('#code=') && location.reload());

const failure = await takeArrival();
createRoot(document.getElementById('root') as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <App failure={failure} />
    </QueryClientProvider>
  </StrictMode>,
);

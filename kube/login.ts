import { execCredential } from './exec-plugin.js';
import type { Credentials } from './kubeconfig.js';
import { oidcToken } from './oidc.js';
import { staticLogin } from './static-login.js';
import type { Login } from './transport.js';

/** As with kubectl, a credential in the kubeconfig itself wins over an exec plugin. */
export async function logIn(url: string, { cluster, user: given }: Credentials): Promise<Login> {
  const { exec, 'auth-provider': provider, ...user } = given;
  const as = (fields: object): Login => staticLogin(url, { cluster, user: { ...user, ...fields } });
  if (user.token || user.username) return as({});
  if (provider?.name === 'oidc') {
    const { token, expires } = await oidcToken(provider);
    return { ...as({ token }), expires };
  }
  if (provider?.name) throw new Error(`the auth provider ${provider.name} is gone from kubectl: use its exec plugin`);
  if (!exec || user['client-certificate'] || user['client-certificate-data']) return as({});

  const { token, certificate, key, expires, refused } = await execCredential(exec, cluster);
  const base64 = (pem?: string): string | undefined => pem && Buffer.from(pem).toString('base64');
  const login = as({ token, 'client-certificate-data': base64(certificate), 'client-key-data': base64(key) });
  return { ...login, expires, refused };
}

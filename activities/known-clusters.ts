import { randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { messageOf, Refusal } from '../model/refusal.js';
import { type KubeconfigSource, kubeconfigSourceSchema } from './kube/kubeconfig.js';

/** Hubs by their identity; members by the UID of the hub's object for them; a hub's config file by the hub's identity. */
export type ClusterRole = 'hubs' | 'members' | 'configs';

export interface KubeconfigLookup {
  find(role: ClusterRole, uid: string): Promise<KubeconfigSource | undefined>;
}

/** The state folder's map from a cluster to a kubeconfig path and context. */
export class KnownClusters implements KubeconfigLookup {
  constructor(private readonly stateDir: string) {}

  async find(role: ClusterRole, uid: string): Promise<KubeconfigSource | undefined> {
    const file = this.fileOf(role, uid);
    try {
      return kubeconfigSourceSchema.parse(JSON.parse(await readFile(file, 'utf8')));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      throw new Refusal('StateFolderDamaged', `Cannot read ${file}: ${messageOf(error)}`);
    }
  }

  /** A hub's settings outlast a command that is given only its kubeconfig, as open teardowns may need them. */
  async remember(role: ClusterRole, uid: string, given: KubeconfigSource): Promise<void> {
    const earlier = await this.find(role, uid).catch(() => undefined);
    const source = { ...given, settings: given.settings ?? earlier?.settings };
    const file = this.fileOf(role, uid);
    const draft = `${file}.${randomUUID()}`;
    await mkdir(path.dirname(file), { recursive: true, mode: 0o700 });
    await writeFile(draft, `${JSON.stringify(source)}\n`, { flush: true });
    await rename(draft, file);
  }

  async hubIds(): Promise<string[]> {
    const folder = this.folderOf('hubs');
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const files = (await readdir(folder)).filter((file) => file.endsWith('.json'));
    return files.map((file) => decodeURIComponent(path.basename(file, '.json')));
  }

  private folderOf(role: ClusterRole): string {
    return path.join(this.stateDir, 'clusters', role);
  }

  private fileOf(role: ClusterRole, uid: string): string {
    return path.join(this.folderOf(role), `${encodeURIComponent(uid)}.json`);
  }
}

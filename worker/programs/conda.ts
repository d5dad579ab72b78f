import { isExecutable, searchPath } from '../../io/search-path.js';
import { runInstaller } from './run-installer.js';
import type { Source } from './source.js';

export function condaSource(condaPackage: string, env: NodeJS.ProcessEnv): Source {
  const conda = findConda(env);
  const source: Source = {
    cacheKey: `conda-${condaPackage.replace('=', '-')}`,
    programFolder: 'bin',
    description: `from conda-forge (${condaPackage})`,
  };
  if (!conda) return source;
  const onlyCondaForge = ['--override-channels', '--channel', 'conda-forge'];
  return {
    ...source,
    install: (folder, lock) =>
      runInstaller(
        conda,
        ['create', '--yes', '--quiet', '--prefix', folder, ...onlyCondaForge, condaPackage],
        lock,
        env,
      ),
  };
}

function findConda(env: NodeJS.ProcessEnv): string | undefined {
  const onPath = ['micromamba', 'mamba', 'conda'].map((name) => searchPath(name, env));
  // Their shell set-up defines a function and these variables, and often leaves PATH alone.
  return [...onPath, env.MAMBA_EXE, env.CONDA_EXE].find((path) => path && isExecutable(path));
}

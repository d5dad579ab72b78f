import type { Archive } from './release.js';

export type ProgramName =
  | 'temporal'
  | 'etcd'
  | 'kube-apiserver'
  | 'kube-controller-manager'
  | 'kubectl'
  | 'prometheus'
  | 'promtool'
  | 'helm'
  | 'docker-compose';

export interface Program {
  /** The environment variable that names the program's file. */
  setting: string;
  /** The conda-forge package, as `name=version`. */
  condaPackage?: string;
  /** For a program that conda-forge lacks: the Debian packages that may hold it. */
  debianPackages?: string[];
  /** The makers' archive for a platform such as `linux-amd64`, if its checksum is pinned. */
  archive?: (platform: string) => Archive | undefined;
}

const TEMPORAL_SHA256: Record<string, string> = {
  'linux-amd64': '8b5de72e622f4ae062d0d5d948ca398de6212d63b2f25766a1cb810a3dc2d0ed',
  'linux-arm64': 'f78d8cf0353b4e04c9024f11e66eaba372f07efe9956de0f41cf03bd31c302f3',
  'darwin-amd64': 'a289156e464bdbb667a125b5e94abeab98a74814771ea4828731970cab4e907c',
  'darwin-arm64': '88a59ea7b1a51309a873e2a914360865123d5b36528d55f8d7c34c6d79007fda',
};

// From envtest-releases.yaml in kubernetes-sigs/controller-tools.
const ENVTEST_SHA512: Record<string, string> = {
  'linux-amd64':
    'c5e7c237ae18a8c65d0df1214b864ecd19aa9ff4f1383dbd477c202546d778c0f74efe15750ec38f57d8de26ba17cd62f404446cdd3c975399a5d4589de35cdd',
  'linux-arm64':
    'bf13d2456183e66d084e28e1c9eed6a408fb77a06d8d1fd0461a7d9bc0c90b63d29ea67870b28f80d1f992acb026007d6f43987753c859c81d6a78bc1ca2c903',
  'darwin-amd64':
    'd9e0464dc1708c36ab41147b5e364c8b8e201eafc14c299dcbe58ebeaa82c651b8e834647167a951ded8c6d08c616aadbae1673a54743f9c8fa15a278c78c0c0',
  'darwin-arm64':
    '43d7c10b74100d20044df7c73be03e26f8243a9cb7c1d3035e581ee7bb0c7ffcaf759b9e182186b5bb2f47d1608835414ca443181a02d9ecb6c9cf04b43e3809',
};

// From CHANGELOG/CHANGELOG-1.34.md in kubernetes/kubernetes, which releases its servers for Linux only.
const KUBERNETES_SERVER_SHA512: Record<string, string> = {
  'linux-amd64':
    '6dacc62cf3def4873c680bd308fa88eb0ee857e4ca4e19723921172f7e6d4f7f774ea7742d59fa051807856896affb4fe86e55fc2612e2c3f729e5e10cde3200',
  'linux-arm64':
    '788e89509219b22e08ec436bc4ba39ccf47237b78253bdb26b1d2287c22d2edabacb8f2102d657fd259e3c7d2d2b671ba33ca60383beabd480873bcc30773d7b',
};

function temporalArchive(platform: string): Archive | undefined {
  const digest = TEMPORAL_SHA256[platform];
  if (!digest) return undefined;
  return {
    url: `https://github.com/temporalio/cli/releases/download/v1.7.0/temporal_cli_1.7.0_${platform.replace('-', '_')}.tar.gz`,
    algorithm: 'sha256',
    digest,
    programFolder: '.',
  };
}

function envtestArchive(platform: string): Archive | undefined {
  const digest = ENVTEST_SHA512[platform];
  if (!digest) return undefined;
  return {
    url: `https://github.com/kubernetes-sigs/controller-tools/releases/download/envtest-v1.34.1/envtest-v1.34.1-${platform}.tar.gz`,
    algorithm: 'sha512',
    digest,
    programFolder: 'controller-tools/envtest',
  };
}

function kubernetesServerArchive(platform: string): Archive | undefined {
  const digest = KUBERNETES_SERVER_SHA512[platform];
  if (!digest) return undefined;
  return {
    url: `https://dl.k8s.io/v1.34.3/kubernetes-server-${platform}.tar.gz`,
    algorithm: 'sha512',
    digest,
    programFolder: 'kubernetes/server/bin',
  };
}

export const PROGRAMS: Record<ProgramName, Program> = {
  temporal: { setting: 'UNMOOR_TEMPORAL_BIN', condaPackage: 'temporalio-cli=1.7', archive: temporalArchive },
  etcd: { setting: 'UNMOOR_ETCD_BIN', condaPackage: 'etcd', archive: envtestArchive },
  'kube-apiserver': {
    setting: 'UNMOOR_KUBE_APISERVER_BIN',
    condaPackage: 'kubernetes-server=1.34',
    archive: envtestArchive,
  },
  'kube-controller-manager': {
    setting: 'UNMOOR_KUBE_CONTROLLER_MANAGER_BIN',
    condaPackage: 'kubernetes-server=1.34',
    archive: kubernetesServerArchive,
  },
  kubectl: { setting: 'UNMOOR_KUBECTL_BIN', condaPackage: 'kubernetes-client=1.34', archive: envtestArchive },
  prometheus: { setting: 'UNMOOR_PROMETHEUS_BIN', condaPackage: 'prometheus' },
  promtool: { setting: 'UNMOOR_PROMTOOL_BIN', debianPackages: ['promtool', 'prometheus'] },
  helm: { setting: 'UNMOOR_HELM_BIN', condaPackage: 'kubernetes-helm=4' },
  'docker-compose': { setting: 'UNMOOR_DOCKER_COMPOSE_BIN', condaPackage: 'docker-compose=5' },
};

# docs/operate/deploy.md has an example for each kind of hub.

# Run the workers and the API in this cluster. A Karmada hub's API server runs no Pods: there, set it to false.
workloads: true

# No image is published. Build the Dockerfile and push it to a registry of yours.
image:
  repository: unmoor
  # Default: the chart's appVersion.
  tag: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

temporal:
  address: temporal-frontend.temporal:7233
  namespace: unmoor
  uiUrl: ''
  # A Secret with the key `api-key`.
  apiKeySecret: ''
  tls:
    # A Secret with `tls.crt` and `tls.key`, for mutual TLS.
    clientSecret: ''
    # A Secret with `ca.crt`. It may be the same one.
    caSecret: ''
    serverName: ''

# A Secret of yours whose entry `key` signs what is sent to Temporal. docs/operate/secure.md has its form.
# Default: a random one in `NAME-key`, which upgrades and an uninstall keep. Set this with `helm template` or Argo CD.
keySecret: ''

# unmoor's config file. Its paths name keys of the Secrets below.
# Without `hubs`: one hub, which is this cluster if `rbac.hub` is set, and otherwise `hub.kubeconfig`.
# Without `api.tokens`, `api.tokenReview` or `api.oidc`: one caller with every role, whose token is `admin.token`.
config: {}
# Secrets whose keys appear as files beside the config: kubeconfigs, tokens and certificates.
secrets: [unmoor-credentials]
# A ReadWriteMany claim for exported receipts. It becomes the config's `receipts.folder`.
receiptsClaim: ''

worker:
  replicas: 2
  resources:
    requests: { cpu: 100m, memory: 512Mi }
api:
  # 0: no API.
  replicas: 1
  resources:
    requests: { cpu: 50m, memory: 256Mi }
logFormat: json
env: []
podAnnotations: {}
nodeSelector: {}
tolerations: []

rbac:
  # What this cluster is: karmada, kubefleet, or nothing if it is no hub. It grants what drain and unjoin need.
  hub: ''
  # Read every kind, Secrets too: for `why`, and to see all that goes with a member's namespace on the hub.
  readAll: false
  # On a hub: read every kind, Secrets too, and delete orphaned bindings and any namespace.
  sweep: false
  # Let `replace` edit the policies that name a cluster. Whoever may edit an override can change what any member runs.
  replace: false
  # What `delete` and `guard` may hold and delete, such as [{ apiGroups: [apps], resources: ['*'] }].
  # With any entry, unmoor may also read every kind, and create Events.
  delete: []
  # Let `guard` keep its order under foreground deletion. Whoever may write admission policies can block any write.
  guardPolicy: false
  karmada:
    # Where the Clusters' Secrets are. These namespaces must exist.
    secretNamespaces: [karmada-cluster]
    # The Pull members whose agents' roles unmoor may delete. RBAC has no prefixes, so '*' means every role and binding.
    pullMembers: []
    # Make the Secret `NAME-token`, with a token of the account that never expires.
    tokenSecret: false
  kubefleet:
    # Allow a release outside `fleet-*` and `kube-*`, on a hub whose agent has --enable-workload.
    anyNamespace: false
  # The hub's controller, if it runs in this cluster and the config's `metrics.controller` names it.
  controller:
    namespace: ''
    deployment: ''
    restart: false
  # Let the API check its callers' tokens with this cluster.
  tokenReview: false

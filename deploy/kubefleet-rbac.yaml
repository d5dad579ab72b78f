# The least that a drain and an unjoin need on a KubeFleet hub: what deploy/chart grants by default.
# The guard rail admits a ServiceAccount where it refuses people.
# See docs/reference/kubefleet.md for how to get a kubeconfig for it.
apiVersion: v1
kind: Namespace
metadata:
  name: unmoor
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: unmoor
  namespace: unmoor
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unmoor
rules:
  # The hub's identity, and seeing a member's namespace go.
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [cluster.kubernetes-fleet.io]
    resources: [memberclusters]
    verbs: [get, list, watch, patch, delete]
  # Heartbeats. Deleting one is KubeFleet's own way of forcing a dead member's leave, and patching one has its
  # agent send a heartbeat at once.
  - apiGroups: [cluster.kubernetes-fleet.io]
    resources: [internalmemberclusters]
    verbs: [list, watch, patch, delete]
  # Starting a replacement first.
  - apiGroups: [placement.kubernetes-fleet.io]
    resources: [clusterresourceplacements, resourceplacements]
    verbs: [list, watch, patch]
  # Works are patched and deleted only to stop them first, to abandon them, or if they are orphans.
  - apiGroups: [placement.kubernetes-fleet.io]
    resources: [clusterresourcebindings, resourcebindings, works]
    verbs: [list, watch, patch, delete]
  - apiGroups: [placement.kubernetes-fleet.io]
    resources: [clusterresourceplacementevictions]
    verbs: [list, watch, create, delete]
  - apiGroups: [placement.kubernetes-fleet.io]
    resources: [clusterresourceplacementdisruptionbudgets]
    verbs: [list, watch]
  # A move would abort one that is under way.
  - apiGroups: [placement.kubernetes-fleet.io]
    resources: [clusterstagedupdateruns, stagedupdateruns]
    verbs: [list]
  # Whether an override follows what moves.
  - apiGroups: [placement.kubernetes-fleet.io]
    resources: [clusterresourceoverrides, resourceoverrides]
    verbs: [list]
  # Telling whether a member is the hub itself.
  - apiGroups: [placement.kubernetes-fleet.io]
    resources: [appliedworks]
    verbs: [list]
  # What else is in the member's namespace on the hub, which goes with the member.
  - apiGroups: ['']
    resources: [configmaps, persistentvolumeclaims, serviceaccounts, services]
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unmoor
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: unmoor }
subjects:
  - { kind: ServiceAccount, name: unmoor, namespace: unmoor }

{{- define "unmoor.rules.bystanders" }}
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
{{- end }}

{{- define "unmoor.rules.karmada" }}
# The hub's identity, and seeing a member's namespace go.
- apiGroups: ['']
  resources: [namespaces]
  verbs: [get]
- apiGroups: [cluster.karmada.io]
  resources: [clusters]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [work.karmada.io]
  resources: [resourcebindings, clusterresourcebindings]
  verbs: [list, watch, patch]
# Rolling back an ordered clusterAffinities.
- apiGroups: [work.karmada.io]
  resources: [resourcebindings/status, clusterresourcebindings/status]
  verbs: [patch]
- apiGroups: [work.karmada.io]
  resources: [works]
  verbs: [list, watch, patch, delete]
{{- include "unmoor.rules.bystanders" . }}
# Disruption budgets. The workloads that share one are listed too.
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list]
# A sign of life from a Pull member that unmoor cannot reach.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get]
# Whether a service's providers include the clusters that its Pods move to.
- apiGroups: [networking.karmada.io]
  resources: [multiclusterservices]
  verbs: [list]
# Whether what moves will fit.
- apiGroups: [policy.karmada.io]
  resources: [federatedresourcequotas]
  verbs: [list]
# Tracing a leftover in a member to this hub, and finding the policies that name a member.
- apiGroups: [policy.karmada.io]
  resources: [propagationpolicies, clusterpropagationpolicies]
  verbs: [get, list]
# Whether an override follows what moves.
- apiGroups: [policy.karmada.io]
  resources: [overridepolicies, clusteroverridepolicies]
  verbs: [list]
# What `karmadactl register` granted an agent.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles, clusterrolebindings]
  verbs: [get]
{{- with .Values.rbac.karmada.pullMembers }}
# Who else is bound to an agent's roles.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings, rolebindings]
  verbs: [list]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles, clusterrolebindings]
  verbs: [delete]
  {{- if not (has "*" .) }}
  resourceNames:
    {{- range . }}
    - {{ printf "system:karmada:%s:agent" . | quote }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "unmoor.rules.karmadaSecrets" }}
# The hub's credentials for a member. One that other Clusters use too is handed over to them.
- apiGroups: ['']
  resources: [secrets]
  verbs: [get, patch]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, rolebindings]
  verbs: [get]
{{- with .Values.rbac.karmada.pullMembers }}
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, rolebindings]
  verbs: [delete]
  {{- if not (has "*" .) }}
  resourceNames:
    {{- range . }}
    - {{ printf "system:karmada:%s:agent-secret" . | quote }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* deploy/kubefleet-rbac.yaml has the same rules, with the reason for each. */}}
{{- define "unmoor.rules.kubefleet" }}
- apiGroups: ['']
  resources: [namespaces]
  verbs: [get]
- apiGroups: [cluster.kubernetes-fleet.io]
  resources: [memberclusters]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [cluster.kubernetes-fleet.io]
  resources: [internalmemberclusters]
  verbs: [list, watch, patch, delete]
- apiGroups: [placement.kubernetes-fleet.io]
  resources: [clusterresourceplacements, resourceplacements]
  verbs: [list, watch, patch]
- apiGroups: [placement.kubernetes-fleet.io]
  resources: [clusterresourcebindings, resourcebindings, works]
  verbs: [list, watch, patch, delete]
- apiGroups: [placement.kubernetes-fleet.io]
  resources: [clusterresourceplacementevictions]
  verbs: [list, watch, create, delete]
- apiGroups: [placement.kubernetes-fleet.io]
  resources: [clusterresourceplacementdisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [placement.kubernetes-fleet.io]
  resources: [clusterstagedupdateruns, stagedupdateruns]
  verbs: [list]
- apiGroups: [placement.kubernetes-fleet.io]
  resources: [clusterresourceoverrides, resourceoverrides]
  verbs: [list]
- apiGroups: [placement.kubernetes-fleet.io]
  resources: [appliedworks]
  verbs: [list]
{{- include "unmoor.rules.bystanders" . }}
{{- end }}

{{- define "unmoor.rules.readAll" }}
# A template, a child or a stale hold may be of any kind. RBAC cannot grant metadata alone.
- apiGroups: ['*']
  resources: ['*']
  verbs: [get, list]
{{- end }}

{{- define "unmoor.rules.sweep" }}
{{- include "unmoor.rules.readAll" . }}
# A member's namespace that outlived its cluster is held, and then deleted. kube-system keeps the count for maxPerDay.
- apiGroups: ['']
  resources: [namespaces]
  verbs: [watch, patch, delete]
{{- if eq .Values.rbac.hub "karmada" }}
- apiGroups: [work.karmada.io]
  resources: [resourcebindings, clusterresourcebindings]
  verbs: [delete]
{{- end }}
{{- end }}

{{- define "unmoor.rules.replace" }}
{{- if eq .Values.rbac.hub "karmada" }}
- apiGroups: [policy.karmada.io]
  resources:
    - propagationpolicies
    - clusterpropagationpolicies
    - overridepolicies
    - clusteroverridepolicies
    - federatedresourcequotas
    - clustertaintpolicies
  verbs: [list, patch]
- apiGroups: [networking.karmada.io]
  resources: [multiclusterservices]
  verbs: [list, patch]
- apiGroups: [remedy.karmada.io]
  resources: [remedies]
  verbs: [list, patch]
{{- else }}
- apiGroups: [placement.kubernetes-fleet.io]
  resources: [clusterresourceplacements, resourceplacements, clusterresourceoverrides, resourceoverrides]
  verbs: [list, patch]
{{- end }}
{{- end }}

{{- define "unmoor.rules.delete" }}
{{- include "unmoor.rules.readAll" . }}
# A guard's blockers, for whoever deleted the object.
- apiGroups: ['']
  resources: [events]
  verbs: [create]
{{- range .Values.rbac.delete }}
- {{ merge (dict "verbs" (list "watch" "patch" "delete")) . | toJson }}
{{- end }}
{{- end }}

{{- define "unmoor.rules.guardPolicy" }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  verbs: [get, list, create, patch, delete]
{{- end }}

{{- define "unmoor.rules.controller" }}
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [{{ required "rbac.controller needs a deployment" .Values.rbac.controller.deployment | quote }}]
  verbs: [get{{ if .Values.rbac.controller.restart }}, patch{{ end }}]
- apiGroups: ['']
  resources: [pods]
  verbs: [list]
{{- end }}

{{- define "unmoor.rules.tokenReview" }}
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
{{- end }}

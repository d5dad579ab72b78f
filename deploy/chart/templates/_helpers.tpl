{{- define "unmoor.labels" -}}
app.kubernetes.io/name: unmoor
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the root context, a name and the rules as text. With a namespace, a Role instead of a ClusterRole. */}}
{{- define "unmoor.grant" }}
{{- $kind := ternary "Role" "ClusterRole" (hasKey . "namespace") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ .name | quote }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
rules:
  {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ .name | quote }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name | quote }} }
subjects:
  - { kind: ServiceAccount, name: {{ .root.Release.Name | quote }}, namespace: {{ .root.Release.Namespace | quote }} }
{{- end }}

{{- define "unmoor.keySecret" -}}
{{ default (print .Release.Name "-key") .Values.keySecret }}
{{- end }}

{{- define "unmoor.config" -}}
{{- $config := deepCopy .Values.config }}
{{- if not $config.hubs }}
{{- $_ := set $config "hubs" (dict "hub" (ternary (dict "kubeconfig" "hub.kubeconfig") dict (empty .Values.rbac.hub))) }}
{{- end }}
{{- $api := default dict $config.api }}
{{- /* Left to itself, each API Pod would make a token of its own, and lose it when it ends. */}}
{{- if and .Values.api.replicas (not (or $api.tokens $api.tokenReview $api.oidc)) }}
{{- $admin := dict "name" "admin" "tokenFile" "admin.token" "roles" (list "request" "approve") }}
{{- $_ := set $config "api" (set $api "tokens" (list $admin)) }}
{{- end }}
{{- if .Values.receiptsClaim }}
{{- $_ := set $config "receipts" (merge (dict "folder" "/var/lib/unmoor/receipts") (default dict $config.receipts)) }}
{{- else if $config.receipts }}
{{- fail "config.receipts needs receiptsClaim: a Pod's own files end with it." }}
{{- end }}
{{- toYaml $config }}
{{- end }}

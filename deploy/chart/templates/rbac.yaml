{{- $name := .Release.Name }}
{{- $rbac := .Values.rbac -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote $name }}
  namespace: {{ quote .Release.Namespace }}
automountServiceAccountToken: false

{{- if $rbac.hub }}
{{- include "unmoor.grant" (dict "root" . "name" $name "rules" (include (print "unmoor.rules." $rbac.hub) .)) }}
{{- if $rbac.replace }}
{{- include "unmoor.grant" (dict "root" . "name" (print $name "-replace") "rules" (include "unmoor.rules.replace" .)) }}
{{- end }}
{{- if $rbac.sweep }}
{{- include "unmoor.grant" (dict "root" . "name" (print $name "-sweep") "rules" (include "unmoor.rules.sweep" .)) }}
{{- end }}
{{- end }}

{{- if eq $rbac.hub "karmada" }}
{{- range $rbac.karmada.secretNamespaces }}
{{- include "unmoor.grant" (dict "root" $ "name" $name "namespace" . "rules" (include "unmoor.rules.karmadaSecrets" $)) }}
{{- end }}
{{- if $rbac.karmada.tokenSecret }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: {{ print $name "-token" | quote }}
  namespace: {{ quote .Release.Namespace }}
  annotations:
    kubernetes.io/service-account.name: {{ quote $name }}
{{- end }}
{{- end }}

{{- if $rbac.readAll }}
{{- include "unmoor.grant" (dict "root" . "name" (print $name "-read-all") "rules" (include "unmoor.rules.readAll" .)) }}
{{- end }}
{{- if $rbac.delete }}
{{- include "unmoor.grant" (dict "root" . "name" (print $name "-delete") "rules" (include "unmoor.rules.delete" .)) }}
{{- end }}
{{- if $rbac.guardPolicy }}
{{- include "unmoor.grant" (dict "root" . "name" (print $name "-guard-policy") "rules" (include "unmoor.rules.guardPolicy" .)) }}
{{- end }}
{{- with $rbac.controller.namespace }}
{{- include "unmoor.grant" (dict "root" $ "name" (print $name "-controller") "namespace" . "rules" (include "unmoor.rules.controller" $)) }}
{{- end }}
{{- if $rbac.tokenReview }}
{{- include "unmoor.grant" (dict "root" . "name" (print $name "-token-review") "rules" (include "unmoor.rules.tokenReview" .)) }}
{{- end }}

{{- /* The matcher's has no rights, and keeps it from those of the namespace's default account. */}}
{{- range $role := include (ternary "swell.hubRoles" "swell.roles" .Values.rbac.only) . | splitList " " }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "swell.metadata" (list $ $role) | nindent 2 }}
automountServiceAccountToken: false
{{- end }}

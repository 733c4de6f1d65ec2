{{- if and .Values.deliver .Values.shadow }}
{{- fail "shadow is for a hub where Karmada delivers, and deliver for one where it does not: set one" }}
{{- end }}
{{- if or .Values.rbac.only (and .Values.rbac.create (not .Values.hub.kubeconfigSecrets.bridge) (not .Values.hub.bare.enabled)) }}
{{- include "swell.rbac" (dict "root" . "users" .Values.rbac.users) }}
{{- end }}

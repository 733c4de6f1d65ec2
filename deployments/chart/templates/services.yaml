{{- if not .Values.rbac.only }}
{{- range $role := include "swell.hubRoles" . | splitList " " }}
{{- if ne (empty $.Values.hub.kubeconfigSecrets.bridge) (empty (index $.Values.hub.kubeconfigSecrets $role)) }}
{{- fail (printf "give hub.kubeconfigSecrets for both the bridge and the %s, or they would see different hubs" $role) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "swell.metadata" (list $ "settings") | nindent 2 }}
data:
  settings.yaml: |
    {{- toYaml .Values.settings | nindent 4 }}
---
# A StatefulSet must name a Service. Nothing calls the matchers through it.
apiVersion: v1
kind: Service
metadata:
  {{- include "swell.metadata" (list $ "matcher") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "swell.selector" $ | nindent 4 }}
    app.kubernetes.io/component: matcher
  ports:
    - {name: http, port: 8080}
{{- range $role := include "swell.roles" . | splitList " " }}
{{- $groups := dict "main" dict }}
{{- if not (has $role (list "courier" "console")) }}
{{- include "swell.checkGroups" (list $ $role) }}
{{- $groups = (index $.Values $role).groups }}
{{- end }}
{{- range $group, $own := $groups }}
{{- if kindIs "map" $own }}
{{- $values := include "swell.group" (list $ $role $own) | fromYaml }}
{{- $selector := printf "%s\napp.kubernetes.io/component: %s\nswell.io/group: %q" (include "swell.selector" $) $role $group }}
{{- $metadata := include "swell.metadata" (list $ (printf "%s-%s" $role $group)) }}
---
apiVersion: apps/v1
kind: {{ ternary "StatefulSet" "Deployment" (eq $role "matcher") }}
metadata:
  {{- $metadata | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  {{- if eq $role "matcher" }}
  serviceName: {{ include "swell.name" $ }}-matcher
  podManagementPolicy: Parallel
  {{- if $values.persistence.enabled }}
  # An index can be rebuilt from the log, so its volume goes with its replica.
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
  {{- include "swell.volumeClaim" $values.persistence | nindent 2 }}
  {{- end }}
  {{- else }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- end }}
  template:
    {{- include "swell.servicePod" (dict "root" $ "role" $role "values" $values "selector" $selector) | nindent 4 }}
{{ include "swell.budget" (list $metadata $selector $values.maxUnavailable) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

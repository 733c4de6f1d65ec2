{{- /* One policy for each sort of pod. They limit incoming connections only. */}}
{{- if and (.Values.networkPolicy).enabled (not .Values.rbac.only) }}
{{- $from := .Values.networkPolicy.from }}
{{- if not $from }}{{ fail "the default of networkPolicy.from is missing: upgrade with --reset-then-reuse-values in place of --reuse-values" }}{{ end }}
{{- $services := include "swell.roles" . | splitList " " }}
{{- /* For each component, its ports: the number, the release's components that call it, and the user's other peers. */}}
{{- $ports := dict }}
{{- range $services }}
{{- $_ := set $ports . (list (list 8080 list $from.metrics)) }}
{{- end }}
{{- if .Values.agents.url }}
{{- $_ := set $ports "courier" (append $ports.courier (list 8443 list $from.agents)) }}
{{- end }}
{{- if include "swell.hasConsole" . }}
{{- $_ := set $ports "console" (append $ports.console (list 8443 list $from.console)) }}
{{- end }}
{{- if not .Values.nats.url }}
{{- $_ := set $ports "nats" (list (list 4222 $services $from.nats) (list 6222 (list "nats") list) (list 8222 list $from.metrics)) }}
{{- end }}
{{- if .Values.hub.bare.enabled }}
{{- $clients := concat (without $services "matcher") (list "hub-controllers" "hub-setup") }}
{{- $_ := set $ports "hub" (list (list 6443 $clients $from.hub)) }}
{{- $_ := set $ports "etcd" (list (list 2379 (list "hub") list) (list 2380 (list "etcd") list) (list 2381 list $from.metrics)) }}
{{- $_ := set $ports "hub-controllers" (list (list 10257 list $from.metrics)) }}
{{- $_ := set $ports "hub-setup" list }}
{{- end }}
{{- range $component, $list := $ports }}
{{- $rules := list }}
{{- range $list }}
  {{- $rule := dict "ports" (list (dict "port" (index . 0) "protocol" "TCP")) }}
  {{- $peers := index . 2 | default list }}
  {{- if kindIs "string" $peers }}
    {{- /* The value is "anywhere", and a rule without peers admits everyone. */}}
    {{- $rules = append $rules $rule }}
  {{- else }}
    {{- with index . 1 }}
      {{- $among := dict "key" "app.kubernetes.io/component" "operator" "In" "values" . }}
      {{- $peers = prepend $peers (dict "podSelector" (dict "matchLabels" (include "swell.selector" $ | fromYaml) "matchExpressions" (list $among))) }}
    {{- end }}
    {{- if $peers }}{{ $rules = append $rules (set $rule "from" $peers) }}{{ end }}
  {{- end }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "swell.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "swell.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  policyTypes: [Ingress]
  ingress:
    {{- toYaml $rules | nindent 4 }}
{{- end }}
{{- end }}

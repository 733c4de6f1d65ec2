{{- if not .Values.rbac.only }}
{{- if .Values.monitoring.podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "swell.metadata" (list . "services") | nindent 2 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "swell.selector" . | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [bridge, matcher, binder, courier{{ if include "swell.hasConsole" . }}, console{{ end }}]}
  podMetricsEndpoints:
    - {port: http, path: /metrics}
{{- end }}
{{- if .Values.monitoring.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "swell.metadata" (list . "alerts") | nindent 2 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "swell.metadata" (list . "dashboard") | nindent 2 }}
    grafana_dashboard: "1"
data:
  swell.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
{{- end }}

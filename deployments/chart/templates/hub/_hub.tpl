{{- define "swell.hubHost" -}}
{{ include "swell.name" . }}-hub.{{ .Release.Namespace }}.svc
{{- end -}}

{{/* The address of one of etcd's members. Takes the root, the pod's name and the port. */}}
{{- define "swell.etcdURL" -}}
{{- $root := index . 0 -}}
https://{{ index . 1 }}.{{ include "swell.name" $root }}-etcd.{{ $root.Release.Namespace }}.svc:{{ index . 2 }}
{{- end -}}

{{/* Takes the root and the part's name. */}}
{{- define "swell.hubSelector" -}}
{{ include "swell.selector" (index . 0) }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end -}}

{{/* A pod's labels and the start of its spec. Takes the root and the part's name. */}}
{{- define "swell.hubPod" -}}
{{- $root := index . 0 -}}
{{- $selector := include "swell.hubSelector" . -}}
metadata:
  labels:
    {{- $selector | nindent 4 }}
  {{- if and (eq (index . 1) "hub") (include "swell.hasConsole" $root) }}
  # An API server reads its tokens only when it starts. This restarts it when the console's is added.
  annotations: {swell.io/console-token: "true"}
  {{- end }}
spec:
  automountServiceAccountToken: false
  {{- include "swell.podBasics" (dict "root" $root "values" $root.Values.hub.bare "selector" $selector) | nindent 2 }}
{{- end -}}

{{/* The volume "credentials", with only some keys of the hub's Secret. Takes the root and the keys. */}}
{{- define "swell.hubCredentials" -}}
- name: credentials
  projected:
    defaultMode: 0440
    sources:
      - secret:
          name: {{ include "swell.name" (first .) }}-hub
          items:
            {{- range rest . }}
            - {key: {{ . }}, path: {{ . }}}
            {{- end }}
{{- end -}}

{{/* Takes the scheme, the port's name, and the paths of liveness and readiness. */}}
{{- define "swell.hubProbes" -}}
{{- $request := printf "scheme: %s, port: %s" (index . 0) (index . 1) -}}
startupProbe:
  httpGet: { {{- $request }}, path: {{ quote (index . 2) }}}
  timeoutSeconds: 15
  failureThreshold: 60
livenessProbe:
  httpGet: { {{- $request }}, path: {{ quote (index . 2) }}}
  timeoutSeconds: 15
  failureThreshold: 8
readinessProbe:
  httpGet: { {{- $request }}, path: {{ quote (index . 3) }}}
  timeoutSeconds: 15
  periodSeconds: 5
{{- end -}}

{{/* Takes the server's URL, the authority's certificate and a token. */}}
{{- define "swell.kubeconfig" -}}
apiVersion: v1
kind: Config
current-context: hub
contexts: [{name: hub, context: {cluster: hub, user: hub}}]
clusters: [{name: hub, cluster: {server: {{ quote (index . 0) }}, certificate-authority-data: {{ b64enc (index . 1) | quote }}}}]
users: [{name: hub, user: {token: {{ quote (index . 2) }}}}]
{{ end -}}

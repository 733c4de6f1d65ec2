{{/* The start of every object's name. A StatefulSet's name has 52 characters at most, and a group's 12. */}}
{{- define "swell.name" -}}
{{- $name := ternary .Release.Name (printf "%s-swell" .Release.Name) (contains "swell" .Release.Name) -}}
{{- if gt (len $name) 31 -}}
{{- printf "%s-%s" (trunc 24 $name | trimSuffix "-") (sha256sum $name | trunc 6) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end -}}

{{/*
"true" if the console runs, and empty if not. An upgrade with --reuse-values has no value `console` at all, and the
parentheses allow for that.
*/}}
{{- define "swell.hasConsole" }}{{ if (.Values.console).enabled }}true{{ end }}{{ end }}

{{/* The services that run, with spaces between them. */}}
{{- define "swell.roles" }}bridge matcher binder{{ if .Values.deliver }} courier{{ end }}{{ if include "swell.hasConsole" . }} console{{ end }}{{ end }}

{{/* Those of them that talk to the hub. */}}
{{- define "swell.hubRoles" }}{{ include "swell.roles" . | replace " matcher" "" }}{{ end }}

{{- define "swell.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end -}}

{{- define "swell.selector" -}}
app.kubernetes.io/name: swell
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "swell.labels" -}}
{{ include "swell.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* The metadata of a namespaced object. Takes the root and the end of the name. */}}
{{- define "swell.metadata" -}}
{{- $root := index . 0 -}}
name: {{ include "swell.name" $root }}-{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "swell.labels" $root | nindent 2 }}
{{- end -}}

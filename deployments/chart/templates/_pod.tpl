{{/* What the pods of the services, of NATS and of the hub share. Takes root, values and selector. */}}
{{- define "swell.podBasics" -}}
# Kubernetes' variables for a Service named swell would look like settings.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- .selector | nindent 8 }}
{{- with .root.Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- range $key, $value := pick .values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with $value }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "swell.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{/* Takes a persistence value. */}}
{{- define "swell.volumeClaim" -}}
volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: {{ quote .size }}}
      {{- with .storageClassName }}
      storageClassName: {{ quote . }}
      {{- end }}
{{- end -}}

{{/* The disruption budget of pods that hold no quorum. Takes the metadata, the selector and maxUnavailable. */}}
{{- define "swell.budget" -}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- index . 0 | nindent 2 }}
spec:
  maxUnavailable: {{ index . 2 }}
  # No pod is ready while what it needs is away, and that must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- index . 1 | nindent 6 }}
{{- end -}}

{{/* The disruption budget of a quorum. Takes the metadata and the selector. */}}
{{- define "swell.quorumBudget" -}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- index . 0 | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- index . 1 | nindent 6 }}
{{- end -}}

{{/* The pod of one group of a service. Takes root, role, values and selector. */}}
{{- define "swell.servicePod" -}}
{{- $all := .root.Values -}}
{{- $name := include "swell.name" .root -}}
{{- $auth := index $all.nats.auth .role | default dict -}}
{{- $kubeconfig := list (index $all.hub.kubeconfigSecrets .role) $all.hub.kubeconfigKey -}}
{{- if and $all.hub.bare.enabled (ne .role "matcher") -}}
  {{- $kubeconfig = list (printf "%s-hub" $name) (printf "%s.conf" .role) -}}
{{- end -}}
{{- $ca := $all.nats.caSecret | default (ternary "" $all.nats.cluster.tlsSecret (ne $all.nats.url "")) -}}
{{- $gateway := and $all.agents.url (eq .role "courier") -}}
{{- $console := ternary $all.console dict (eq .role "console") -}}
{{- /* The console reads the log as the commands do. */ -}}
{{- $natsUser := ternary "cli" .role (eq .role "console") -}}
{{- /* Each flag that names a file, with the Secret and the key that hold it. */ -}}
{{- $files := dict -}}
{{- range $flag, $source := dict
  "kubeconfig" $kubeconfig
  "agent-ca" (list (and $gateway $all.agents.caSecret) "ca.crt")
  "console-tls-cert" (list $console.tlsSecret "tls.crt")
  "console-tls-key" (list $console.tlsSecret "tls.key")
  "nats-ca" (list $ca "ca.crt")
  "nats-creds" (list $auth.credsSecret "nats.creds")
  "nats-nkey" (list $auth.nkeySecret "nats.nk")
  "nats-cert" (list $auth.certSecret "tls.crt")
  "nats-key" (list $auth.certSecret "tls.key") -}}
  {{- if first $source }}{{ $_ := set $files $flag $source }}{{ end -}}
{{- end -}}
metadata:
  labels:
    {{- .selector | nindent 4 }}
    {{- with .values.podLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    checksum/settings: {{ toYaml $all.settings | sha256sum }}
    {{- with .values.podAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  serviceAccountName: {{ $name }}-{{ .role }}
  automountServiceAccountToken: {{ and (ne .role "matcher") (not (first $kubeconfig)) }}
  {{- include "swell.podBasics" . | nindent 2 }}
  containers:
    - name: {{ .role }}
      {{- include "swell.image" .root | nindent 6 }}
      command: [/usr/local/bin/swell-{{ .role }}]
      args:
        - --config=/etc/swell/settings.yaml
        - --http-address=:8080
        - --nats-prefix={{ $all.nats.prefix }}
        {{- if $console }}
        - --console-address=:8443
        {{- if $console.behindProxy }}
        - --console-behind-proxy
        {{- end }}
        {{- else }}
        - --nats-replicas={{ $all.nats.streamReplicas }}
        - --shard-count={{ $all.layout.shards }}
        - --dedicated-kinds={{ join "," $all.layout.dedicatedKinds }}
        {{- end }}
        {{- if and $all.deliver (eq .role "bridge") }}
        - --deliver
        {{- end }}
        {{- if and $all.shadow (has .role (list "bridge" "binder")) }}
        - --shadow
        {{- end }}
        {{- if $gateway }}
        - --agent-address=:8443
        - {{ printf "--agent-url=%s" $all.agents.url | quote }}
        {{- end }}
        {{- with .values.kinds }}
        - --kinds={{ join "," . }}
        {{- end }}
        {{- with .values.shards }}
        - --shards={{ join "," . }}
        {{- end }}
        {{- if eq .role "matcher" }}
        - --data-dir=/data
        {{- end }}
        {{- range $flag, $_ := $files }}
        - --{{ $flag }}=/etc/swell/{{ $flag }}
        {{- end }}
        {{- range .values.extraArgs }}
        - {{ quote . }}
        {{- end }}
      env:
        {{- if $all.nats.url }}
        - {name: SWELL_NATS_URL, value: {{ quote $all.nats.url }}}
        {{- else }}
        - name: NATS_PASSWORD
          valueFrom:
            secretKeyRef: {name: {{ include "swell.natsPasswords" .root | quote }}, key: {{ $natsUser }}}
        - name: SWELL_NATS_URL
          value: {{ include "swell.natsURLs" (list .root (printf "%s:$(NATS_PASSWORD)" $natsUser) 4222) | quote }}
        {{- end }}
        {{- with $auth.tokenSecret }}
        - name: SWELL_NATS_TOKEN
          valueFrom:
            secretKeyRef: {name: {{ quote . }}, key: token}
        {{- end }}
        {{- with .values.extraEnv }}{{ toYaml . | nindent 8 }}{{ end }}
      ports:
        - {name: http, containerPort: 8080}
        {{- if $gateway }}
        - {name: agents, containerPort: 8443}
        {{- else if $console }}
        - {name: console, containerPort: 8443}
        {{- end }}
      # Not /healthz, which fails while the data folder is full. A restart frees no room.
      livenessProbe:
        httpGet: {path: /livez, port: http}
        timeoutSeconds: 5
        failureThreshold: 6
      readinessProbe:
        httpGet: {path: /readyz, port: http}
        timeoutSeconds: 5
        periodSeconds: 5
      resources: {{ toJson .values.resources }}
      {{- include "swell.containerSecurity" . | nindent 6 }}
      volumeMounts:
        - {name: config, mountPath: /etc/swell, readOnly: true}
        {{- if eq .role "matcher" }}
        - {name: data, mountPath: /data}
        {{- end }}
        {{- with .values.extraVolumeMounts }}{{ toYaml . | nindent 8 }}{{ end }}
  volumes:
    - name: config
      projected:
        defaultMode: 0440
        sources:
          - configMap: {name: {{ $name }}-settings}
          {{- range $flag, $source := $files }}
          - secret:
              name: {{ first $source | quote }}
              items: [{key: {{ last $source | quote }}, path: {{ $flag }}}]
          {{- end }}
    {{- if and (eq .role "matcher") (not .values.persistence.enabled) }}
    - name: data
      emptyDir: {sizeLimit: {{ quote .values.persistence.size }}}
    {{- end }}
    {{- with .values.extraVolumes }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end -}}

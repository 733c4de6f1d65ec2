{{- define "swell.natsUsers" }}bridge matcher binder courier cli admin{{ end }}

{{- define "swell.natsPasswords" -}}
{{- .Values.nats.cluster.passwordsSecret | default (printf "%s-nats-passwords" (include "swell.name" .)) -}}
{{- end -}}

{{/* The URLs of the three nodes, joined by commas. Takes the root, USER:PASSWORD and the port. */}}
{{- define "swell.natsURLs" -}}
{{- $root := index . 0 -}}
{{- $service := printf "%s-nats" (include "swell.name" $root) -}}
{{- range $node := until 3 -}}
{{- if $node }},{{ end }}nats://{{ index $ 1 }}@{{ $service }}-{{ $node }}.{{ $service }}.{{ $root.Release.Namespace }}.svc:{{ index $ 2 }}
{{- end -}}
{{- end -}}

{{/* The permissions file, for this prefix and with the queues of the dedicated kinds. */}}
{{- define "swell.natsPermissions" -}}
{{- $text := regexReplaceAll `\bswell([._])` (.Files.Get "files/nats-permissions.conf") (printf "%s${1}" .Values.nats.prefix) -}}
{{- range $line := splitList "\n" $text }}
{{ $line }}
{{- if contains "_decisions.binders" $line }}
{{- range $.Values.layout.dedicatedKinds }}
{{ replace "_decisions.binders" (printf "_decisions.binders-%s" (replace "." "_" .)) $line }}
{{- end }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "swell.natsConfig" -}}
server_name: $POD_NAME
listen: "0.0.0.0:4222"
http: "0.0.0.0:8222"
# Kubernetes objects can be larger than the default.
max_payload: 8MB
jetstream { store_dir: "/data" }
{{- $tls := `cert_file: "/etc/nats/tls.crt", key_file: "/etc/nats/tls.key", ca_file: "/etc/nats/ca.crt"` }}
{{- if .Values.nats.cluster.tlsSecret }}
tls { {{ $tls }} }
{{- end }}
cluster {
  name: {{ include "swell.name" . | quote }}
  listen: "0.0.0.0:6222"
  # Clients have every node's name, and a pod's address is not in the certificate.
  no_advertise: true
  authorization { user: route, password: $ROUTE_PASSWORD }
  routes: $ROUTES
  {{- if .Values.nats.cluster.tlsSecret }}
  tls { {{ $tls }} }
  {{- end }}
}
include permissions.conf
authorization {
  users: [
    {{- range include "swell.natsUsers" . | splitList " " }}
    {user: {{ . }}, password: ${{ upper . }}_PASSWORD, permissions: ${{ upper . }}}
    {{- end }}
  ]
}
{{- end -}}

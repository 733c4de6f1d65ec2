{{- /* The console's Deployment is in services.yaml, with the other services'. */}}
{{- if and (include "swell.hasConsole" .) (not .Values.rbac.only) }}
{{- $console := .Values.console }}
{{- if not $console.service }}{{ fail "the console's default values are missing: upgrade with --reset-then-reuse-values in place of --reuse-values" }}{{ end }}
{{- if not (or $console.tlsSecret $console.behindProxy) }}
{{- fail "users send their credentials to the console, so it needs TLS: set console.tlsSecret, or set console.behindProxy if an ingress or a load balancer provides TLS" }}
{{- end }}
{{- if trimSuffix "/" (urlParse $console.url).path }}{{ fail "the console needs a host of its own: set console.url without a path" }}{{ end }}
{{- if and $console.caSecret (not $console.url) }}{{ fail "console.caSecret is recorded at the hub with console.url: set that too" }}{{ end }}
{{- $scheme := ternary "http" "https" (empty $console.tlsSecret) }}
apiVersion: v1
kind: Service
metadata:
  {{- include "swell.metadata" (list . "console") | nindent 2 }}
  annotations: {{ toJson $console.service.annotations }}
spec:
  type: {{ $console.service.type }}
  # A browser's session is in the memory of one replica.
  sessionAffinity: ClientIP
  selector:
    {{- include "swell.selector" . | nindent 4 }}
    app.kubernetes.io/component: console
  ports:
    - name: {{ $scheme }}
      port: {{ $console.service.port | default (ternary 443 80 (eq $scheme "https")) }}
      targetPort: 8443
      appProtocol: {{ $scheme }}
{{- if $console.ingress.enabled }}
{{- if not $console.url }}{{ fail "console.ingress takes its host from console.url: set that, as https://swell.example.com" }}{{ end }}
{{- $url := urlParse $console.url }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "swell.metadata" (list . "console") | nindent 2 }}
  annotations: {{ toJson $console.ingress.annotations }}
spec:
  {{- with $console.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $url.hostname }}]
      {{- with $console.ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $url.hostname }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "swell.name" . }}-console
                port: {name: {{ $scheme }}}
{{- end }}
{{- end }}

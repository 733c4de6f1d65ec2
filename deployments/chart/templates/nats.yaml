{{- if not (or .Values.rbac.only .Values.nats.url) }}
{{- range $role, $auth := .Values.nats.auth }}
{{- if $auth }}{{ fail (printf "nats.auth.%s is for an external NATS: give nats.url" $role) }}{{ end }}
{{- end }}
{{- if gt (int .Values.nats.streamReplicas) 3 }}{{ fail "nats.streamReplicas is above the cluster's three nodes" }}{{ end }}
{{- $values := .Values.nats.cluster }}
{{- $name := printf "%s-nats" (include "swell.name" .) }}
{{- $selector := printf "%s\napp.kubernetes.io/component: nats" (include "swell.selector" .) }}
{{- $users := append (include "swell.natsUsers" . | splitList " ") "route" }}
{{- $files := dict "nats.conf" (include "swell.natsConfig" .) "permissions.conf" (include "swell.natsPermissions" . | trim) }}
{{- if not $values.passwordsSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "swell.natsPasswords" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "swell.metadata" (list . "nats-passwords") | nindent 2 }}
data:
  {{- range $users }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 32 | b64enc) }}
  {{- end }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "swell.metadata" (list . "nats") | nindent 2 }}
data:
  {{- toYaml $files | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "swell.metadata" (list . "nats") | nindent 2 }}
spec:
  clusterIP: None
  # The nodes must find each other to become ready.
  publishNotReadyAddresses: true
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - {name: client, port: 4222}
    - {name: route, port: 6222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "swell.metadata" (list . "nats") | nindent 2 }}
spec:
  replicas: 3
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  {{- include "swell.volumeClaim" $values.persistence | nindent 2 }}
  template:
    metadata:
      labels:
        {{- $selector | nindent 8 }}
      annotations:
        checksum/config: {{ toYaml $files | sha256sum }}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      {{- include "swell.podBasics" (dict "root" . "values" $values "selector" $selector) | nindent 6 }}
      containers:
        - name: nats
          image: {{ quote $values.image }}
          args: [--config, /etc/nats/nats.conf]
          # NATS reads a variable as configuration, so text is put in quotes.
          env:
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - {name: POD_NAME, value: '"$(POD)"'}
            {{- range $users }}
            - name: {{ upper . }}_SECRET
              valueFrom:
                secretKeyRef: {name: {{ include "swell.natsPasswords" $ | quote }}, key: {{ . }}}
            - {name: {{ upper . }}_PASSWORD, value: '"$({{ upper . }}_SECRET)"'}
            {{- end }}
            - name: ROUTES
              value: {{ include "swell.natsURLs" (list . "route:$(ROUTE_SECRET)" 6222) | splitList "," | toJson | quote }}
          ports:
            - {name: client, containerPort: 4222}
            - {name: route, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          # A node has started once its streams have caught up, so an upgrade takes one copy away at a time.
          startupProbe:
            httpGet: {path: /healthz, port: monitor}
            timeoutSeconds: 5
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: "/healthz?js-server-only=true", port: monitor}
            timeoutSeconds: 5
          resources: {{ toJson $values.resources }}
          {{- include "swell.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/nats, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: config
          projected:
            defaultMode: 0440
            sources:
              - configMap: {name: {{ $name }}}
              {{- with $values.tlsSecret }}
              - secret: {name: {{ quote . }}}
              {{- end }}
{{ include "swell.quorumBudget" (list (include "swell.metadata" (list . "nats")) $selector) }}
{{- end }}

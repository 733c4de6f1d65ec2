{{- if .Values.hub.bare.enabled }}
{{- $values := .Values.hub.bare.apiServer }}
{{- $metadata := include "swell.metadata" (list . "hub") }}
{{- $selector := include "swell.hubSelector" (list . "hub") }}
{{- $flags := .Files.Get "files/hub-flags.yaml" | fromYaml }}
{{- $disabled := list }}
{{- range $flags.admissionPlugins }}{{ $disabled = append $disabled .name }}{{ end }}
{{- range $values.keepAdmissionPlugins | default list | uniq }}
{{- if not (has . $disabled) }}{{ fail (printf "hub.bare.apiServer.keepAdmissionPlugins: %s is not a plugin that the chart disables" .) }}{{ end }}
{{- $disabled = without $disabled . }}
{{- end }}
{{- $etcd := list }}
{{- range until (int .Values.hub.bare.etcd.replicas) }}
{{- $etcd = append $etcd (include "swell.etcdURL" (list $ (printf "%s-etcd-%d" (include "swell.name" $) .) 2379)) }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  {{- $metadata | nindent 2 }}
spec:
  type: {{ .Values.hub.bare.serviceType }}
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - {name: https, port: 6443}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- $metadata | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    {{- include "swell.hubPod" (list . "hub") | nindent 4 }}
      containers:
        - name: kube-apiserver
          image: {{ quote $values.image }}
          command: [kube-apiserver]
          args:
            - --bind-address=0.0.0.0
            - --secure-port=6443
            - --advertise-address=$(POD_IP)
            - --endpoint-reconciler-type=none
            - --tls-cert-file=/etc/hub/tls.crt
            - --tls-private-key-file=/etc/hub/tls.key
            - --token-auth-file=/etc/hub/tokens.csv
            - --authorization-mode=RBAC
            - --service-account-issuer=https://{{ include "swell.hubHost" . }}:6443
            - --service-account-key-file=/etc/hub/sa.key
            - --service-account-signing-key-file=/etc/hub/sa.key
            - --etcd-servers={{ join "," $etcd }}
            - --etcd-cafile=/etc/hub/etcd-ca.crt
            - --etcd-certfile=/etc/hub/etcd.crt
            - --etcd-keyfile=/etc/hub/etcd.key
            - --disable-admission-plugins={{ join "," $disabled }}
            {{- range $name, $value := $flags.apiServer }}
            - {{ printf "--%s=%s" $name $value | quote }}
            {{- end }}
            # Otherwise an open watch holds a stop up for a minute.
            - --shutdown-send-retry-after
            {{- range $values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: https, containerPort: 6443}
          {{- include "swell.hubProbes" (list "HTTPS" "https" "/livez?exclude=etcd" "/readyz") | nindent 10 }}
          resources: {{ toJson $values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # The image's program has this as a file capability, and cannot be executed without it.
            capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}
          volumeMounts:
            - {name: credentials, mountPath: /etc/hub, readOnly: true}
            {{- with $values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        {{- include "swell.hubCredentials" (list . "tls.crt" "tls.key" "tokens.csv" "sa.key" "etcd-ca.crt" "etcd.crt" "etcd.key") | nindent 8 }}
        {{- with $values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{ include "swell.budget" (list $metadata $selector 1) }}
{{- end }}

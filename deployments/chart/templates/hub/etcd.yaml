{{- if .Values.hub.bare.enabled }}
{{- $values := .Values.hub.bare.etcd }}
{{- $name := printf "%s-etcd" (include "swell.name" .) }}
{{- $metadata := include "swell.metadata" (list . "etcd") }}
{{- $selector := include "swell.hubSelector" (list . "etcd") }}
{{- $peers := list }}
{{- range until (int $values.replicas) }}
{{- $pod := printf "%s-%d" $name . }}
{{- $peers = append $peers (printf "%s=%s" $pod (include "swell.etcdURL" (list $ $pod 2380))) }}
{{- end }}
apiVersion: v1
kind: Service
metadata:
  {{- $metadata | nindent 2 }}
spec:
  clusterIP: None
  # The members must find each other to become ready.
  publishNotReadyAddresses: true
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - {name: client, port: 2379}
    - {name: peer, port: 2380}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- $metadata | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  {{- include "swell.volumeClaim" $values.persistence | nindent 2 }}
  template:
    {{- include "swell.hubPod" (list . "etcd") | nindent 4 }}
      containers:
        - name: etcd
          image: {{ quote $values.image }}
          command: [etcd]
          args:
            - --name=$(POD)
            - --data-dir=/data/etcd
            - --quota-backend-bytes=8589934592
            - --initial-cluster={{ join "," $peers }}
            - --initial-advertise-peer-urls={{ include "swell.etcdURL" (list . "$(POD)" 2380) }}
            - --advertise-client-urls={{ include "swell.etcdURL" (list . "$(POD)" 2379) }}
            - --listen-client-urls=https://0.0.0.0:2379
            - --listen-peer-urls=https://0.0.0.0:2380
            - --listen-metrics-urls=http://0.0.0.0:2381
            {{- range list "" "peer-" }}
            - --{{ . }}client-cert-auth
            - --{{ . }}trusted-ca-file=/etc/hub/etcd-ca.crt
            - --{{ . }}cert-file=/etc/hub/etcd.crt
            - --{{ . }}key-file=/etc/hub/etcd.key
            {{- end }}
            # A pod's address is not in the certificate.
            - --peer-skip-client-san-verification
          env:
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: client, containerPort: 2379}
            - {name: peer, containerPort: 2380}
            - {name: metrics, containerPort: 2381}
          {{- include "swell.hubProbes" (list "HTTP" "metrics" "/livez" "/readyz") | nindent 10 }}
          resources: {{ toJson $values.resources }}
          {{- include "swell.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: credentials, mountPath: /etc/hub, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        {{- include "swell.hubCredentials" (list . "etcd-ca.crt" "etcd.crt" "etcd.key") | nindent 8 }}
{{ include "swell.quorumBudget" (list $metadata $selector) }}
{{- end }}

{{- if .Values.hub.bare.enabled }}
{{- $values := .Values.hub.bare.controllers }}
{{- $metadata := include "swell.metadata" (list . "hub-controllers") }}
{{- $selector := include "swell.hubSelector" (list . "hub-controllers") }}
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
    {{- include "swell.hubPod" (list . "hub-controllers") | nindent 4 }}
      containers:
        - name: kube-controller-manager
          image: {{ quote $values.image }}
          command: [kube-controller-manager]
          args:
            - --bind-address=0.0.0.0
            - --secure-port=10257
            - --kubeconfig=/etc/hub/controllers.conf
            - --use-service-account-credentials
            - --controllers={{ join "," (.Files.Get "files/hub-flags.yaml" | fromYaml).controllers }}
            - --kube-api-qps=200
            - --kube-api-burst=400
          ports:
            - {name: https, containerPort: 10257}
          {{- include "swell.hubProbes" (list "HTTPS" "https" "/healthz" "/healthz") | nindent 10 }}
          resources: {{ toJson $values.resources }}
          {{- include "swell.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: credentials, mountPath: /etc/hub, readOnly: true}
      volumes:
        {{- include "swell.hubCredentials" (list . "controllers.conf") | nindent 8 }}
{{ include "swell.budget" (list $metadata $selector 1) }}
{{- end }}

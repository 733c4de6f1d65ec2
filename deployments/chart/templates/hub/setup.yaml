{{- if .Values.hub.bare.enabled }}
{{- $values := .Values.hub.bare.setup }}
{{- $users := dict "bridge" "swell-bridge" "binder" "swell-binder" "courier" "swell-courier" "console" "swell-console" }}
{{- $console := ternary .Values.console dict (eq (include "swell.hasConsole" .) "true") }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "swell.metadata" (list . "hub-setup") | nindent 2 }}
data:
  rbac.yaml: |
    {{- include "swell.rbac" (dict "root" . "users" $users) | trim | nindent 4 }}
---
# A Job cannot be changed, so each revision has its own. As a hook it would wait for the services, which wait for it.
apiVersion: batch/v1
kind: Job
metadata:
  {{- $revision := list .Release.Revision .Chart.Version .Values | toJson | sha256sum | trunc 8 }}
  {{- include "swell.metadata" (list . (printf "hub-setup-%s" $revision)) | nindent 2 }}
spec:
  # It fails until the hub has started.
  backoffLimit: 30
  template:
    {{- include "swell.hubPod" (list . "hub-setup") | nindent 4 }}
      restartPolicy: OnFailure
      containers:
        - name: crds
          {{- include "swell.image" . | nindent 10 }}
          command: [/usr/local/bin/swell]
          args:
            - install
            - --kubeconfig=/etc/hub/admin.conf
            {{- with $console.url }}
            - {{ printf "--console-url=%s" . | quote }}
            {{- end }}
            {{- if $console.caSecret }}
            - --console-ca=/etc/console/ca.crt
            {{- end }}
          resources: {{ toJson $values.resources }}
          {{- include "swell.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: credentials, mountPath: /etc/hub, readOnly: true}
            {{- if $console.caSecret }}
            - {name: console, mountPath: /etc/console, readOnly: true}
            {{- end }}
        - name: rights
          image: {{ quote $values.image }}
          command: [kubectl]
          args: [apply, --server-side, --force-conflicts, --kubeconfig=/etc/hub/admin.conf, --cache-dir=/scratch, --filename=/etc/rights/rbac.yaml]
          resources: {{ toJson $values.resources }}
          {{- include "swell.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: credentials, mountPath: /etc/hub, readOnly: true}
            - {name: rights, mountPath: /etc/rights, readOnly: true}
            - {name: scratch, mountPath: /scratch}
      volumes:
        {{- include "swell.hubCredentials" (list . "admin.conf") | nindent 8 }}
        - name: rights
          projected:
            sources:
              - configMap: {name: {{ include "swell.name" . }}-hub-setup}
        - {name: scratch, emptyDir: {}}
        {{- with $console.caSecret }}
        - name: console
          projected:
            sources:
              - secret:
                  name: {{ quote . }}
                  items: [{key: ca.crt, path: ca.crt}]
        {{- end }}
{{- end }}

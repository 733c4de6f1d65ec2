{{- /* `swell join --print-manifests` renders this file too, and has only the functions b64enc, fail, join and toJson. */ -}}
{{- $name := .Release.Name }}
{{- $namespace := toJson .Release.Namespace }}
{{- $global := toJson (printf "%s:%s" .Release.Namespace $name) }}
{{- $subjects := printf "[{kind: ServiceAccount, namespace: %s, name: %q}]" $namespace $name }}
{{- if eq (not .Values.joinFile) (not .Values.joinSecret) }}{{ fail "give one of joinFile and joinSecret" }}{{ end }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: {{ $namespace }}, name: {{ toJson $name }}}
{{- with .Values.joinFile }}
---
apiVersion: v1
kind: Secret
metadata: {namespace: {{ $namespace }}, name: {{ $name }}-join}
data: {join: {{ b64enc . }}}
{{- end }}
---
# The agent writes its key here. Without that key it needs a new join file.
apiVersion: v1
kind: Secret
metadata:
  namespace: {{ $namespace }}
  name: {{ $name }}-key
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: {{ $namespace }}, name: {{ $name }}-key}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ $name }}-key], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: {{ $namespace }}, name: {{ $name }}-key}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-key}
subjects: {{ $subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $global }}}
rules:
  {{- if .Values.namespaces }}
  # Its UID tells the hub which cluster this is.
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  {{- else }}
  - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
  # A role can be delivered only by someone who has all that it grants, such as reading /metrics.
  - {nonResourceURLs: ["*"], verbs: ["*"]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ $global }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $global }}}
subjects: {{ $subjects }}
{{- range .Values.namespaces }}
---
# In a RoleBinding, cluster-admin reaches that namespace alone.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: {{ toJson . }}, name: {{ $global }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: {{ $subjects }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: {{ $namespace }}, name: {{ toJson $name }}}
spec:
  # A second agent only stands by, and is not ready, so a rolling update would never end.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: swell-agent, app.kubernetes.io/instance: {{ toJson $name }}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: swell-agent, app.kubernetes.io/instance: {{ toJson $name }}}
    spec:
      serviceAccountName: {{ toJson $name }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      priorityClassName: {{ toJson .Values.priorityClassName }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: {{ toJson .Values.image }}
          command: [/usr/local/bin/swell-agent]
          args:
            - --join-file=/etc/swell/join
            - --key-secret={{ .Release.Namespace }}/{{ $name }}-key
            - --http-address=:8080
            {{- with .Values.namespaces }}
            - --namespaces={{ join "," . }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          env: {{ toJson .Values.extraEnv }}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
            periodSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: join, mountPath: /etc/swell, readOnly: true}
      volumes:
        - name: join
          projected:
            defaultMode: 0440
            sources: [{secret: {name: {{ toJson (or .Values.joinSecret (printf "%s-join" $name)) }}}}]

apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  progressDeadlineSeconds: {{ .Values.deadline | default 600 }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: {{ quote .Values.image }}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: app, image: "migrate-{{ .Release.Revision }}"}]
---
# swell wrap puts this into an envelope.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.store.example.com
  labels: {app.kubernetes.io/instance: {{ .Release.Name }}}
spec: {group: store.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 100}

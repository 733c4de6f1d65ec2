# The ConfigMap is api.ConsoleLocation. Its data is added to it.
apiVersion: v1
kind: ConfigMap
metadata: {namespace: kube-public, name: swell-console, labels: {app.kubernetes.io/name: swell}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: kube-public, name: swell-console, labels: {app.kubernetes.io/name: swell}}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [swell-console], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: kube-public, name: swell-console, labels: {app.kubernetes.io/name: swell}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: swell-console}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}

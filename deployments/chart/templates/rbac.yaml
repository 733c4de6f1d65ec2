{{- if or .Values.rbac.only (and .Values.rbac.create (not .Values.hub.kubeconfigSecrets.bridge)) }}
{{- $name := include "swell.name" . }}
{{- /* Releases in different namespaces may have one name. */}}
{{- $global := printf "%s:%s" .Release.Namespace $name }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $global }}-bridge
  labels:
    {{- include "swell.labels" . | nindent 4 }}
rules:
  # No get, which on "*" would open pods/exec, nodes/proxy and Karmada's clusters/proxy.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list, watch]
  # Its UID tells one hub from another.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $global }}-binder
  labels:
    {{- include "swell.labels" . | nindent 4 }}
rules:
  - apiGroups: [work.karmada.io]
    resources: [resourcebindings, clusterresourcebindings]
    verbs: [get, create, patch, delete]
  # A policy gets its ID and its finalizer.
  - apiGroups: [policy.karmada.io]
    resources: [propagationpolicies, clusterpropagationpolicies]
    verbs: [get, patch]
  # Before a deleted policy goes, every kind that it selects is searched for its claims.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list]
  # The hub's ID, a webhook's address, and the causes that are checked before a removal.
  - apiGroups: [""]
    resources: [namespaces, services]
    verbs: [get]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, create]
  # A binding's owner is its template. OwnerReferencesPermissionEnforcement asks for this.
  - apiGroups: ["*"]
    resources: ["*/finalizers"]
    verbs: [update]
  {{- range concat .Values.rbac.templates .Values.rbac.extraTemplates }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: [get, patch]
  {{- end }}
  {{- if .Values.rbac.propagateRoles }}
  # The API server takes even a new label on one of these for a grant of all that it holds.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, clusterroles]
    verbs: [get, patch, escalate, bind]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings, clusterrolebindings]
    verbs: [get, patch]
  {{- end }}
{{- range $role := list "bridge" "binder" }}
{{- $subject := dict "kind" "ServiceAccount" "namespace" $.Release.Namespace "name" (printf "%s-%s" $name $role) }}
{{- with index $.Values.rbac.users $role }}
{{- $subject = dict "apiGroup" "rbac.authorization.k8s.io" "kind" "User" "name" . }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $global }}-{{ $role }}
  labels:
    {{- include "swell.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ $global }}-{{ $role }}"}
subjects: [{{ toJson $subject }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $global }}-{{ $role }}
  namespace: kube-system
  labels:
    {{- include "swell.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [swell-digest-key]
    verbs: [get]
  {{- if and (eq $role "binder") $.Values.rbac.createDigestKey }}
  # RBAC cannot limit a create to one name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $global }}-{{ $role }}
  namespace: kube-system
  labels:
    {{- include "swell.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "{{ $global }}-{{ $role }}"}
subjects: [{{ toJson $subject }}]
{{- end }}
{{- end }}

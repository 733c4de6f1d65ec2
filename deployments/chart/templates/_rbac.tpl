{{/* The services' roles and bindings at the hub. Takes root, and users to stand in for the service accounts. */}}
{{- define "swell.rbac" -}}
{{- $root := .root }}
{{- $name := include "swell.name" $root }}
{{- $values := set (deepCopy $root.Values) "rbac" (include "swell.rbacValues" $root | fromYaml) }}
{{- range $role := include "swell.hubRoles" $root | splitList " " }}
{{- /* Releases in different namespaces may have one name. */}}
{{- $global := printf "%s:%s-%s" $root.Release.Namespace $name $role }}
{{- $subject := dict "kind" "ServiceAccount" "namespace" $root.Release.Namespace "name" (printf "%s-%s" $name $role) }}
{{- with index $.users $role }}
{{- $subject = dict "apiGroup" "rbac.authorization.k8s.io" "kind" "User" "name" . }}
{{- end }}
{{- range $kind, $rules := dict "ClusterRole" "rules" "Role" "systemRules" }}
{{- $metadata := dict "name" $global "labels" (include "swell.labels" $root | fromYaml) }}
{{- if eq $kind "Role" }}{{ $_ := set $metadata "namespace" "kube-system" }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- include (printf "swell.%s.%s" $role $rules) $values | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $global }}}
subjects: [{{ toJson $subject }}]
{{- end }}
{{- end }}
{{- end -}}

{{/* The value rbac as YAML, with the defaults of templates and propagateRoles filled in. Takes the root. */}}
{{- define "swell.rbacValues" -}}
{{- $rbac := deepCopy .Values.rbac -}}
{{- $listed := kindIs "slice" $rbac.templates -}}
{{- /*
Wildcards select only with deliver. That needs a hub without pods or Karmada, so "*" opens no pods/exec or clusters/proxy.
If no value names another hub, the rights go to the cluster that runs Swell's pods, and must stay narrow.
*/ -}}
{{- $separateHub := or .Values.hub.bare.enabled .Values.rbac.only .Values.hub.kubeconfigSecrets.bridge -}}
{{- $everything := and .Values.deliver $separateHub (not $listed) (empty $rbac.extraTemplates) -}}
{{- if $everything -}}
  {{- $_ := set $rbac "templates" (list (dict "apiGroups" (list "*") "resources" (list "*"))) -}}
{{- else if not $listed -}}
  {{- $_ := set $rbac "templates" (.Files.Get "files/common-kinds.yaml" | fromYamlArray) -}}
{{- end -}}
{{- if not (kindIs "bool" $rbac.propagateRoles) -}}
  {{- $_ := set $rbac "propagateRoles" $everything -}}
{{- end -}}
{{- toYaml $rbac -}}
{{- end -}}

{{/* Each of the following takes the values. A service's rules hold everywhere, and its systemRules in kube-system. */}}

{{- define "swell.bridge.rules" }}
# No get, which on "*" would open pods/exec, nodes/proxy and Karmada's clusters/proxy.
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [list, watch]
# Its UID tells one hub from another.
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
{{- if .deliver }}
{{- include "swell.rivalRules" . }}
{{- end }}
{{- end }}

{{- define "swell.bridge.systemRules" }}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [swell-digest-key]
  verbs: [get]
{{- end }}

{{- define "swell.binder.rules" }}
{{- $edit := ternary "get" "get, patch" .shadow }}
- apiGroups: [work.karmada.io]
  resources: [resourcebindings, clusterresourcebindings]
  verbs: [{{ $edit }}{{ if not .shadow }}, create, delete{{ end }}]
# A policy gets its ID and its finalizer.
- apiGroups: [policy.karmada.io]
  resources: [propagationpolicies, clusterpropagationpolicies]
  verbs: [{{ $edit }}]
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
{{- range concat .rbac.templates .rbac.extraTemplates }}
- apiGroups: {{ toJson .apiGroups }}
  resources: {{ toJson .resources }}
  verbs: [{{ $edit }}]
{{- if $.deliver }}
- apiGroups: {{ toJson .apiGroups }}
  resources: [{{ range $i, $resource := .resources }}{{ if $i }}, {{ end }}{{ printf "%s/status" $resource | quote }}{{ end }}]
  verbs: [patch]
{{- end }}
{{- end }}
{{- if .rbac.propagateRoles }}
# The API server takes even a new label on one of these for a grant of all that it holds.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, clusterroles]
  verbs: [{{ $edit }}{{ if not .shadow }}, escalate, bind{{ end }}]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings, clusterrolebindings]
  verbs: [{{ $edit }}]
{{- end }}
{{- if not .shadow }}
- apiGroups: [""]
  resources: [events]
  verbs: [get, create]
# A binding's owner is its template. OwnerReferencesPermissionEnforcement asks for this.
- apiGroups: ["*"]
  resources: ["*/finalizers"]
  verbs: [update]
{{- end }}
{{- if .deliver }}
- apiGroups: [work.karmada.io]
  resources: [resourcebindings/status, clusterresourcebindings/status]
  verbs: [patch]
# A placement rests on the members, and ClusterTaintPolicies taint them.
- apiGroups: [cluster.karmada.io]
  resources: [clusters]
  verbs: [get, patch]
# A rebalancer gets its status, and is deleted after its ttlSecondsAfterFinished.
- apiGroups: [apps.karmada.io]
  resources: [workloadrebalancers]
  verbs: [get, delete]
- apiGroups: [apps.karmada.io]
  resources: [workloadrebalancers/status]
  verbs: [patch]
# The state of staged rollouts. A snapshot is made from a template and its override policies.
- apiGroups: [swell.io]
  resources: [stagedrollouts, clusterstagedrollouts, templatesnapshots, clustertemplatesnapshots]
  verbs: [get, create, patch, delete]
- apiGroups: [policy.karmada.io]
  resources: [overridepolicies, clusteroverridepolicies]
  verbs: [get]
{{- if .rbac.stageSecrets }}
# A Secret's earlier content is kept only in a Secret.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, create, delete]
{{- end }}
{{- else }}
# Karmada's Works show whether a binding that Karmada wrote is current.
- apiGroups: [work.karmada.io]
  resources: [works]
  verbs: [get]
{{- end }}
{{- end }}

{{- define "swell.binder.systemRules" }}
{{- include "swell.bridge.systemRules" . }}
{{- if not .shadow }}
# RBAC cannot limit a create to one name. The ConfigMap is swell-takeover, and the Secret swell-digest-key.
- apiGroups: [""]
  resources: [configmaps{{ if .rbac.createDigestKey }}, secrets{{ end }}]
  verbs: [create]
{{- end }}
{{- end }}

{{- define "swell.courier.rules" }}
# It takes an approval and the finalizer of a purge off a Cluster, and stores an agent's key there.
- apiGroups: [cluster.karmada.io]
  resources: [clusters]
  verbs: [get, list, watch, patch]
- apiGroups: [cluster.karmada.io]
  resources: [clusters/status]
  verbs: [patch]
# The members' credentials.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch]
# What the log lacks of a copy, the dependencies to wait for, and the causes that are checked before a removal.
{{- range concat .rbac.templates .rbac.extraTemplates }}
- apiGroups: {{ toJson .apiGroups }}
  resources: {{ toJson .resources }}
  verbs: [get, list]
{{- end }}
{{- if .rbac.propagateRoles }}
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, clusterroles, rolebindings, clusterrolebindings]
  verbs: [get, list]
{{- end }}
# A Service gives the address of an interpreter webhook.
- apiGroups: [""]
  resources: [namespaces, services]
  verbs: [get]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get]
# A purge lists them, for what is to be preserved.
- apiGroups: [work.karmada.io]
  resources: [resourcebindings, clusterresourcebindings]
  verbs: [get, list]
- apiGroups: [policy.karmada.io]
  resources: [propagationpolicies, clusterpropagationpolicies]
  verbs: [get]
# Only a list can read the version of a policy that a work was decided on.
- apiGroups: [policy.karmada.io]
  resources: [overridepolicies, clusteroverridepolicies]
  verbs: [get, list]
# A hub with nodes gets a longer search for workload controllers.
- apiGroups: [""]
  resources: [nodes]
  verbs: [list]
{{- include "swell.rivalRules" . }}
{{- end }}

{{- define "swell.courier.systemRules" }}
{{- if .agents.url }}
# The keys that agents know the hub by. RBAC cannot limit a create to one name.
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [swell-gateway]
  verbs: [patch]
{{- end }}
# Workloads without pods, which show whether the hub runs their controllers.
{{- range $group, $resources := dict "apps" "deployments, replicasets, statefulsets, daemonsets" "batch" "jobs" }}
- apiGroups: [{{ $group }}]
  resources: [{{ $resources }}]
  verbs: [create]
- apiGroups: [{{ $group }}]
  resources: [{{ $resources }}]
  resourceNames: [swell-probe]
  verbs: [get, delete]
{{- end }}
{{- end }}

{{- define "swell.console.rules" }}
# The hub says who a caller is, and what the caller may read.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
# Its UID tells one hub from another.
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
{{- end }}

{{- define "swell.console.systemRules" }}
# It has the authority of users' client certificates.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [extension-apiserver-authentication]
  verbs: [get]
{{- end }}

{{- define "swell.rivalRules" }}
# The signs that Karmada delivers from this hub.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [clusters.cluster.karmada.io]
  verbs: [get]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: [v1alpha1.cluster.karmada.io]
  verbs: [get]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [karmada-controller-manager, karmada-scheduler]
  verbs: [get]
{{- end }}

# Envelopes and template snapshots are in none of these roles. They hold whole objects of any kind, so reading one could
# show what the user may not read, and writing one could put any object into a member.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: swell-view
  labels:
    app.kubernetes.io/name: swell
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - {apiGroups: [policy.karmada.io], resources: [propagationpolicies, overridepolicies], verbs: [get, list, watch]}
  - {apiGroups: [work.karmada.io], resources: [resourcebindings], verbs: [get, list, watch]}
  - {apiGroups: [swell.io], resources: [rolloutpolicies, stagedrollouts], verbs: [get, list, watch]}
---
# It repeats swell-view, so that it is enough by itself.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: swell-edit
  labels:
    app.kubernetes.io/name: swell
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [policy.karmada.io]
    resources: [propagationpolicies, overridepolicies]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [swell.io]
    resources: [rolloutpolicies]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - {apiGroups: [work.karmada.io], resources: [resourcebindings], verbs: [get, list, watch]}
  - {apiGroups: [swell.io], resources: [stagedrollouts], verbs: [get, list, watch]}
---
# For a ClusterRoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: swell-fleet-view
  labels:
    app.kubernetes.io/name: swell
rules:
  - {apiGroups: [cluster.karmada.io], resources: [clusters], verbs: [get, list, watch]}
  - apiGroups: [policy.karmada.io]
    resources: [clusterpropagationpolicies, clusteroverridepolicies, clustertaintpolicies]
    verbs: [get, list, watch]
  - {apiGroups: [work.karmada.io], resources: [resourcebindings, clusterresourcebindings], verbs: [get, list, watch]}
  - {apiGroups: [swell.io], resources: [clusterrolloutpolicies, clusterstagedrollouts], verbs: [get, list, watch]}

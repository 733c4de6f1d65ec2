# Sends the storefront to two clusters, with what it refers to. It outranks "everything-else".
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: storefront
  namespace: shop
spec:
  priority: 10
  propagateDeps: true
  resourceSelectors:
    - apiVersion: apps/v1
      kind: Deployment
      labelSelector:
        matchLabels: {tier: front}
    - apiVersion: v1
      kind: Service
      name: web
  placement:
    clusterAffinity:
      clusterNames: [east, west]
    replicaScheduling:
      replicaSchedulingType: Divided
---
# The rival: it wants every Deployment, and gets those that no better policy does.
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: everything-else
  namespace: shop
spec:
  resourceSelectors:
    - apiVersion: apps/v1
      kind: Deployment
  placement:
    clusterAffinity:
      clusterNames: [east]
---
# Only a cluster-scoped policy can claim a cluster-scoped object. With no placement it goes everywhere.
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterPropagationPolicy
metadata:
  name: shop-roles
spec:
  resourceSelectors:
    - apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      labelSelector:
        matchLabels: {app.kubernetes.io/part-of: shop}
---
# Each cluster pulls the storefront from a registry near it.
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata:
  name: registries
  namespace: shop
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: web}
  overrideRules:
    - targetCluster: {clusterNames: [east]}
      overriders:
        imageOverrider: [{component: Registry, operator: replace, value: east.example.com}]
    - targetCluster: {clusterNames: [west]}
      overriders:
        imageOverrider: [{component: Registry, operator: replace, value: west.example.com}]

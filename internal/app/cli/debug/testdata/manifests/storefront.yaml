apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: storefront, namespace: shop}
spec:
  priority: 10
  propagateDeps: true
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, labelSelector: {matchLabels: {tier: front}}}
  placement: {clusterAffinity: {clusterNames: [east, north]}}

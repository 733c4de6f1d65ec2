# Gives an edit of web to east first, and takes it back unless it is healthy there within ten seconds.
apiVersion: swell.io/v1alpha1
kind: RolloutPolicy
metadata: {name: careful, namespace: shop}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]
  stages:
    - {name: canary, clusters: {clusterNames: [east]}, soak: 5s}
    - {name: rest}
  progressDeadline: 10s
  onFailure: Rollback

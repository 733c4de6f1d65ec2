apiVersion: swell.io/v1alpha1
kind: RolloutPolicy
metadata: {name: careful, namespace: shop}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: web}
    - {apiVersion: apps/v1, kind: Deployment, name: checkout}
  stages:
    - {name: canary, clusters: {clusterNames: [east]}}
    - {name: rest, approval: Manual}
  progressDeadline: 1h

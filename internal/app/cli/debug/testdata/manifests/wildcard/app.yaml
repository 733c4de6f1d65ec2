apiVersion: policy.karmada.io/v1alpha1
kind: ClusterPropagationPolicy
metadata: {name: teams}
spec:
  resourceSelectors:
    - {apiVersion: "*", kind: "*", namespace: "team-*"}
  excludedResources:
    - {name: "*-local"}
  placement: {clusterAffinity: {clusterNames: [east, wset]}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {name: mirror, namespace: team-a}
spec:
  resourceSelectors:
    - {apiVersion: apps/*, kind: "*"}
  overrideRules:
    - overriders: {imageOverrider: [{component: Registry, operator: replace, value: mirror.example}]}
---
apiVersion: v1
kind: Namespace
metadata: {name: team-a}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: team-a}
spec: {template: {spec: {containers: [{name: app, image: registry.example/api:1}]}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: team-a}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings-local, namespace: team-a}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kube-root-ca.crt, namespace: team-a}

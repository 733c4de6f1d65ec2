# What the upgrade test gives to `swell plan`. It is never applied.
apiVersion: v1
kind: ConfigMap
metadata: {namespace: shop, name: web-settings}
data: {CURRENCY: USD}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: shop, name: waiting, labels: {policy: in-east}}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: shop, name: preserved, labels: {policy: in-east}}
data: {key: hub}
---
apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: unused}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {namespace: shop, name: in-east}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: StatefulSet}
    - {apiVersion: v1, kind: ConfigMap, labelSelector: {matchLabels: {policy: in-east}}}
  placement: {clusterAffinity: {clusterNames: [west]}}

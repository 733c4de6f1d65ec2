apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: storefront, namespace: shop}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment}
  placement: {clusterAffinity: {clusterNames: [east]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {tier: front}}
spec:
  replicas: 2
  template: {spec: {containers: [{name: app, image: web, envFrom: [{configMapRef: {name: web-settings}}]}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: basket, namespace: shop}
spec:
  template: {spec: {containers: [{name: app, image: basket}]}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web-settings, namespace: shop}

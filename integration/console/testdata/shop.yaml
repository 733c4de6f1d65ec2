# The tenant's namespace. It comes to have an object of each health.
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: storefront, namespace: shop}
spec:
  priority: 10
  propagateDeps: true
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, labelSelector: {matchLabels: {tier: front}}}]
  placement: {clusterAffinity: {clusterNames: [east, west]}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: everything-else, namespace: shop}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
  placement: {clusterAffinity: {clusterNames: [east]}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: gpus, namespace: shop}
spec:
  priority: 20
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: recommender}
    - {apiVersion: apps/v1, kind: Deployment, name: wbe}
  placement: {clusterAffinity: {labelSelector: {matchLabels: {gpu: "true"}}}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {name: regions, namespace: shop}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment, name: web}]
  overrideRules:
    - targetCluster: {clusterNames: [west]}
      overriders:
        plaintext: [{path: /spec/template/spec/containers/0/env/0/value, operator: replace, value: USD}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop}
data: {GREETING: hello}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {tier: front}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: web:1.4
          env: [{name: CURRENCY, value: EUR}]
          envFrom: [{configMapRef: {name: settings}}]

apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: storefront, namespace: shop}
spec:
  propagateDeps: true
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, labelSelector: {matchLabels: {tier: front}}}
  placement:
    clusterAffinity: {labelSelector: {matchLabels: {env: prod}}}
    replicaScheduling:
      replicaSchedulingType: Divided
      replicaDivisionPreference: Weighted
      weightPreference:
        staticWeightList:
          - {targetCluster: {clusterNames: [east]}, weight: 2}
          - {targetCluster: {clusterNames: [north, west]}, weight: 1}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: everywhere, namespace: shop}
spec:
  resourceSelectors:
    - {apiVersion: v1, kind: ConfigMap, labelSelector: {matchLabels: {share: all}}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: gpu, namespace: shop}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: trainer}
  placement: {clusterAffinity: {labelSelector: {matchLabels: {gpu: "true"}}}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {name: mirrors, namespace: shop}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment}
  overrideRules:
    - targetCluster: {clusterNames: [west]}
      overriders: {imageOverrider: [{component: Registry, operator: replace, value: mirror.west.example}]}
---
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterOverridePolicy
metadata: {name: debugging}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment}
  overrideRules:
    - targetCluster: {labelSelector: {matchLabels: {env: test}}}
      overriders: {labelsOverrider: [{operator: add, value: {debug: "on"}}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {tier: front}}
spec:
  replicas: 4
  template:
    spec:
      containers:
        - name: app
          image: registry.example/web:1
          env: [{name: DATABASE, value: postgres://private}]
          envFrom: [{configMapRef: {name: web-settings}}, {secretRef: {name: web-token}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: trainer, namespace: shop}
spec:
  replicas: 1
  template:
    spec:
      containers:
        - name: app
          image: registry.example/trainer:1
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web-settings, namespace: shop}
data: {currency: euros}
---
apiVersion: v1
kind: Secret
metadata: {name: web-token, namespace: shop}
data: {token: Zmlyc3Q=}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: banner, namespace: shop, labels: {share: all}}
data: {text: welcome}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: old, namespace: shop, labels: {share: all}}

apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: Namespace
metadata: {name: lab}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: storefront, namespace: shop}
spec:
  priority: 10
  propagateDeps: true
  placement: {clusterAffinity: {clusterNames: [east, west]}}
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, labelSelector: {matchExpressions: [{key: tier, operator: In, values: [front, back]}]}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: everything-else, namespace: shop}
spec:
  placement: {clusterAffinity: {clusterNames: [east]}}
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: ledger, namespace: shop}
spec:
  dependentOverrides: [ledger-region]
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment, name: ledger}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: sales, namespace: shop}
spec:
  resourceSelectors:
    - {apiVersion: v1, kind: ConfigMap, labelSelector: {matchLabels: {campaign: sale, season: summer}}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: misplaced, namespace: lab}
spec:
  resourceSelectors:
    - {apiVersion: v1, kind: ConfigMap, name: winter-sale}
    - {apiVersion: apps/v1, kind: deployments}
    - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}
---
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterPropagationPolicy
metadata: {name: roles}
spec:
  resourceSelectors:
    - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {tier: front, rank: "1"}}
spec:
  replicas: 4
  template:
    spec:
      containers:
        - name: app
          image: web:1
          env: [{name: DATABASE, value: postgres://private}]
          envFrom: [{configMapRef: {name: web-settings}}, {secretRef: {name: web-token}}, {configMapRef: {name: web-extras}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: basket, namespace: shop, labels: {tier: back, rank: "5"}}
spec:
  replicas: 1
  template:
    spec:
      containers:
        - name: app
          image: basket:1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger, namespace: shop, labels: {team: money}}
spec:
  replicas: 1
  template:
    spec:
      containers:
        - name: app
          image: ledger:1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reports, namespace: shop, labels: {team: money}}
spec:
  replicas: 1
  template:
    spec:
      containers:
        - name: app
          image: reports:1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: old, namespace: shop, labels: {}}
spec:
  replicas: 1
  template:
    spec:
      containers:
        - name: app
          image: old:1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: trial, namespace: lab, labels: {tier: front}}
spec:
  replicas: 1
  template:
    spec:
      containers:
        - name: app
          image: trial:1
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web-settings, namespace: shop}
data: {app.ini: "[shop]\ncurrency=EUR\ntheme=dark\n"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: winter-sale, namespace: shop, labels: {campaign: sale, season: winter}}
data: {discount: twenty}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: internals, namespace: karmada-system}
---
apiVersion: v1
kind: Secret
metadata: {name: web-token, namespace: shop}
data: {token: Zmlyc3Q=}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: viewer}

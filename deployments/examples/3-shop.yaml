# Both namespaced policies want this one. "storefront" wins by priority.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  labels: {app.kubernetes.io/part-of: shop, tier: front}
spec:
  replicas: 4
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: nginx:1.27
          envFrom:
            - configMapRef: {name: web-settings}
            - secretRef: {name: web-key}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
---
# No policy selects this. It follows the Deployment that reads it, once that is placed.
apiVersion: v1
kind: ConfigMap
metadata:
  name: web-settings
  namespace: shop
  labels: {app.kubernetes.io/part-of: shop}
data:
  CURRENCY: EUR
---
# So does this.
apiVersion: v1
kind: Secret
metadata:
  name: web-key
  namespace: shop
  labels: {app.kubernetes.io/part-of: shop}
data:
  API_KEY: ZXhhbXBsZQ==
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
  labels: {app.kubernetes.io/part-of: shop}
spec:
  selector: {app: web}
  ports:
    - port: 80
---
# Only "everything-else" wants this one.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: basket
  namespace: shop
  labels: {app.kubernetes.io/part-of: shop, tier: back}
spec:
  selector:
    matchLabels: {app: basket}
  template:
    metadata:
      labels: {app: basket}
    spec:
      containers:
        - name: basket
          image: valkey/valkey:8
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: shop-viewer
  labels: {app.kubernetes.io/part-of: shop}
rules:
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
---
# Nothing selects this and nothing needs it, so it waits.
apiVersion: v1
kind: ConfigMap
metadata:
  name: winter-sale
  namespace: shop
  labels: {app.kubernetes.io/part-of: shop}
data:
  DISCOUNT: "20"

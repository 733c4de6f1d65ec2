# The templates of a release's sample.
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: shop, name: web, labels: {tier: front}}
spec:
  replicas: 6
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: web
      containers:
        - name: web
          image: nginx:1.27
          envFrom: [{configMapRef: {name: web-settings}}, {secretRef: {name: web-key}}]
          resources: {requests: {cpu: 100m, memory: 64Mi}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: shop, name: web}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: shop, name: web-settings}
data: {CURRENCY: EUR}
---
apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: web-key}
data: {API_KEY: ZXhhbXBsZQ==}
---
apiVersion: v1
kind: Service
metadata: {namespace: shop, name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {namespace: shop, name: basket}
spec:
  selector: {matchLabels: {app: basket}}
  template:
    metadata: {labels: {app: basket}}
    spec:
      containers: [{name: basket, image: valkey/valkey:8}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: basket}}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {namespace: shop, name: basket}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: batch/v1
kind: Job
metadata: {namespace: shop, name: import}
spec:
  parallelism: 3
  completions: 3
  template: {spec: {restartPolicy: Never, containers: [{name: import, image: import}]}}
---
apiVersion: example.com/v1
kind: Widget
metadata: {namespace: shop, name: banner}
spec: {colour: red}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: shop-viewer}
rules: [{apiGroups: [apps], resources: [deployments], verbs: [get]}]
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: shop, name: preserved, labels: {policy: preserve}}
data: {key: hub}
---
# It is deleted while the sample is made, and its copy stays.
apiVersion: v1
kind: ConfigMap
metadata: {namespace: shop, name: released, labels: {policy: preserve}}
data: {key: hub}
---
# East has objects of its own with the next two names.
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: shop
  name: adopted
  labels: {policy: in-east}
  annotations: {work.karmada.io/conflict-resolution: overwrite}
data: {key: hub}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: shop, name: conflicting, labels: {policy: in-east}}
data: {key: hub}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: shop, name: failing, labels: {policy: in-east}}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: shop, name: suspended}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: shop, name: unplaced}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: shop, name: pending}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: shop, name: waiting}
---
# A lazy policy claims it later, and delivers it only once it is edited.
apiVersion: v1
kind: ConfigMap
metadata: {namespace: shop, name: lazy}
data: {key: hub}

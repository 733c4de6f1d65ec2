apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {tier: front}}
spec:
  replicas: 6
  template:
    spec:
      containers:
        - name: app
          image: registry.example/web:2
          env: [{name: DATABASE, value: postgres://private}]
          envFrom: [{configMapRef: {name: web-settings}}, {secretRef: {name: web-token}}]

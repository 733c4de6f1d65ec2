apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: {name: east, labels: {env: prod}}
---
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata: {name: west, labels: {env: prod}}
